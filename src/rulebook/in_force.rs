//! Gathers what is in force for one caller, and lays a call before it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::claude_settings::SessionPermissions;
use super::files::{RealSurroundings, resolve};
use super::watch::Loaded;
use super::{Rulebook, Stored, hash, real_project};
use crate::config::{Config, Paths};
use crate::gate::{Caller, Law, Rule, RuleSet, Scene, ToolCall, analyse_call};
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
        Ok(Self { tightenings: whole.tightenings(), whole, hash: hash(text) })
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
    /// With the session's own folder of Claude Code's settings.
    paths: Paths,
    session_key: String,
    project: Project,
    home: PathBuf,
    /// The user's files come first.
    pub layers: Vec<Layer>,
    programs: Loaded<Programs>,
    stored: Arc<Stored>,
    /// Grants that are only being tried out.
    pub trial_grants: Vec<Rule>,
    claude: SessionPermissions<'a>,
}

impl Rulebook {
    pub(super) fn in_force(&self, call: &ToolCall, caller: &Caller) -> InForce<'_> {
        let is_given = caller.project.root.is_absolute();
        let project = if is_given { real_project(&caller.project) } else { real_project(&Project::of(&call.cwd)) };
        let stored = self.stored();
        let mut paths = self.paths.clone();
        if let Some(folder) = &caller.started_with.settings_folder {
            paths.claude.clone_from(folder);
        }
        InForce {
            session_key: caller.session_key.clone(),
            home: resolve(&self.paths.home),
            layers: self.layers_with(&project, &stored),
            programs: self.user_programs(),
            trial_grants: Vec::new(),
            claude: self.claude.of_session(caller, &call.cwd, &project, &paths.claude, stored.clone()),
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
        for checkout in checkouts(project) {
            for name in PROJECT_RULES {
                let file = checkout.join(name);
                let loaded = self.rules_file(&file);
                let trusted = loaded.value.as_ref().is_some_and(|rules| {
                    checkouts(project).any(|checkout| stored.trusts(&checkout.join(name), &rules.hash))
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

/// The main checkout, and the session's worktree if that is another.
pub fn checkouts(project: &Project) -> impl Iterator<Item = &PathBuf> {
    [&project.root].into_iter().chain(Some(&project.worktree).filter(|worktree| **worktree != project.root))
}

impl InForce<'_> {
    /// Gives the analyser's view from a folder.
    pub fn with_context<T>(&self, cwd: &Path, config: &Config, work: impl FnOnce(&Context) -> T) -> T {
        let paths = &self.paths;
        let programs = self.programs.value.clone().unwrap_or_default();
        let database = config.database(paths);
        let project = &self.project.worktree;
        work(&Context { cwd, project, paths, database: Some(&database), programs: &programs, files: &Disk })
    }

    pub fn examine<T>(&self, call: &ToolCall, config: &Config, work: impl FnOnce(&Law, &Scene, &Context) -> T) -> T {
        let never_loaded = self.layers.iter().filter(|it| it.loaded.value.is_none()).map(|it| &it.loaded.fault);
        let mut never_loaded = never_loaded.chain(self.programs.value.is_none().then_some(&self.programs.fault));
        let law = Law {
            sets: self.layers.iter().filter_map(Layer::in_force).collect(),
            grants: self.stored.rules_for(&self.session_key, &self.project).chain(&self.trial_grants).collect(),
            broken: never_loaded.find_map(Option::as_deref),
            settings: &config.permissions,
            claude: &self.claude,
            claude_folder: &self.paths.claude,
        };
        self.with_context(&call.cwd, config, |context| {
            let parts = analyse_call(call, context);
            let (project, home) = (&self.project, &self.home);
            let surroundings = &RealSurroundings::default();
            work(&law, &Scene { call, parts: &parts, project, home, surroundings }, context)
        })
    }
}
