//! A stored call: whole, and in brief for lists.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::schema::{Json, Parsed, Time};
use crate::call::{
    Action, Call, Class, Decision, Guess, Origin, Outcome, PartVerdict, PermissionMode, RequestId, Responder, SessionId,
};
use crate::shell::Guard;
use crate::shell::redact::{Remarks, Withheld};
use crate::text::Named;
use crate::text::mask::{mask, mask_json};

/// A call's decision, or that it has none yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Waiting,
    Decided(Decision),
}

impl Standing {
    pub fn all() -> impl Iterator<Item = Self> {
        Decision::ALL.iter().copied().map(Self::Decided).chain([Self::Waiting])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Decided(decision) => decision.name(),
        }
    }
}

impl From<Option<Decision>> for Standing {
    fn from(decision: Option<Decision>) -> Self {
        decision.map_or(Self::Waiting, Self::Decided)
    }
}

impl std::str::FromStr for Standing {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.eq_ignore_ascii_case(Self::Waiting.name()) {
            true => Ok(Self::Waiting),
            false => text.parse().map(Self::Decided).map_err(|error| format!("{error}, waiting")),
        }
    }
}

/// What a list shows of a call.
#[derive(Debug, Clone, PartialEq)]
pub struct Brief {
    pub id: RequestId,
    pub time: Timestamp,
    pub session: String,
    pub tool: String,
    pub class: Class,
    /// The start of the call's summary: more than a screen is wide.
    pub command: String,
    /// `None` while it waits.
    pub decision: Option<Decision>,
    pub responder: Option<Responder>,
    pub succeeded: Option<bool>,
}

impl Brief {
    /// A file inside the project is named from there. A shell command is read whole, as its end may tell of a secret.
    pub(super) const COLUMNS: &str = "id, time, session, tool, class,
        CASE WHEN tool IN ('Bash', 'Monitor') THEN ifnull(input ->> 'command', command) || ''
            WHEN instr(command, project || '/') = 1 THEN substr(command, length(project) + 2)
            ELSE command END,
        decision, responder, succeeded, cwd";

    pub(super) fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let (id, Time(time), session, tool, Parsed(class), command, decision, responder, succeeded, cwd) =
            row.try_into()?;
        let tool: String = tool;
        let command = shortened(masked_summary(&tool, command, cwd));
        let (decision, responder) = (unwrap_name(decision), unwrap_name(responder));
        Ok(Self { id, time, session, tool, class, command, decision, responder, succeeded })
    }
}

/// A stored summary without the secrets that the release which wrote it did not know.
fn masked_summary(tool: &str, summary: String, cwd: String) -> String {
    let call = Call { tool: tool.into(), ..Call::shell(&summary, cwd) };
    match call.shell_command() {
        Some(_) => mask(&Withheld::from_past(&call).call.summary()).into_owned(),
        None => mask(&summary).into_owned(),
    }
}

/// As JSON it is one flat object, the same in `cube audit --json`, over HTTP and in archives.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub id: RequestId,
    pub time: Timestamp,
    pub user: String,
    pub session: String,
    pub session_id: SessionId,
    pub conversation: Option<String>,
    pub tool_use_id: Option<String>,
    pub project: PathBuf,
    pub origin: Origin,
    pub mode: Option<PermissionMode>,
    /// With its secrets masked.
    pub call: Call,
    /// The input was too large to be kept whole.
    pub cut: bool,
    pub class: Class,
    pub confidence: f32,
    /// What the gate made of the call, and why, before anyone answered.
    pub action: Action,
    pub why: String,
    pub rule: Option<String>,
    pub parts: Vec<PartVerdict>,
    /// `None` while it waits.
    pub outcome: Option<Outcome>,
    /// From the call's arrival to its decision.
    pub took: Duration,
    pub guess: Option<Guess>,
    pub judge: Option<String>,
    pub judge_usd: Option<f64>,
    /// Whether the tool then succeeded, if that was reported.
    pub succeeded: Option<bool>,
}

impl Row {
    pub(super) const COLUMNS: &str = "id, time, user, session, session_key, conversation, tool_use_id, project, origin,
        permission_mode, tool, input, cwd, cut, class, confidence, action, why, rule, parts, decision, responder,
        reason, microseconds, guess, judge, judge_usd, succeeded";

