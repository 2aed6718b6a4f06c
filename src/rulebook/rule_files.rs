//! Keeps the files of rules and of programs parsed and fresh, and says what is wrong with them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::linked_rules;
use crate::call::Caller;
use crate::config::watch::{Loaded, Watch};
use crate::config::{Paths, refuse_near_misses};
use crate::gate::{AgentRules, RuleSet, Trust, content_hash};
use crate::project::Project;
use crate::shell::{ExampleMachine, Programs};

/// People write the ending both ways, and a file of rules must never be passed over.
pub const PROJECT_RULES: [&str; 2] = [".cube/rules.yaml", ".cube/rules.yml"];

/// One version of a file of rules.
pub struct ParsedRules {
    pub whole: RuleSet,
    /// What holds of a project's file before it is trusted.
    tightenings: RuleSet,
    pub hash: String,
}

impl ParsedRules {
    fn parse(text: &str, shown_as: &Path) -> Result<Self> {
        let whole = RuleSet::parse(text, shown_as)?;
        Ok(Self { tightenings: whole.tightenings(), whole, hash: content_hash(text) })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    User,
    /// The user, on another machine that links to this one.
    Guest,
    Project,
}

/// One file of rules that bears on a project.
#[derive(Clone)]
pub struct Layer {
    pub file: PathBuf,
    /// The user's own file is always trusted.
    pub trusted: bool,
    pub author: Author,
    loaded: Loaded<ParsedRules>,
}

impl Layer {
    /// Rules that are only being tried out, as if the user had written them.
    pub(super) fn on_trial(text: &str, file: &Path) -> Result<Self> {
        let rules = ParsedRules::parse(text, file)?;
        let loaded = Loaded { value: Some(Arc::new(rules)), fault: None };
        Ok(Self { file: file.to_owned(), trusted: true, author: Author::User, loaded })
    }

    /// All that the file says, trusted or not.
    pub fn written(&self) -> Option<&RuleSet> {
        let rules = self.loaded.value.as_ref()?;
        Some(&rules.whole)
    }

    pub fn in_force(&self) -> Option<&RuleSet> {
        let rules = self.loaded.value.as_ref()?;
        if self.trusted { Some(&rules.whole) } else { Some(&rules.tightenings) }
    }

    /// Whether trusting the file would loosen anything.
    pub(super) fn awaits_trust(&self) -> bool {
        self.author == Author::Project
            && !self.trusted
            && self.written().is_some_and(|set| !set.loosenings().is_empty())
    }

    pub(super) fn has_same_text(&self, other: &Self) -> bool {
        match (&self.loaded.value, &other.loaded.value) {
            (Some(ours), Some(theirs)) => ours.hash == theirs.hash,
            _ => false,
        }
    }

    /// The fault of a file that has no good version to fall back on.
    pub(super) fn why_never_loaded(&self) -> Option<&str> {
        self.loaded.why_never_loaded()
    }
}

pub struct RuleFiles {
    paths: Paths,
    rules: Watch<ParsedRules>,
    programs: Watch<Programs>,
    example_machine: ExampleMachine,
}

impl RuleFiles {
    pub fn new(paths: Paths, agents: &[Box<dyn AgentRules>]) -> Self {
        let agent_files = |paths: &Paths| agents.iter().map(|agent| agent.files(paths, &Caller::default())).collect();
        let example_machine = ExampleMachine::new(agent_files);
        Self { paths, rules: Watch::default(), programs: Watch::default(), example_machine }
    }

    pub fn load(&self, file: &Path) -> Loaded<ParsedRules> {
        self.rules.file(file, |text| ParsedRules::parse(text, &shown_path(&self.paths, file)))
    }

    /// The user's own descriptions of programs.
    pub fn programs(&self) -> Loaded<Programs> {
        self.programs.folder(&self.paths.config.join("programs"), |texts| {
            let mut programs = Programs::default();
            for (file, text) in texts {
                programs.add(text, &shown_path(&self.paths, file), &self.example_machine)?;
            }
            Ok(programs)
        })
    }

    pub fn users_layers(&self) -> Vec<Layer> {
        let layer = |file: PathBuf| Layer { loaded: self.load(&file), file, trusted: true, author: Author::User };
        self.paths.rules_files().map(layer).into()
    }

    /// The user's files, their guests', and then the project's. `project` has its symlinks followed.
    pub fn layers(&self, project: &Project, trust: &dyn Trust) -> Vec<Layer> {
        let mut layers = self.users_layers();
        for file in linked_rules::files(&self.paths) {
            layers.push(Layer { loaded: self.load(&file), file, trusted: false, author: Author::Guest });
        }

        // The main checkout's rules hold in a worktree too, so that a branch without them loosens nothing.
        for checkout in project.checkouts() {
            for name in PROJECT_RULES {
                let file = checkout.join(name);
                let loaded = self.load(&file);
                let is_trusted_in_any_checkout = |rules: &ParsedRules| {
                    project.checkouts().any(|checkout| trust.trusts(&checkout.join(name), &rules.hash))
                };
                let trusted = loaded.value.as_deref().is_some_and(is_trusted_in_any_checkout);
                layers.push(Layer { file, trusted, author: Author::Project, loaded });
            }
        }
        layers
    }

    /// Looks again at the user's files, and at each project's file that had a problem when it was last read.
    pub fn problems(&self) -> Vec<String> {
        let mut files = self.rules.files_with_problems(|rules| !rules.whole.problems.is_empty());
        files.extend(self.paths.rules_files());
        files.extend(linked_rules::files(&self.paths));
        files.sort();
        files.dedup();
        let loaded_files: Vec<_> = files.iter().map(|file| self.load(file)).collect();

        let mut problems = Vec::new();
        for loaded in &loaded_files {
            problems.extend(describe_fault(loaded));
        }
        problems.extend(describe_fault(&self.programs()));
        for loaded in &loaded_files {
            if let Some(rules) = &loaded.value {
                problems.extend_from_slice(&rules.whole.problems);
            }
        }

        let users_file = self.paths.rules_file();
        if !users_file.exists()
            && let Err(misnamed) = refuse_near_misses(&users_file, &["rule"])
        {
            problems.push(misnamed.to_string());
        }
        problems
    }
}

/// The fault, with what follows from it.
fn describe_fault<T>(loaded: &Loaded<T>) -> Option<String> {
    let fault = loaded.fault.as_ref()?;
    if loaded.value.is_some() {
        Some(format!("{fault} (the last good version stays in force)"))
    } else {
        Some(format!("{fault} (nothing is approved unasked until this is mended)"))
    }
}

/// A path as the sources of rules and their errors spell it.
pub fn shown_path(paths: &Paths, file: &Path) -> PathBuf {
    paths.abbreviate(file).into()
}
