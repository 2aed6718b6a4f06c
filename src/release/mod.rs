//! The one exit. Every call leaves through here, whether it is allowed, passed on or denied, at once or later.
//!
//! An outcome is first committed to the audit, and only then becomes a [`Released`], which every reply is made from.

mod released;
#[cfg(test)]
pub(crate) mod tests;

use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

pub use self::released::Released;
use crate::audit::{Audit, Entry};
use crate::call::{Call, Decision, Outcome, RequestId, Responder, Settlement, Verdict};
use crate::confine::{Ticketed, Tickets};

/// Every method may block on the disk.
pub struct Release {
    audit: Arc<Audit>,
    lock_file: PathBuf,
    /// Held in common by the servers whose requests may be in the audit. `None` until [`Self::recover`] has succeeded.
    lock: Mutex<Option<File>>,
    /// How requests ended while the audit could not be written. None is an approval.
    unrecorded: Mutex<Vec<(RequestId, Outcome)>>,
    tickets: Tickets,
}

/// A call that is in the audit.
#[derive(Debug)]
pub struct Admitted {
    pub id: RequestId,
    /// `None` if it must wait for an answer.
    pub released: Option<Released>,
}

/// A request that has ended.
#[derive(Debug)]
pub struct Settled {
    pub released: Released,
    /// If the commit failed, an approval has become a denial.
    pub committed: Result<()>,
}

impl Release {
    pub fn new(audit: Arc<Audit>, lock_file: PathBuf) -> Self {
        Self { audit, lock_file, lock: Mutex::default(), unrecorded: Mutex::default(), tickets: Tickets::default() }
    }

    /// Records a call as it arrives, and releases it if it has its outcome already. After an error it must not run.
    pub fn admit(&self, entry: &Entry, call: &Arc<Call>, verdict: &Arc<Verdict>) -> Result<Admitted> {
        let recorded = self.recover().and_then(|()| self.audit.record(entry));
        let id = recorded.context("it could not be written to the audit")?;
        let released = entry.outcome.map(|outcome| Released::at_once(outcome.clone(), call.clone(), verdict.clone()));
        Ok(Admitted { id, released: released.map(|released| released.with_ticket(id, &self.tickets)) })
    }

    /// Records how a request ended, and releases it.
    pub fn settle(&self, settlement: &Settlement) -> Settled {
        let Settlement { request, outcome, took, .. } = settlement;
        // A dialog's row may already say that the call was left to the agent.
        let committed = if request.dialog {
            self.audit.revise(request.id, outcome)
        } else {
            self.note_side(settlement).and_then(|()| self.audit.close(request.id, outcome, *took))
        };
        let mut outcome = outcome.clone();
        if let Err(error) = &committed {
            outcome = without_approval(outcome, error);
            self.unrecorded.lock().push((request.id, outcome.clone()));
        }
        let released = Released::later(outcome, settlement);
        // A dialog's call has its ticket already.
        let released = if request.dialog { released } else { released.with_ticket(request.id, &self.tickets) };
        Settled { released, committed }
    }

    fn note_side(&self, settlement: &Settlement) -> Result<()> {
        let runs_confined = settlement.outcome.may_run() && settlement.request.verdict.is_confined();
        if runs_confined { self.audit.mark_confined(settlement.request.id) } else { Ok(()) }
    }

    /// The call that a ticket was given to. `None` if it was never given, or has been redeemed before.
    pub fn redeem(&self, ticket: &str) -> Option<Ticketed> {
        self.tickets.redeem(ticket)
    }

    /// Releases a call again, for a second question that its agent asks about it. `counts` says whose approval will do.
    pub fn repeat_approval(
        &self,
        id: RequestId,
        call: &Arc<Call>,
        verdict: &Arc<Verdict>,
        counts: impl Fn(Responder) -> bool,
    ) -> Result<Released> {
        let row = self.audit.get(id).context("its approval could not be read from the audit")?;
        let outcome = row.and_then(|row| row.outcome).filter(|outcome| outcome.decision == Decision::Approved);
        let outcome = outcome.context("its approval is no longer in the audit")?;
        ensure!(counts(outcome.responder), "its approval does not answer the agent's own question");
        Ok(Released::at_once(outcome, call.clone(), verdict.clone()))
    }

    /// Closes what an earlier server left waiting. It must have succeeded before this one records anything.
    pub fn recover(&self) -> Result<()> {
        self.take_lock(|| self.audit.cancel_open().map(drop))
    }

    /// In place of [`Self::recover`], for a server that has taken over the earlier one's requests.
    pub fn resume(&self) -> Result<()> {
        self.take_lock(|| Ok(()))
    }

    pub fn tickets(&self) -> &Tickets {
        &self.tickets
    }

    fn take_lock(&self, if_only_server: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut held = self.lock.lock();
        if held.is_some() {
            return Ok(());
        }
        let lock = OpenOptions::new().create(true).append(true).mode(0o600).open(&self.lock_file)?;
        // What waits in the audit may belong to another socket's server, and still wait.
        let is_only_server = lock.try_lock().is_ok();
        if is_only_server {
            if_only_server()?;
        }
        lock.lock_shared()?;
        *held = Some(lock);
        Ok(())
    }

    /// Tries again to record the outcomes whose commit failed. Returns how many are still missing.
    pub fn record_missing(&self) -> usize {
        let mut missing = std::mem::take(&mut *self.unrecorded.lock());
        missing.retain(|(id, outcome)| {
            let row_is_gone = self.audit.get(*id).is_ok_and(|row| row.is_none());
            !row_is_gone && self.audit.revise(*id, outcome).is_err()
        });
        let mut unrecorded = self.unrecorded.lock();
        unrecorded.extend(missing);
        unrecorded.len()
    }
}

/// Any other outcome stops the call already, and so can stand.
fn without_approval(outcome: Outcome, error: &anyhow::Error) -> Outcome {
    if !matches!(outcome.decision, Decision::Approved | Decision::Skipped) {
        return outcome;
    }
    let reason = format!("its approval could not be written to the audit: {error:#}");
    Outcome::new(Decision::Denied, Responder::System, reason)
}
