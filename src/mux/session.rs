//! A session's state, from its hooks and from what it tells its terminal. The two arrive in either order.

use crate::protocol::SessionState;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Prompted,
    Working,
    Blocked,
    Finished,
    Failed,
    Interrupted,
    /// At its prompt, which says nothing of how the last turn ended.
    Resting,
    TimedOut,
}

impl SessionState {
    pub fn after(self, activity: Activity) -> Self {
        match (self, activity) {
            (_, Activity::Prompted) => Self::Working,
            // Claude Code reports the turn that a time-out ended as merely done.
            (Self::TimedOut, _) | (_, Activity::TimedOut) => Self::TimedOut,
            // On resuming it reports a moment's work, to tell of the background tasks that were lost.
            (Self::CutShort, Activity::Working | Activity::Finished) => Self::CutShort,
            (_, Activity::Working) => Self::Working,
            (_, Activity::Blocked) => Self::NeedsYou,
            (_, Activity::Failed) | (Self::Error, Activity::Finished) => Self::Error,
            (_, Activity::Finished) => Self::Done,
            (Self::Working | Self::NeedsYou, Activity::Resting) | (_, Activity::Interrupted) => Self::Idle,
            (_, Activity::Resting) => self,
        }
    }

    pub fn in_a_turn(self) -> bool {
        matches!(self, Self::Working | Self::NeedsYou)
    }
}

#[cfg(test)]
mod tests {
    use super::Activity::*;
    use super::*;

    #[test]
    fn how_a_turn_ended_shows_until_the_next_one() {
        let state = |story: &[Activity]| story.iter().fold(SessionState::Idle, |state, &next| state.after(next));
        assert_eq!(state(&[Prompted, Working, Finished, Resting]), SessionState::Done);
        assert_eq!(state(&[Prompted, Failed, Finished, Resting]), SessionState::Error);
        assert_eq!(state(&[Prompted, Blocked, Resting]), SessionState::Idle);
        assert_eq!(state(&[Prompted, TimedOut, Working, Finished]), SessionState::TimedOut);
        assert_eq!(state(&[Prompted, TimedOut, Prompted]), SessionState::Working);
        assert_eq!(SessionState::CutShort.after(Working).after(Finished).after(Resting), SessionState::CutShort);
        assert_eq!(SessionState::CutShort.after(Prompted), SessionState::Working);
    }
}
