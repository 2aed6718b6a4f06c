//! The rulebook over a scratch home, with real files and a real database.

mod files;
mod grants;
mod properties;
mod table;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use serde_json::json;

use super::{Rulebook, on_large_stack};
use crate::audit::Audit;
use crate::call::{Action, Call, Caller, PermissionMode, Scope, Verdict};
use crate::config::{Config, Paths};
use crate::project::Project;

/// A home folder with a project in `~/app`, and one session there.
struct Home {
    _scratch: tempfile::TempDir,
    paths: Paths,
    audit: Arc<Audit>,
    rulebook: Rulebook,
    config: Config,
    caller: Caller,
}

impl Home {
    fn removal_preview(&self, command: &str) -> Option<String> {
        let decide = || self.rulebook.decide(&self.bash(command), &Caller::default(), &Config::default());
        super::removal_preview(&super::on_large_stack(decide), &self.paths)
    }

    fn new() -> Self {
        let scratch = tempfile::Builder::new().prefix("cube-rules").tempdir().unwrap();
        let paths = Paths::under(&scratch.path().canonicalize().unwrap().join("home"));
        fs::create_dir_all(paths.home.join("app/src")).unwrap();
        let config = Config::default();
        let audit = Arc::new(Audit::new(config.database(&paths)));
        let project = Project { root: paths.home.join("app"), worktree: paths.home.join("app") };
        let caller =
            Caller { session_id: "one".into(), project, mode: Some(PermissionMode::Manual), ..Caller::default() };
        let rulebook = Rulebook::new(paths.clone(), Some(audit.clone()), crate::agent::rules());
        Self { _scratch: scratch, paths, audit, rulebook, config, caller }
    }

    fn with_rules(text: &str) -> Self {
        let home = Self::new();
        home.save_rules(text);
        home
    }

    /// `name` starts at the session's checkout, or with `~/`.
    fn path(&self, name: &str) -> PathBuf {
        match name.strip_prefix("~/") {
            Some(rest) => self.paths.home.join(rest),
            None => self.caller.project.worktree.join(name),
        }
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn save_rules(&self, text: &str) {
        self.write("~/.config/cube/rules.yaml", text);
    }

    /// Runs a script that prepares the checkout.
    fn shell(&self, script: &str) {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(&self.caller.project.worktree).env_clear();
        shell.env("HOME", &self.paths.home).env("PATH", env!("PATH"));
        assert!(shell.status().unwrap().success(), "{script}");
    }

    fn commit_all(&self) {
        self.shell("git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm all");
    }

    fn bash(&self, command: &str) -> Call {
        Call::shell(command, &self.caller.project.worktree)
    }

    fn edit(&self, file: &str) -> Call {
        Call { tool: "Edit".into(), input: json!({ "file_path": self.path(file) }), ..self.bash("") }
    }

    fn decide(&self, call: &Call) -> Verdict {
        on_large_stack(|| self.rulebook.decide(call, &self.caller, &self.config))
    }

    fn action(&self, command: &str) -> Action {
        self.decide(&self.bash(command)).action
    }

    /// As a person does with `s`.
    fn allow_similar(&self, call: &Call, scope: Scope) {
        let patterns = self.rulebook.suggest(call, &self.caller, &self.config);
        self.rulebook.grant(&patterns, scope, &self.caller).unwrap();
    }
}
