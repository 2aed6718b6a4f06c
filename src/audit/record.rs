//! Writes calls, and what became of them, to the history.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use nix::unistd::{Uid, User};
use rusqlite::params;

use super::excerpt::{Excerpt, TEXT_LIMIT, stored};
use super::store::Store;
use crate::call::{
    AgentKind, Call, Decision, Guess, Origin, Outcome, PermissionMode, RequestId, Responder, SessionId, Verdict,
};
use crate::shell::redact::{FINGERPRINT, Remarks, Withheld};
use crate::text::Named;

/// The user's name. It comes from the account, as whoever starts the server can set `$USER` to anything.
static USER: LazyLock<String> = LazyLock::new(|| {
    let uid = Uid::current();
    match User::from_uid(uid) {
        Ok(Some(user)) => user.name,
        _ => uid.to_string(),
    }
});

/// With a bare `?` as the conversation, SQLite would plan the statement afresh for each value that is bound.
pub const INSERT: &str =
    "INSERT INTO calls (id, time, session, project, tool, class, decision, responder, reason, rule, why,
       command, action, confidence, microseconds, user, session_key, conversation, tool_use_id, origin,
       permission_mode, cwd, cut, parts, input, confined, agent, answered_from, turn)
    VALUES (max(?, ifnull((SELECT max(id) FROM calls), 0)) + 1,
       ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
       (SELECT max(id) FROM turns WHERE conversation = ? || ''))";

/// A call to record, with all that is known of it so far.
#[derive(Debug, Clone, Copy)]
pub struct Entry<'a> {
    pub session: &'a str,
    /// `None` for a program that is no agent.
    pub agent: Option<AgentKind>,
    pub session_id: &'a SessionId,
    /// The agent's id for the conversation.
    pub conversation: Option<&'a str>,
    pub tool_use_id: Option<&'a str>,
    pub project: &'a Path,
    pub origin: Origin,
    pub mode: Option<PermissionMode>,
    pub call: &'a Call,
    pub verdict: &'a Verdict,
    /// `None` while the call waits for an answer.
    pub outcome: Option<&'a Outcome>,
    pub took: Duration,
}

pub fn insert(store: &Store, entry: &Entry, time: Timestamp) -> Result<RequestId> {
    let Entry { verdict, outcome, .. } = entry;

    // All masking is done before the writer is locked, so that it holds up no other call.
    let withheld = Withheld::from(entry.call);
    let mut excerpt = Excerpt::default();
    let call = excerpt.call(&call_to_store(&withheld, *outcome));
    let input = call.input.to_string();
    let summary = call.summary();
    let command = &summary[..summary.floor_char_boundary(TEXT_LIMIT)];
    let session = stored(entry.session);
    let conversation = entry.conversation.map(stored);

    let remarks = Remarks::about(&withheld);
    let stored_remark = |text: &str| stored(&remarks.text(text)).into_owned();
    let parts = Excerpt::default().parts(&verdict.parts, &remarks);
    let parts = serde_json::to_string(&parts)?;
    let why = stored_remark(&verdict.reason);
    let reason = outcome.map(|outcome| stored_remark(&outcome.reason));
    let rule = verdict.rule.as_deref().map(stored_remark);

    store.write(|connection| {
        let mut insert = connection.prepare_cached(INSERT)?;
        let id = insert.insert(params![
            store.last_id(),
            time.as_millisecond(),
            session,
            entry.project.to_string_lossy(),
            call.tool,
            verdict.class.name(),
            outcome.map(|outcome| outcome.decision.name()),
            outcome.map(|outcome| outcome.responder.name()),
            reason,
            rule,
            why,
            command,
            verdict.action.name(),
            verdict.confidence,
            microseconds(entry.took),
            *USER,
            entry.session_id,
            conversation,
            entry.tool_use_id.map(stored),
            entry.origin.name(),
            entry.mode.map(PermissionMode::name),
            call.cwd.to_string_lossy(),
            excerpt.was_cut(),
            parts,
            input,
            verdict.is_confined() && outcome.is_some_and(Outcome::may_run),
            entry.agent.map(AgentKind::command),
            outcome.and_then(|outcome| outcome.from.as_deref()),
            conversation.as_ref().filter(|_| entry.origin == Origin::Interactive),
        ])?;
        store.set_last_id(id);
        Ok(id)
    })
}

/// Only a blocked call keeps its fingerprint, which serves to recognise it if a person lets it through later.
fn call_to_store(withheld: &Withheld, outcome: Option<&Outcome>) -> Call {
    let mut call = withheld.with_fingerprint();
    let is_blocked = outcome.is_some_and(|outcome| outcome.decision == Decision::Denied);
    if !is_blocked && let Some(fields) = call.input.as_object_mut() {
        fields.shift_remove(FINGERPRINT);
    }
    call
}

pub fn close(store: &Store, id: RequestId, outcome: &Outcome, took: Duration) -> Result<()> {
    let changed = store.execute(
        "UPDATE calls SET decision = ?, responder = ?, reason = ?, microseconds = ?, answered_from = ?
         WHERE id = ? AND decision IS NULL",
        params![
            outcome.decision.name(),
            outcome.responder.name(),
            stored(&outcome.reason),
            microseconds(took),
            outcome.from,
            id
        ],
    )?;
    ensure!(changed == 1, "request {id} is not waiting in the audit");
    Ok(())
}

pub fn revise(store: &Store, id: RequestId, outcome: &Outcome) -> Result<()> {
    let now = Timestamp::now().as_millisecond();
    let changed = store.execute(
        "UPDATE calls SET decision = ?, responder = ?, reason = ?, microseconds = max(0, ? - time) * 1000,
         answered_from = ? WHERE id = ?",
        params![outcome.decision.name(), outcome.responder.name(), stored(&outcome.reason), now, outcome.from, id],
    )?;
    ensure!(changed == 1, "call {id} is not in the audit");
    Ok(())
}

pub fn mark_confined(store: &Store, id: RequestId) -> Result<()> {
    store.execute("UPDATE calls SET confined = 1 WHERE id = ?", [id])?;
    Ok(())
}

pub fn set_guess(store: &Store, id: RequestId, guess: &Guess) -> Result<()> {
    let guess = serde_json::to_string(guess)?;
    store.execute("UPDATE calls SET guess = ? WHERE id = ?", params![guess, id])?;
    Ok(())
}

pub fn set_judge(store: &Store, id: RequestId, reason: &str, cost_usd: Option<f64>) -> Result<()> {
    let reason = stored(reason);
    store.transact(|connection| {
        connection.execute("UPDATE calls SET judge = ?, judge_usd = ? WHERE id = ?", params![reason, cost_usd, id])?;
        connection.execute(
            "INSERT INTO costs (time, session, project, model, usd)
             SELECT ?, session, project, 'judge', judge_usd FROM calls WHERE id = ? AND judge_usd > 0",
            params![Timestamp::now().as_millisecond(), id],
        )?;
        Ok(())
    })
}

pub fn set_result(store: &Store, id: RequestId, succeeded: bool) -> Result<()> {
    store.execute("UPDATE calls SET succeeded = ? WHERE id = ?", params![succeeded, id])?;
    Ok(())
}

pub fn cancel_open(store: &Store) -> Result<usize> {
    // A server calls this as it starts, so the first call does not have to wait for the user's name.
    LazyLock::force(&USER);
    store.execute(
        "UPDATE calls INDEXED BY waiting SET decision = ?, responder = ?, reason = ? WHERE decision IS NULL",
        params![Decision::Cancelled.name(), Responder::System.name(), "The server ended before anyone answered."],
    )
}

fn microseconds(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}
