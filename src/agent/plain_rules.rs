//! What the gate knows of an agent that applies its own permissions after cube's hook, whatever the hook says.
//!
//! cube's approval then loosens none of them, and so cube need not read them.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::call::{AgentFiles, AgentKind, Call, Caller, Class, Operation};
use crate::config::Paths;
use crate::gate::{AgentRules, AgentSession, MatchContext, OwnPermissions, ProjectSettings, ToolEffect};
use crate::shell::Part;

const ONLY_STEERS: &str = "only steers the agent";

/// Finds a setting by which the user has told the agent to ask about a part. Its arguments are the agent's folders.
pub type FindRestriction = fn(&[PathBuf], &Part, &Call) -> Option<String>;

#[derive(Clone, Copy)]
pub struct PlainRules {
    pub kind: AgentKind,
    /// Its files, given its [settings folder](super::Launcher::settings_folder).
    pub files: fn(PathBuf) -> AgentFiles,
    /// Tools that only steer it. What they lead to arrives as calls of its own.
    pub steering: &'static [&'static str],
    /// Needed where cube answers the agent's own questions, and cannot tell from a question why it is asked.
    pub find_restriction: FindRestriction,
    /// It would ask about what that finds, if cube left the call to it.
    pub can_ask_by_itself: bool,
}

impl AgentRules for PlainRules {
    fn kind(&self) -> AgentKind {
        self.kind
    }

    fn files(&self, paths: &Paths, caller: &Caller) -> AgentFiles {
        let agent = super::of(self.kind);
        let moving_variable = |name: &str| env::var(name).ok().filter(|_| name == agent.profile().settings_variable);
        let folder = match &caller.started_with.settings_folder {
            Some(folder) if caller.agent == self.kind => folder.0.clone(),
            _ => agent.settings_folder(&moving_variable, &paths.home, &paths.home),
        };
        (self.files)(folder)
    }

    fn describe_tool(&self, call: &Call) -> Option<ToolEffect> {
        self.steering.contains(&call.tool.as_str()).then_some(ToolEffect { class: Class::Read, reason: ONLY_STEERS })
    }

    fn own_permissions(&self, session: AgentSession) -> Arc<dyn OwnPermissions> {
        let files = self.files(session.paths, session.caller);
        let in_project = session.project.checkouts().map(|checkout| checkout.join(files.project_folder));
        let folders = in_project.chain([files.user_folder.clone()]).collect();
        Arc::new(Permissions { rules: *self, folders })
    }

    fn project_settings(&self, _: &Path) -> Vec<ProjectSettings> {
        Vec::new()
    }

    fn hand_over(&self) -> Value {
        Value::Null
    }

    fn take_over(&self, _: &Value) {}
}

struct Permissions {
    rules: PlainRules,
    folders: Vec<PathBuf>,
}

impl OwnPermissions for Permissions {
    fn allows(&self, _: &Part, _: &MatchContext) -> bool {
        false
    }

    fn denies(&self, _: &Part, _: &MatchContext) -> bool {
        false
    }

    fn restriction_on(&self, part: &Part, context: &MatchContext) -> Option<String> {
        (self.rules.find_restriction)(&self.folders, part, context.call)
    }

    fn can_ask_by_itself(&self) -> bool {
        self.rules.can_ask_by_itself
    }

    fn has_sandbox(&self) -> bool {
        false
    }

    fn reason_to_defer(&self, context: &MatchContext) -> Option<&'static str> {
        if matches!(context.call.operation(), Operation::WebSearch { .. }) {
            return Some("the agent has its own permissions for searching the web");
        }
        self.rules.steering.contains(&context.call.tool.as_str()).then_some(ONLY_STEERS)
    }
}
