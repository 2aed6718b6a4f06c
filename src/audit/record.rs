//! Writes calls, and what became of them, to the history.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use nix::unistd::{Uid, User};
use rusqlite::{Params, params};

use super::Audit;
use super::excerpt::{Excerpt, TEXT_LIMIT};
use crate::call::{Call, Decision, Guess, Origin, Outcome, PermissionMode, RequestId, Responder, SessionId, Verdict};
use crate::shell::redact::{FINGERPRINT, Remarks, Withheld};
use crate::text::Named;

/// From the account, as whoever starts the server can set `$USER` to anything.
static USER: LazyLock<String> = LazyLock::new(|| {
    let uid = Uid::current();
    User::from_uid(uid).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name)
});

#[derive(Debug, Clone, Copy)]
pub struct Entry<'a> {
    pub session: &'a str,
    pub session_id: &'a SessionId,
    /// Claude Code's id for the conversation.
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

impl Audit {
    /// Once this returns, the row survives the death of the process.
    pub fn record(&self, entry: &Entry) -> Result<RequestId> {
        self.record_at(entry, Timestamp::now())
    }

    pub fn record_at(&self, entry: &Entry, time: Timestamp) -> Result<RequestId> {
        let Entry { verdict, outcome, .. } = entry;
        let withheld = Withheld::from(entry.call);
        let mut call = withheld.with_fingerprint();
        // Only a blocked call can be let through, which is what the fingerprint is for.
        let is_blocked = outcome.is_some_and(|outcome| outcome.decision == Decision::Denied);
        if !is_blocked && let Some(fields) = call.input.as_object_mut() {
            fields.shift_remove(FINGERPRINT);
        }
        let mut excerpt = Excerpt::default();
        let call = excerpt.call(&call);
        let remarks = Remarks::about(&withheld);
        let remark = |text: &str| stored(&remarks.text(text)).into_owned();
        let parts = serde_json::to_string(&Excerpt::default().parts(&verdict.parts, &remarks))?;
        let (input, command) = (call.input.to_string(), call.summary());
        let (session, why) = (stored(entry.session), remark(&verdict.reason));
        let reason = outcome.map(|outcome| remark(&outcome.reason));
        let rule = verdict.rule.as_deref().map(remark);
        self.store.write(|connection| {
            let mut insert = connection.prepare_cached(
                "INSERT INTO calls (id, time, session, project, tool, class, decision, responder, reason, rule, why,
                    command, action, confidence, microseconds, user, session_key, conversation, tool_use_id, origin,
                    permission_mode, cwd, cut, parts, input)
                 VALUES (max(?, ifnull((SELECT max(id) FROM calls), 0)) + 1,
                    ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?;
            let id = insert.insert(params![
                self.store.last_id().load(Relaxed),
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
                &command[..command.floor_char_boundary(TEXT_LIMIT)],
                verdict.action.name(),
                verdict.confidence,
                microseconds(entry.took),
                *USER,
                entry.session_id,
                entry.conversation.map(stored),
                entry.tool_use_id.map(stored),
                entry.origin.name(),
                entry.mode.map(PermissionMode::name),
                call.cwd.to_string_lossy(),
                excerpt.was_cut(),
                parts,
                input,
            ])?;
            self.store.last_id().store(id, Relaxed);
            Ok(id)
        })
    }

    /// Records the answer to a call that waits. The first answer wins: a second one fails.
    pub fn close(&self, id: RequestId, outcome: &Outcome, took: Duration) -> Result<()> {
        let changed = self.execute(
            "UPDATE calls SET decision = ?, responder = ?, reason = ?, microseconds = ? WHERE id = ? AND decision IS NULL",
            params![outcome.decision.name(), outcome.responder.name(), stored(&outcome.reason), microseconds(took), id],
        )?;
        ensure!(changed == 1, "request {id} is not waiting in the audit");
        Ok(())
    }

    /// Replaces a call's outcome, as when it was left to Claude Code and then answered in its dialog.
    pub fn revise(&self, id: RequestId, outcome: &Outcome) -> Result<()> {
        let now = Timestamp::now().as_millisecond();
        let changed = self.execute(
            "UPDATE calls SET decision = ?, responder = ?, reason = ?, microseconds = max(0, ? - time) * 1000 WHERE id = ?",
            params![outcome.decision.name(), outcome.responder.name(), stored(&outcome.reason), now, id],
        )?;
        ensure!(changed == 1, "call {id} is not in the audit");
        Ok(())
    }

    pub fn set_guess(&self, id: RequestId, guess: &Guess) -> Result<()> {
        self.execute("UPDATE calls SET guess = ? WHERE id = ?", params![serde_json::to_string(guess)?, id]).map(drop)
    }

    /// Records what the judge said, and adds what asking it cost to the costs.
    pub fn set_judge(&self, id: RequestId, reason: &str, cost_usd: Option<f64>) -> Result<()> {
        let reason = stored(reason);
        self.store.transact(|connection| {
            connection
                .execute("UPDATE calls SET judge = ?, judge_usd = ? WHERE id = ?", params![reason, cost_usd, id])?;
            connection.execute(
                "INSERT INTO costs (time, session, project, model, usd)
                 SELECT ?, session, project, 'judge', judge_usd FROM calls WHERE id = ? AND judge_usd > 0",
                params![Timestamp::now().as_millisecond(), id],
            )?;
            Ok(())
        })
    }

    pub fn set_result(&self, id: RequestId, succeeded: bool) -> Result<()> {
        self.execute("UPDATE calls SET succeeded = ? WHERE id = ?", params![succeeded, id]).map(drop)
    }

    /// Closes the requests that an earlier server left waiting, and says how many there were.
    pub fn cancel_open(&self) -> Result<usize> {
        LazyLock::force(&USER);
        self.execute(
            "UPDATE calls INDEXED BY waiting SET decision = ?, responder = ?, reason = ? WHERE decision IS NULL",
            params![Decision::Cancelled.name(), Responder::System.name(), "The server ended before anyone answered."],
        )
    }

    /// Commits one statement, and says how many rows it changed.
    pub(super) fn execute(&self, sql: &str, values: impl Params + Copy) -> Result<usize> {
        self.store.write(|connection| Ok(connection.prepare_cached(sql)?.execute(values)?))
    }
}

/// A name or a reason as it is stored: masked, and of a bounded length.
pub fn stored(text: &str) -> Cow<'_, str> {
    Excerpt::default().text(text, TEXT_LIMIT)
}

fn microseconds(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}
