//! Gathers what is in force for one caller, and analyses calls against it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::rule_files::{Layer, RuleFiles};
use super::store::{GrantStore, Snapshot};
use super::surroundings::{RealSurroundings, resolve, resolve_project};
use crate::call::{AgentFiles, Call, Caller, Confinable, Operation, SessionId, Suggestion, Verdict};
use crate::config::watch::Loaded;
use crate::config::{Config, Paths};
use crate::gate::{self, ActiveRules, AgentRules, AgentSession, Breadth, MatchContext, OwnPermissions, Rule};
use crate::project::Project;
use crate::shell::{Context, Disk, Programs};

#[derive(Clone)]
pub struct InForce<'a> {
    paths: &'a Paths,
    session_id: SessionId,
    confinable: Confinable,
    open_hosts: Vec<String>,
    /// With symlinks followed. So is `home`.
    project: Project,
    home: PathBuf,
    /// The user's files come first.
    pub layers: Vec<Layer>,
    programs: Loaded<Programs>,
    stored: Arc<Snapshot>,
    /// Grants that are only being tried out.
    pub trial_grants: Vec<Rule>,
    agent: &'a dyn AgentRules,
    own_permissions: Arc<dyn OwnPermissions>,
    /// The files of every agent, as one must not change another's settings either.
    agent_files: Vec<AgentFiles>,
}

impl<'a> InForce<'a> {
    pub fn gather(
        call: &Call,
        caller: &Caller,
        paths: &'a Paths,
        agents: &'a [Box<dyn AgentRules>],
        files: &RuleFiles,
        store: &GrantStore,
    ) -> Self {
        let names_its_project = caller.project.root.is_absolute();
        let project =
            if names_its_project { resolve_project(&caller.project) } else { resolve_project(&Project::of(&call.cwd)) };
        let stored = store.snapshot();
        let agent = agents.iter().find(|agent| agent.kind() == caller.agent).expect("every agent has its rules");
        let session = AgentSession { paths, caller, cwd: &call.cwd, project: &project, trust: stored.clone() };
        Self {
            session_id: caller.session_id.clone(),
            confinable: caller.confinable.clone(),
            open_hosts: caller.open_hosts.clone(),
            home: resolve(&paths.home),
            layers: files.layers(&project, &*stored),
            programs: files.programs(),
            trial_grants: Vec::new(),
            agent: agent.as_ref(),
            own_permissions: agent.own_permissions(session),
            agent_files: agents.iter().map(|agent| agent.files(paths, caller)).collect(),
            paths,
            stored,
            project,
        }
    }

    /// The verdict of the decision table alone. It uses up nothing that was granted for one call.
    pub fn verdict(&self, call: &Call, caller: &Caller, config: &Config) -> Verdict {
        self.examine(call, config, |rules, context, _| rules.decide(context, caller))
    }

    /// Patterns for the parts that only lack an allow rule or a grant. They may hold secrets.
    pub fn suggest(&self, call: &Call, breadth: Breadth, config: &Config) -> Vec<Suggestion> {
        self.examine(call, config, |rules, context, shell_context| {
            let open_parts = rules.open_parts(context);
            let breadth = rules.useful_breadth(breadth, context);
            let mut suggestions = gate::suggestions_for(&open_parts, breadth, context, shell_context);
            // A command most often asks to leave the walls because they hide one of these.
            let asks_to_leave = matches!(call.operation(), Operation::Shell { leaves_sandbox: true, .. });
            if asks_to_leave && rules.has_confined_pack() && self.confinable == Confinable::Everything {
                suggestions.extend(gate::openings_to_offer(context));
            }
            suggestions
        })
    }

    /// Analyses the call, and lends `work` the rules, the analysed call and the analyser's view.
    pub fn examine<T>(
        &self,
        call: &Call,
        config: &Config,
        work: impl FnOnce(&ActiveRules, &MatchContext, &Context) -> T,
    ) -> T {
        let rules = self.active_rules(config);
        self.with_shell_context(&call.cwd, config, |shell_context| {
            let parts = gate::analyse_call(call, self.agent, shell_context);
            let context = MatchContext {
                call,
                parts: &parts,
                project: &self.project,
                home: &self.home,
                agents: &self.agent_files,
                surroundings: &RealSurroundings::default(),
            };
            work(&rules, &context, shell_context)
        })
    }

    /// Lends `work` the analyser's view from a folder.
    pub fn with_shell_context<T>(&self, cwd: &Path, config: &Config, work: impl FnOnce(&Context) -> T) -> T {
        let programs = self.programs.value.clone().unwrap_or_default();
        let database = config.database(self.paths);
        work(&Context {
            cwd,
            project: &self.project.worktree,
            paths: self.paths,
            database: Some(&database),
            agents: &self.agent_files,
            programs: &programs,
            files: &Disk,
        })
    }

    pub fn active_rules<'r>(&'r self, config: &'r Config) -> ActiveRules<'r> {
        let stored_grants = self.stored.rules_for(&self.session_id, &self.project);
        let broken_layer = self.layers.iter().find_map(Layer::why_never_loaded);
        ActiveRules {
            sets: self.layers.iter().filter_map(Layer::in_force).collect(),
            grants: stored_grants.chain(&self.trial_grants).collect(),
            broken: broken_layer.or(self.programs.why_never_loaded()),
            settings: &config.permissions,
            own_permissions: &*self.own_permissions,
            confinable: &self.confinable,
            open_hosts: &self.open_hosts,
        }
    }
}
