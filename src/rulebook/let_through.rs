//! Lets the next try of one blocked call run, by a grant that names the call by its hash.

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};

use super::grants::Body;
use super::store::GrantStore;
use crate::audit::NewGrant;
use crate::call::{Call, Scope, SessionId};
use crate::gate::content_hash;
use crate::project::Project;
use crate::shell::redact::{Withheld, mask_input};
use crate::text::clip;

const LET_THROUGH_WITHIN: SignedDuration = SignedDuration::from_hours(1);
/// The most of a call that a list of grants shows.
const MAX_SHOWN_COLUMNS: usize = 200;
/// The fields of a shell call that change nothing of what it does, and that an agent words anew at each try.
const INCIDENTAL_FIELDS: [&str; 4] = ["description", "timeout", "timeout_ms", "run_in_background"];

pub fn grant(store: &GrantStore, call: &Call, session_id: &SessionId) -> Result<()> {
    ensure!(!session_id.is_none(), "this call belongs to no session");
    let shown = clip(&mask_input(call).summary(), MAX_SHOWN_COLUMNS);
    store.add(&NewGrant {
        scope: Scope::Session,
        session_id: Some(session_id.to_owned()),
        session: None,
        project: Some(Project::of(&call.cwd).root),
        body: serde_json::to_value(Body::Call { hash: call_hash(call), shown })?,
        once: true,
        expires: Some(Timestamp::now() + LET_THROUGH_WITHIN),
    })
}

/// Uses up a grant for this very call, and says whether there was one.
pub fn spend(store: &GrantStore, call: &Call, session_id: &SessionId, project: &Project) -> bool {
    let stored = store.snapshot();
    for (id, hash) in stored.calls_for(session_id, project) {
        // A row tells what goes into a secret file only by its fingerprint.
        let as_in_its_row = Withheld::from(call).with_fingerprint();
        if hash == call_hash(&as_in_its_row) && store.consume(id) {
            return true;
        }
    }
    false
}

/// The same for a call and for its row in the audit.
fn call_hash(call: &Call) -> String {
    let Call { tool, mut input, cwd } = mask_input(call);
    if call.shell_command().is_some()
        && let Some(fields) = input.as_object_mut()
    {
        fields.retain(|key, _| !INCIDENTAL_FIELDS.contains(&key.as_str()));
    }
    input.sort_all_objects();
    content_hash(&format!("{tool}\0{}\0{input}", cwd.display()))
}
