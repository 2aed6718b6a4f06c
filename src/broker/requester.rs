//! Who waits for the outcome of a call.

use serde::{Deserialize, Serialize};

use crate::call::{AgentKind, Caller, Origin, Outcome, PermissionMode};
use crate::project::Project;
use crate::protocol::{Fingerprint, PaneId, Subagent};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Requester {
    /// `None` for a program that is not an agent.
    pub pane: Option<PaneId>,
    pub name: String,
    pub origin: Origin,
    pub conversation: Option<String>,
    pub caller: Caller,
    /// What the agent's later events name the call by.
    pub call_id: Option<String>,
    pub fingerprint: Fingerprint,
    pub subagent: Option<Subagent>,
    /// What becomes of a call that needs a person. It is set only while there is nobody to ask.
    pub outcome_if_asked: Option<Outcome>,
    /// The mode that approving its plan puts it in.
    pub mode_after_plan: PermissionMode,
}

impl Requester {
    pub fn agent(&self) -> Option<AgentKind> {
        self.pane.map(|_| self.caller.agent)
    }

    /// A caller that is not an agent. Its id cannot be a session's, so it shares no session's grants.
    pub fn program(name: &str, origin: Origin, project: Project) -> Self {
        Self {
            pane: None,
            name: name.into(),
            origin,
            conversation: None,
            caller: Caller { session_id: format!("{origin}:{name}").into(), project, ..Caller::default() },
            call_id: None,
            fingerprint: Fingerprint::default(),
            subagent: None,
            outcome_if_asked: None,
            mode_after_plan: PermissionMode::Manual,
        }
    }
}
