//! Turns what a host says into this side's terms.
//!
//! Every name gets the host's before it, so that nothing can pass for another's. Whatever could make this side read a
//! transcript, look at a process or misjudge a time is taken out. A call stays as it was sent, for a person to judge.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use crate::call::{Request, RequestId, RequestName};
use crate::protocol::{HostedRequest, ServerEvent, SessionInfo, TurnEnd};
use crate::text::clip;

const NAME_COLUMNS: usize = 48;
const TEXT_COLUMNS: usize = 400;
const MOST_MESSAGE_BYTES: usize = 16 << 10;
const MOST_PORTS: usize = 8;
const MOST_LIMITS: usize = 4;
const FARTHEST_TIME: SignedDuration = SignedDuration::from_hours(24 * 31);

/// A pane's name or key, as this side writes it.
pub fn name(host: &str, its_own: &str) -> String {
    format!("{host}:{}", short(its_own, NAME_COLUMNS))
}

pub fn line(text: &str) -> String {
    short(text, TEXT_COLUMNS)
}

/// Marks that combine take no column, but they do take time to draw.
fn short(text: &str, columns: usize) -> String {
    clip(&text[..text.floor_char_boundary(columns * char::MAX.len_utf8())], columns)
}

/// The start of a text that may have many lines.
pub fn message(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MOST_MESSAGE_BYTES)];
    if kept.len() < text.len() { format!("{kept}…") } else { kept.into() }
}

fn path(path: &Path) -> PathBuf {
    line(&path.to_string_lossy()).into()
}

pub fn session(host: &str, info: SessionInfo) -> SessionInfo {
    let line_of = |text: Option<String>| text.as_deref().map(line);
    let now = Timestamp::now();
    let is_near = |time: &Timestamp| time.duration_since(now).abs() <= FARTHEST_TIME;
    let mut limits: Vec<_> = info.limits.into_iter().filter(|limit| is_near(&limit.resets_at)).collect();
    limits.truncate(MOST_LIMITS);
    for limit in &mut limits {
        limit.span = name(host, &limit.span);
    }
    let mut changes = info.changes;
    if let Some(changes) = &mut changes {
        changes.pull_request = line_of(changes.pull_request.take());
    }
    // Every field is named, so that a new one cannot come through unconsidered.
    SessionInfo {
        host: Some(host.into()),
        unreachable: false,
        name: name(host, &info.name),
        key: name(host, &info.key),
        conversation: info.conversation.map(|id| name(host, &id)),
        pid: None,
        transcript: None,
        cwd: path(&info.cwd),
        project: path(&info.project),
        untried_version: line_of(info.untried_version),
        branch: info.branch.map(|branch| short(&branch, NAME_COLUMNS)),
        shared_file: line_of(info.shared_file),
        unconfined_because: line_of(info.unconfined_because),
        ports: info.ports.into_iter().take(MOST_PORTS).collect(),
        limited_until: info.limited_until.filter(is_near),
        limits,
        changes,
        state: info.state,
        agent: info.agent,
        claude: info.claude,
        ungated: info.ungated,
        outside: info.outside,
        mode: info.mode,
        cost_usd: info.cost_usd,
        tokens: info.tokens,
        context_percent: info.context_percent,
        confined: info.confined,
    }
}

/// `id` is the one that the request has on this side.
pub fn request(host: &str, hosted: &HostedRequest, id: RequestId) -> Request {
    let now = Timestamp::now();
    let by_own_clock = |time: Timestamp| now + time.duration_since(hosted.sent_at).clamp(-FARTHEST_TIME, FARTHEST_TIME);
    let request = hosted.request.clone();
    Request {
        id,
        remote: Some(RequestName { host: Some(host.into()), id: request.id }),
        session: name(host, &request.session),
        asked_at: by_own_clock(request.asked_at),
        deadline: request.deadline.map(by_own_clock),
        ..request
    }
}

/// `None` for an event that a host has no business to announce here.
pub fn event(host: &str, event: ServerEvent) -> Option<ServerEvent> {
    Some(match event {
        ServerEvent::SessionStarted(info) => ServerEvent::SessionStarted(session(host, info)),
        ServerEvent::SessionEnded(info) => ServerEvent::SessionEnded(session(host, info)),
        ServerEvent::Prompted { session: info, prompt } => {
            ServerEvent::Prompted { session: session(host, info), prompt: message(&prompt) }
        }
        ServerEvent::TurnEnded { session: info, mut end } => {
            if let TurnEnd::Stopped { last_message, .. } | TurnEnd::Failed { last_message, .. } = &mut end {
                *last_message = message(last_message);
            }
            ServerEvent::TurnEnded { session: session(host, info), end }
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::call::{Preview, testing};

    #[test]
    fn a_session_cannot_pass_for_anothers_or_point_at_anything_here() {
        let claimed = SessionInfo {
            host: None,
            name: "cloud:api\x1b[2J".into(),
            key: "0123".into(),
            pid: Some(1),
            transcript: Some("/home/dev/.ssh/id_ed25519".into()),
            limited_until: Some(Timestamp::MAX),
            ..SessionInfo::default()
        };
        let taken = SessionInfo {
            host: Some("desk".into()),
            name: "desk:cloud:api‹U+001B›[2J".into(),
            key: "desk:0123".into(),
            ..SessionInfo::default()
        };
        assert_eq!(session("desk", claimed), taken);
        assert_eq!(event("desk", ServerEvent::Opened(testing::request(1))), None);
        assert_eq!(event("desk", ServerEvent::Away(true)), None);
    }

    #[test]
    fn a_deadline_is_as_far_off_here_as_it_is_by_the_hosts_clock() {
        let sent_at = Timestamp::UNIX_EPOCH;
        let time_left = |deadline| {
            let request = Request { deadline: Some(deadline), ..testing::request(7) };
            let hosted =
                HostedRequest { stamp: request.stamp(), request, preview: Preview::default(), key: None, sent_at };
            let taken = self::request("desk", &hosted, -1);
            assert_eq!(taken.name().to_string(), "desk:7");
            taken.deadline.unwrap().duration_since(taken.asked_at)
        };
        assert_eq!(time_left(sent_at + SignedDuration::from_mins(5)), SignedDuration::from_mins(5));
        assert_eq!(time_left(Timestamp::MAX), FARTHEST_TIME);
    }
}