    pub(super) fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let path = |column| row.get::<_, String>(column).map(PathBuf::from);
        let outcome = match (unwrap_name(row.get(20)?), unwrap_name(row.get(21)?)) {
            (Some(decision), Some(responder)) => Some(Outcome { decision, responder, reason: row.get(22)? }),
            _ => None,
        };
        let stored = Self {
            id: row.get(0)?,
            time: row.get::<_, Time>(1)?.0,
            user: row.get(2)?,
            session: row.get(3)?,
            session_id: row.get(4)?,
            conversation: row.get(5)?,
            tool_use_id: row.get(6)?,
            project: path(7)?,
            origin: row.get::<_, Parsed<_>>(8)?.0,
            mode: unwrap_name(row.get(9)?),
            call: Call { tool: row.get(10)?, input: row.get::<_, Json<_>>(11)?.0, cwd: path(12)? },
            cut: row.get(13)?,
            class: row.get::<_, Parsed<_>>(14)?.0,
            confidence: row.get(15)?,
            action: row.get::<_, Parsed<_>>(16)?.0,
            why: row.get(17)?,
            rule: row.get(18)?,
            parts: row.get::<_, Json<_>>(19)?.0,
            outcome,
            took: Duration::from_micros(row.get::<_, i64>(23)?.unsigned_abs()),
            guess: row.get::<_, Option<Json<_>>>(24)?.map(|guess| guess.0),
            judge: row.get(25)?,
            judge_usd: row.get(26)?,
            succeeded: row.get(27)?,
        };
        Ok(stored.masked())
    }

    /// Masks the row again, since the release that wrote it may have known fewer secrets.
    fn masked(mut self) -> Self {
        let stored = self.call.clone();
        let was_guarded = self.rule.as_deref() == Some(Guard::Secrets.name());
        let withheld = if was_guarded { Withheld::from_guarded(&stored) } else { Withheld::from_past(&stored) };
        let remarks = Remarks::about(&withheld);
        self.call.input = mask_json(&withheld.call.input);
        // The gate's own words can only hold a secret that is in the call.
        if self.call.input != stored.input {
            self.parts = self.parts.iter().map(|part| remarks.part(part)).collect();
            self.why = remarks.text(&self.why);
            self.rule = self.rule.map(|rule| remarks.text(&rule));
        }
        if let Some(outcome) = self.outcome.as_mut().filter(|outcome| outcome.reason != self.why) {
            outcome.reason = remarks.text(&outcome.reason);
        }
        self.judge = self.judge.map(|opinion| remarks.text(&opinion));
        self
    }

    /// What a search reads of it.
    pub(super) fn searched_text(&self) -> String {
        let rule = self.rule.as_deref().unwrap_or_default();
        [&self.call.summary(), &self.call.tool, &self.session, rule, self.reason()].join(" ")
    }

    pub fn standing(&self) -> Standing {
        self.outcome.as_ref().map(|outcome| outcome.decision).into()
    }

    pub fn responder(&self) -> Option<Responder> {
        self.outcome.as_ref().map(|outcome| outcome.responder)
    }

    /// The reason given with the decision, or else the gate's.
    pub fn reason(&self) -> &str {
        self.outcome
            .as_ref()
            .map(|outcome| outcome.reason.as_str())
            .filter(|text| !text.is_empty())
            .unwrap_or(&self.why)
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;

        let mut map = serializer.serialize_map(None)?;
        macro_rules! fields {
            ($($name:ident: $value:expr,)+) => { $(map.serialize_entry(stringify!($name), &$value)?;)+ };
        }
        fields! {
            id: self.id,
            time: self.time,
            session: self.session,
            mode: self.origin,
            tool: self.call.tool,
            command: self.call.summary(),
            classification: self.class,
            decision: self.standing().name(),
            responder: self.responder(),
            reason: self.reason(),
            rule: self.rule,
            confidence: self.confidence,
            milliseconds: self.took.as_micros() as f64 / 1000.0,
            succeeded: self.succeeded,
            user: self.user,
            project: self.project,
            cwd: self.call.cwd,
            permission_mode: self.mode,
            session_key: self.session_id,
            conversation: self.conversation,
            tool_use_id: self.tool_use_id,
            verdict: self.action,
            verdict_reason: self.why,
            parts: self.parts,
            guess: self.guess,
            judge: self.judge,
            judge_usd: self.judge_usd,
            input: self.call.input,
            cut: self.cut,
        }
        map.end()
    }
}

fn unwrap_name<T>(named: Option<Parsed<T>>) -> Option<T> {
    named.map(|Parsed(value)| value)
}

fn shortened(command: String) -> String {
    command[..command.floor_char_boundary(1000)].to_owned()
}
