//! What the gate must know of an agent. Each folder of `agent/` implements it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::MatchContext;
use crate::call::{AgentFiles, AgentKind, Call, Caller, Class};
use crate::config::Paths;
use crate::project::Project;
use crate::shell::Part;

pub trait AgentRules: Send + Sync {
    fn kind(&self) -> AgentKind;

    /// Where the agent keeps its files, as far as the caller's session moves them.
    fn files(&self, paths: &Paths, caller: &Caller) -> AgentFiles;

    /// What a tool that only this agent has would do, besides what its [`Operation`](crate::call::Operation) says.
    fn describe_tool(&self, call: &Call) -> Option<ToolEffect>;

    /// The permissions that the user gave the agent itself, as they hold for one session.
    fn own_permissions(&self, session: AgentSession) -> Arc<dyn OwnPermissions>;

    /// The agent's settings in a checkout, which `cube rules trust` vouches for.
    fn project_settings(&self, checkout: &Path) -> Vec<ProjectSettings>;

    /// What it has noted of running sessions and could not find out again, for the server that follows this one.
    fn hand_over(&self) -> serde_json::Value;

    fn take_over(&self, handed: &serde_json::Value);
}

pub struct ToolEffect {
    pub class: Class,
    pub reason: &'static str,
}

pub struct AgentSession<'a> {
    pub paths: &'a Paths,
    pub caller: &'a Caller,
    pub cwd: &'a Path,
    /// With its links followed.
    pub project: &'a Project,
    pub trust: Arc<dyn Trust>,
}

/// The files whose exact content the user has vouched for.
pub trait Trust: Send + Sync {
    /// `hash` is the [`content_hash`] of the file's text.
    fn trusts(&self, file: &Path, hash: &str) -> bool;
}

pub fn content_hash(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

pub struct ProjectSettings {
    pub file: PathBuf,
    pub hash: String,
    /// What trusting the file lets through, in words.
    pub loosenings: Vec<String>,
}

pub trait OwnPermissions: Send + Sync {
    fn allows(&self, part: &Part, context: &MatchContext) -> bool;
    fn denies(&self, part: &Part, context: &MatchContext) -> bool;

    /// A `deny` or `ask` entry that the part may fall under, whether or not the agent would see that.
    fn restriction_on(&self, part: &Part, context: &MatchContext) -> Option<String>;

    /// Whether a call under such an entry can be left to the agent.
    fn can_ask_by_itself(&self) -> bool {
        true
    }

    /// Whether any of its settings switches the agent's own sandbox on. cube's walls cannot stand inside that.
    fn has_sandbox(&self) -> bool;

    /// Why the agent's own permissions are the better judge of this call, whatever the mode.
    fn reason_to_defer(&self, context: &MatchContext) -> Option<&'static str>;
}
