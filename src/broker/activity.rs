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

impl Activity {
    /// The state that a session comes to, which was in this one before.
    pub fn applied_to(self, before: SessionState) -> SessionState {
        use SessionState as State;
        match (before, self) {
            (_, Self::Prompted) => State::Working,
            // An agent reports the turn that a time-out ended as merely done.
            (State::TimedOut, _) | (_, Self::TimedOut) => State::TimedOut,
            // On resuming it reports a moment's work, to tell of the background tasks that were lost.
            (State::CutShort, Self::Working | Self::Finished) => State::CutShort,
            (_, Self::Working) => State::Working,
            (_, Self::Blocked) => State::NeedsYou,
            (_, Self::Failed) | (State::Error, Self::Finished) => State::Error,
            (_, Self::Finished) => State::Done,
            (State::Working | State::NeedsYou, Self::Resting) | (_, Self::Interrupted) => State::Idle,
            (_, Self::Resting) => before,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Activity::*;
    use super::*;

    fn after(start: SessionState, story: &[Activity]) -> SessionState {
        story.iter().fold(start, |state, activity| activity.applied_to(state))
    }

    #[test]
    fn how_a_turn_ended_shows_until_the_next_one() {
        let state = |story: &[Activity]| after(SessionState::Idle, story);
        assert_eq!(state(&[Prompted, Working, Finished, Resting]), SessionState::Done);
        assert_eq!(state(&[Prompted, Failed, Finished, Resting]), SessionState::Error);
        assert_eq!(state(&[Prompted, Blocked, Resting]), SessionState::Idle);
        assert_eq!(state(&[Prompted, TimedOut, Working, Finished]), SessionState::TimedOut);
        assert_eq!(state(&[Prompted, TimedOut, Prompted]), SessionState::Working);
        assert_eq!(after(SessionState::CutShort, &[Working, Finished, Resting]), SessionState::CutShort);
        assert_eq!(after(SessionState::CutShort, &[Prompted]), SessionState::Working);
    }
}
