//! Remembers the expensive commands that a person approved, so that each covers one retry with a confirming flag.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use crate::call::{Call, Caller, SessionId};
use crate::gate::Retry;

const RETRY_WITHIN: SignedDuration = SignedDuration::from_mins(10);

#[derive(Default)]
pub struct RetryApprovals {
    approvals: Mutex<Vec<Approval>>,
}

/// A person's approval of an expensive command.
struct Approval {
    session_id: SessionId,
    cwd: PathBuf,
    retry: Retry,
    expires: Timestamp,
}

impl RetryApprovals {
    /// Notes an approved call, and drops the approvals that have expired. `retry` is `None` if it was not expensive.
    pub fn note(&self, retry: Option<Retry>, call: &Call, caller: &Caller) {
        let now = Timestamp::now();
        let mut approvals = self.approvals.lock();
        approvals.retain(|approval| approval.expires > now);
        if let Some(retry) = retry {
            approvals.push(Approval {
                session_id: caller.session_id.clone(),
                cwd: call.cwd.clone(),
                retry,
                expires: now + RETRY_WITHIN,
            });
        }
    }

    /// Uses up an approval that covers this retry, and says whether there was one.
    pub fn spend(&self, retry: &Retry, call: &Call, caller: &Caller) -> bool {
        let mut approvals = self.approvals.lock();
        let Some(index) = approvals.iter().position(|approval| approval.covers(retry, call, caller)) else {
            return false;
        };
        approvals.swap_remove(index);
        true
    }
}

impl Approval {
    fn covers(&self, retry: &Retry, call: &Call, caller: &Caller) -> bool {
        let is_from_same_place = self.session_id == caller.session_id && self.cwd == call.cwd;
        is_from_same_place && self.expires > Timestamp::now() && retry.follows(&self.retry)
    }
}
