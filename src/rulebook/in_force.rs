//! Gathers what is in force for one caller, and lays a call before it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::files::{RealSurroundings, resolve};
use super::{Rulebook, Stored, real_project};
use crate::call::{AgentFiles, Call, Caller, SessionId};
use crate::config::watch::Loaded;
use crate::config::{Config, Paths};
use crate::gate::{
    ActiveRules, AgentRules, AgentSession, MatchContext, OwnPermissions, Rule, RuleSet, Trust, analyse_call,
    content_hash,
};
use crate::project::Project;
use crate::shell::{Context, Disk, Programs};

/// People write the ending both ways, and a file of rules must never be passed over.
pub const PROJECT_RULES: [&str; 2] = [".cube/rules.yaml", ".cube/rules.yml"];

pub struct RulesFile {
    pub whole: RuleSet,
    /// What holds of a project's file before it is trusted.
    tightenings: RuleSet,
    pub hash: String,
}

impl RulesFile {
    pub fn parse(text: &str, shown_as: &Path) -> Result<Self> {
        let whole = RuleSet::parse(text, shown_as)?;
        Ok(Self { tightenings: whole.tightenings(), whole, hash: content_hash(text) })
    }
}

/// One file of rules that bears on a project.
#[derive(Clone)]
pub struct Layer {
    pub file: PathBuf,
    /// The user's own file always is.
    pub trusted: bool,
    pub is_users: bool,
    pub(super) loaded: Loaded<RulesFile>,
}

impl Layer {
    /// All that the file says, trusted or not.
    pub fn written(&self) -> Option<&RuleSet> {
        self.loaded.value.as_ref().map(|file| &file.whole)
    }

    pub fn in_force(&self) -> Option<&RuleSet> {
        self.loaded.value.as_ref().map(|file| if self.trusted { &file.whole } else { &file.tightenings })
    }
}

#[derive(Clone)]
pub struct InForce<'a> {
    paths: &'a Paths,
    session_id: SessionId,
    project: Project,
    home: PathBuf,
    /// The user's files come first.
    pub layers: Vec<Layer>,
    programs: Loaded<Programs>,
    stored: Arc<Stored>,
    /// Grants that are only being tried out.
    pub trial_grants: Vec<Rule>,
    agent: &'a dyn AgentRules,
    own_permissions: Arc<dyn OwnPermissions>,
    /// Of every agent, as one must not change another's settings either.
    agent_files: Vec<AgentFiles>,
}

impl Rulebook {
    pub(super) fn in_force(&self, call: &Call, caller: &Caller) -> InForce<'_> {
        let is_given = caller.project.root.is_absolute();
        let project = if is_given { real_project(&caller.project) } else { real_project(&Project::of(&call.cwd)) };
        let stored = self.stored();
        let paths = &self.paths;
        let agent = self.agents.iter().find(|agent| agent.kind() == caller.agent).expect("every agent has its rules");
        let session = AgentSession { paths, caller, cwd: &call.cwd, project: &project, trust: stored.clone() };
        InForce {
            session_id: caller.session_id.clone(),
            home: resolve(&self.paths.home),
            layers: self.layers_with(&project, &stored),
            programs: self.user_programs(),
            trial_grants: Vec::new(),
            agent: &**agent,
            own_permissions: agent.own_permissions(session),
            agent_files: self.agents.iter().map(|agent| agent.files(paths, caller)).collect(),
            paths,
            stored,
            project,
        }
    }

    /// The user's file, and then the project's.
    pub fn layers(&self, project: &Project) -> Vec<Layer> {
        self.layers_with(&real_project(project), &self.stored())
    }

    fn layers_with(&self, project: &Project, stored: &Stored) -> Vec<Layer> {
        let own = |file: PathBuf| Layer { loaded: self.rules_file(&file), file, trusted: true, is_users: true };
        let mut layers: Vec<Layer> = self.paths.rules_files().into_iter().map(own).collect();
        // The main checkout's rules hold in a worktree too, so that a branch without them loosens nothing.
        for checkout in project.checkouts() {
            for name in PROJECT_RULES {
                let file = checkout.join(name);
                let loaded = self.rules_file(&file);
                let trusted = loaded.value.as_ref().is_some_and(|rules| {
                    project.checkouts().any(|checkout| stored.trusts(&checkout.join(name), &rules.hash))
                });
                layers.push(Layer { file, trusted, is_users: false, loaded });
            }
        }
        layers
    }

    pub(super) fn rules_file(&self, file: &Path) -> Loaded<RulesFile> {
        self.rules.file(file, |text| RulesFile::parse(text, &self.shown(file)))
    }

    pub(super) fn user_programs(&self) -> Loaded<Programs> {
        self.programs.folder(&self.paths.config.join("programs"), |texts| {
            let mut programs = Programs::default();
            texts.iter().try_for_each(|(file, text)| programs.add(text, &self.shown(file)))?;
            Ok(programs)
        })
    }
}

impl InForce<'_> {
    /// Gives the analyser's view from a folder.
    pub fn with_context<T>(&self, cwd: &Path, config: &Config, work: impl FnOnce(&Context) -> T) -> T {
        let paths = self.paths;
        let programs = self.programs.value.clone().unwrap_or_default();
        let database = config.database(paths);
        let project = &self.project.worktree;
        work(&Context {
            cwd,
            project,
            paths,
            database: Some(&database),
            agents: &self.agent_files,
            programs: &programs,
            files: &Disk,
        })
    }

    pub fn examine<T>(
        &self,
        call: &Call,
        config: &Config,
        work: impl FnOnce(&ActiveRules, &MatchContext, &Context) -> T,
    ) -> T {
        let never_loaded = self.layers.iter().filter(|it| it.loaded.value.is_none()).map(|it| &it.loaded.fault);
        let mut never_loaded = never_loaded.chain(self.programs.value.is_none().then_some(&self.programs.fault));
        let law = ActiveRules {
            sets: self.layers.iter().filter_map(Layer::in_force).collect(),
            grants: self.stored.rules_for(&self.session_id, &self.project).chain(&self.trial_grants).collect(),
            broken: never_loaded.find_map(Option::as_deref),
            settings: &config.permissions,
            own_permissions: &*self.own_permissions,
        };
        self.with_context(&call.cwd, config, |context| {
            let parts = analyse_call(call, self.agent, context);
            let (project, home) = (&self.project, &self.home);
            let surroundings = &RealSurroundings::default();
            work(
                &law,
                &MatchContext { call, parts: &parts, project, home, agents: &self.agent_files, surroundings },
                context,
            )
        })
    }
}
