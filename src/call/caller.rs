//! Who makes a call, and what else bears on its verdict.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{AgentKind, Confinable, PermissionMode};
use crate::project::Project;
use crate::text::path::ExactPath;

/// Names one run of an agent, and is never used again. A session's grants and costs hang on it.
///
/// The default is the id of no session.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SessionId(String);

impl SessionId {
    pub fn random() -> Self {
        Self(crate::platform::random_key())
    }

    pub fn is_none(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for SessionId {
    fn from(id: T) -> Self {
        Self(id.into())
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Caller {
    pub session_id: SessionId,
    pub project: Project,
    /// Whose tools and own permissions apply.
    pub agent: AgentKind,
    /// `None` when no agent's own permissions stand behind the call, as for `cube run`. Nothing is then passed on.
    pub mode: Option<PermissionMode>,
    /// Why every call of this session must be put to a person, such as a spent budget.
    pub must_ask: Option<String>,
    pub started_with: Arc<StartedWith>,
    pub confinable: Confinable,
    /// For a connection: patterns of the hosts that its command may reach already.
    pub open_hosts: Vec<String>,
}

/// What a session's own command line and environment tell its agent, beside the usual files.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StartedWith {
    /// The user's folder of settings. `None` if it is taken to be the server's.
    pub settings_folder: Option<ExactPath>,
    /// The entries that its flags add to the agent's own `deny` and `ask` lists.
    pub restrictions: Vec<String>,
    /// Its flags switch the agent's own sandbox on.
    pub has_sandbox: bool,
    /// cube switches the agent's own prompts off, so it must go on asking even while the gate is paused.
    #[serde(default)]
    pub relies_on_cube: bool,
}
