//! Reads a stored call whole, and gives it its form as JSON.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::changes::{Changes, TurnId};
use super::schema::{Json, Parsed, Time, optional_name};
use crate::call::{
    Action, AgentKind, Call, ChangedPath, Class, Decision, Guess, Origin, Outcome, PartVerdict, PermissionMode,
    RequestId, Responder, SessionId,
};
use crate::shell::Guard;
use crate::shell::redact::{Remarks, Withheld};
use crate::text::Named;
use crate::text::mask::mask_json;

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
        if text.eq_ignore_ascii_case(Self::Waiting.name()) {
            return Ok(Self::Waiting);
        }
        // The error lists the names that a decision can have, and this one belongs among them.
        text.parse().map(Self::Decided).map_err(|error| format!("{error}, waiting"))
    }
}

/// A stored call. As JSON it is one flat object, the same in `cube audit --json`, over HTTP and in archives.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub id: RequestId,
    pub time: Timestamp,
    pub user: String,
    pub session: String,
    /// `None` for a program that is no agent.
    pub agent: Option<AgentKind>,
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
    pub turn: Option<TurnId>,
    /// What the user said to start its turn.
    pub prompt: Option<String>,
    pub changes: Changes,
    /// It was let run inside the walls.
    pub confined: bool,
}

impl Row {
    pub(super) const COLUMNS: &str = "id, time, user, session, session_key, conversation, tool_use_id, project, origin,
        permission_mode, tool, input, cwd, cut, class, confidence, action, why, rule, parts, decision, responder,
        reason, microseconds, guess, judge, judge_usd, succeeded, turn, (SELECT prompt FROM turns WHERE id = turn),
        step, changes, undo_note, undone, confined, agent, answered_from";

    /// Reads a row of [`Self::COLUMNS`].
    pub(super) fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let path = |column| row.get::<_, String>(column).map(PathBuf::from);
        let decision = optional_name(row, 20)?;
        let responder = optional_name(row, 21)?;
        let outcome = match (decision, responder) {
            (Some(decision), Some(responder)) => {
                Some(Outcome { decision, responder, reason: row.get(22)?, from: row.get(36)? })
            }
            _ => None,
        };
        let paths: Option<Json<_>> = row.get(31)?;
        let origin = row.get::<_, Parsed<_>>(8)?.0;
        // Before format 4, every session was Claude Code's.
        let agent = optional_name(row, 35)?.or((origin == Origin::Interactive).then_some(AgentKind::Claude));
        let stored = Self {
            agent,
            id: row.get(0)?,
            time: row.get::<_, Time>(1)?.0,
            user: row.get(2)?,
            session: row.get(3)?,
            session_id: row.get(4)?,
            conversation: row.get(5)?,
            tool_use_id: row.get(6)?,
            project: path(7)?,
            origin,
            mode: optional_name(row, 9)?,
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
            turn: row.get(28)?,
            prompt: row.get(29)?,
            changes: Changes {
                step: row.get(30)?,
                is_known: paths.is_some(),
                paths: paths.map(|Json(paths)| paths).unwrap_or_default(),
                note: row.get(32)?,
                is_undone: row.get(33)?,
            },
            confined: row.get(34)?,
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
        if let Some(outcome) = &mut self.outcome
            && outcome.reason != self.why
        {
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

    /// The machine at which a person answered, if that is not this one.
    pub fn answered_from(&self) -> Option<&str> {
        self.outcome.as_ref()?.from.as_deref()
    }

    /// The reason given with the decision, or else the gate's.
    pub fn reason(&self) -> &str {
        match &self.outcome {
            Some(outcome) if !outcome.reason.is_empty() => &outcome.reason,
            _ => &self.why,
        }
    }
}

/// A [`Row`] as JSON. Other programs read it, so the names and the order of the fields must stay.
#[derive(Serialize)]
struct JsonRow<'a> {
    id: RequestId,
    time: Timestamp,
    session: &'a str,
    mode: Origin,
    tool: &'a str,
    command: String,
    classification: Class,
    decision: &'static str,
    responder: Option<Responder>,
    reason: &'a str,
    rule: Option<&'a str>,
    confidence: f32,
    milliseconds: f64,
    succeeded: Option<bool>,
    user: &'a str,
    project: &'a Path,
    cwd: &'a Path,
    permission_mode: Option<PermissionMode>,
    session_key: &'a SessionId,
    conversation: Option<&'a str>,
    tool_use_id: Option<&'a str>,
    verdict: Action,
    verdict_reason: &'a str,
    parts: &'a [PartVerdict],
    guess: Option<&'a Guess>,
    judge: Option<&'a str>,
    judge_usd: Option<f64>,
    input: &'a Value,
    cut: bool,
    turn: Option<TurnId>,
    prompt: Option<&'a str>,
    changes: &'a [ChangedPath],
    undo_note: Option<&'a str>,
    undone: bool,
    confined: bool,
    agent: Option<AgentKind>,
    answered_from: Option<&'a str>,
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = JsonRow {
            id: self.id,
            time: self.time,
            session: &self.session,
            mode: self.origin,
            tool: &self.call.tool,
            command: self.call.summary(),
            classification: self.class,
            decision: self.standing().name(),
            responder: self.responder(),
            reason: self.reason(),
            rule: self.rule.as_deref(),
            confidence: self.confidence,
            milliseconds: self.took.as_micros() as f64 / 1000.0,
            succeeded: self.succeeded,
            user: &self.user,
            project: &self.project,
            cwd: &self.call.cwd,
            permission_mode: self.mode,
            session_key: &self.session_id,
            conversation: self.conversation.as_deref(),
            tool_use_id: self.tool_use_id.as_deref(),
            verdict: self.action,
            verdict_reason: &self.why,
            parts: &self.parts,
            guess: self.guess.as_ref(),
            judge: self.judge.as_deref(),
            judge_usd: self.judge_usd,
            input: &self.call.input,
            cut: self.cut,
            turn: self.turn,
            prompt: self.prompt.as_deref(),
            changes: &self.changes.paths,
            undo_note: self.changes.note.as_deref(),
            undone: self.changes.is_undone,
            confined: self.confined,
            agent: self.agent,
            answered_from: self.answered_from(),
        };
        json.serialize(serializer)
    }
}
