//! What a person has allowed for one call: a blocked call's next try, and an expensive call's retry.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};

use super::grants::Body;
use super::{Rulebook, on_large_stack};
use crate::audit::NewGrant;
use crate::call::{Action, Call, Caller, Responder, Scope, SessionId, Verdict};
use crate::config::Config;
use crate::gate::{ActiveRules, MatchContext, Retry, content_hash};
use crate::project::Project;
use crate::shell::redact::{Withheld, mask_input};
use crate::text::clip;

const LET_THROUGH_WITHIN: SignedDuration = SignedDuration::from_hours(1);
const RETRY_WITHIN: SignedDuration = SignedDuration::from_mins(10);
/// The fields of a shell call that change nothing of what it does, and that an agent words anew at each try.
const INCIDENTAL: [&str; 4] = ["description", "timeout", "timeout_ms", "run_in_background"];

/// A person's approval of an expensive command.
pub struct Approval {
    session_id: SessionId,
    cwd: PathBuf,
    retry: Retry,
    expires: Timestamp,
}

impl Rulebook {
    /// Lets the session's next try of this blocked call run, within the hour. `call` may come from its audit row.
    pub fn let_through_once(&self, call: &Call, session_id: &SessionId) -> Result<()> {
        ensure!(!session_id.is_none(), "this call belongs to no session");
        let shown = clip(&mask_input(call).summary(), 200);
        self.store(&NewGrant {
            scope: Scope::Session,
            session_id: Some(session_id.to_owned()),
            session: None,
            project: Some(Project::of(&call.cwd).root),
            body: serde_json::to_value(Body::Call { hash: call_hash(call), shown })?,
            once: true,
            expires: Some(Timestamp::now() + LET_THROUGH_WITHIN),
        })
    }

    /// A person approved this call. If it is expensive, that also covers one retry which only adds `--yes`.
    pub fn note_approved(&self, call: &Call, caller: &Caller) {
        if call.shell_command().is_none() {
            return;
        }
        let retry = on_large_stack(|| {
            self.in_force(call, caller).examine(call, &Config::default(), |law, scene, _| law.retry_of(scene))
        });
        let now = Timestamp::now();
        let mut approvals = self.approvals.lock();
        approvals.retain(|approval| approval.expires > now);
        approvals.extend(retry.map(|retry| Approval {
            session_id: caller.session_id.clone(),
            cwd: call.cwd.clone(),
            retry,
            expires: now + RETRY_WITHIN,
        }));
    }

    /// Turns a verdict into an approval if a person has allowed this one call ahead of time.
    pub(super) fn spend_single_use(
        &self,
        verdict: &mut Verdict,
        law: &ActiveRules,
        scene: &MatchContext,
        caller: &Caller,
    ) {
        let is_expensive = verdict.action == Action::Ask && verdict.advice_if_denied.is_some() && law.broken.is_none();
        if self.spend_let_through(scene, caller) {
            verdict.overrule(Action::Allow, Responder::Grant, "a person let this call through once");
        } else if is_expensive && law.retry_of(scene).is_some_and(|retry| self.spend_retry(&retry, scene.call, caller))
        {
            let reason = "a person has just approved this command, and it only adds a flag that confirms it";
            verdict.overrule(Action::Allow, Responder::Grant, reason);
        }
    }

    fn spend_let_through(&self, scene: &MatchContext, caller: &Caller) -> bool {
        let stored = self.stored();
        let mut waiting = stored.calls_for(&caller.session_id, scene.project);
        let consume = |id| self.audit().and_then(|audit| audit.consume_grant(id)).unwrap_or(false);
        // A row tells what goes into a secret file only by its fingerprint.
        let as_in_its_row = || Withheld::from(scene.call).with_fingerprint();
        let spent = waiting.any(|(id, hash)| hash == call_hash(&as_in_its_row()) && consume(id));
        if spent {
            self.reload();
        }
        spent
    }

    fn spend_retry(&self, retry: &Retry, call: &Call, caller: &Caller) -> bool {
        let mut approvals = self.approvals.lock();
        let covers = |it: &Approval| {
            it.session_id == caller.session_id
                && it.cwd == call.cwd
                && it.expires > Timestamp::now()
                && retry.follows(&it.retry)
        };
        approvals.iter().position(covers).map(|index| approvals.swap_remove(index)).is_some()
    }
}

/// The same for a call and for its row in the audit.
fn call_hash(call: &Call) -> String {
    let Call { tool, mut input, cwd } = mask_input(call);
    if let Some(fields) = input.as_object_mut().filter(|_| call.shell_command().is_some()) {
        fields.retain(|key, _| !INCIDENTAL.contains(&key.as_str()));
    }
    input.sort_all_objects();
    content_hash(&format!("{tool}\0{}\0{input}", cwd.display()))
}
