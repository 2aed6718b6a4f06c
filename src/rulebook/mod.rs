//! Keeps the rules, grants and trust on disk fresh, and puts calls to the gate with them.

mod edit;
mod files;
mod grants;
mod history;
mod in_force;
mod removal;
mod single_use;
#[cfg(test)]
mod tests;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use parking_lot::Mutex;

pub use self::grants::Grant;
use self::grants::Stored;
pub use self::history::{Change, Proposal, Replay};
pub use self::in_force::Layer;
use self::in_force::RulesFile;
pub use self::removal::removal_preview;
use self::single_use::Approval;
use crate::audit::Audit;
use crate::call::{Action, Call, Caller, Suggestion, Verdict};
use crate::config::watch::Watch;
use crate::config::{Config, Paths, refuse_near_misses};
use crate::gate::{self, AgentRules};
use crate::project::Project;
use crate::shell::{Programs, STACK_BYTES};
use crate::text::mask::mask;

pub struct Rulebook {
    paths: Paths,
    audit: Option<Arc<Audit>>,
    rules: Watch<RulesFile>,
    programs: Watch<Programs>,
    agents: Vec<Box<dyn AgentRules>>,
    /// With when it was read. `None` until it is next needed.
    stored: Mutex<Option<(Instant, Arc<Stored>)>>,
    approvals: Mutex<Vec<Approval>>,
}

impl Rulebook {
    /// Loads nothing until first use. Without an audit there are no grants, no trust and no history.
    pub fn new(paths: Paths, audit: Option<Arc<Audit>>, agents: Vec<Box<dyn AgentRules>>) -> Self {
        Self {
            paths,
            audit,
            rules: Watch::default(),
            programs: Watch::default(),
            agents,
            stored: Mutex::default(),
            approvals: Mutex::default(),
        }
    }

    /// The whole decision table but the judge. It uses up what was granted for one call, so act on the verdict.
    ///
    /// This method alone runs on the caller's stack, which must be of [`STACK_BYTES`].
    pub fn decide(&self, call: &Call, caller: &Caller, config: &Config) -> Verdict {
        let in_force = self.in_force(call, caller);
        in_force.examine(call, config, |law, scene, _| {
            let mut verdict = law.decide(scene, caller);
            if matches!(verdict.action, Action::Ask | Action::Deny) && caller.must_ask.is_none() {
                self.spend_single_use(&mut verdict, law, scene, caller);
            }
            verdict
        })
    }

    /// The narrowest sensible pattern for each part that asks, but for those that no grant could cover.
    pub fn suggest(&self, call: &Call, caller: &Caller, config: &Config) -> Vec<Suggestion> {
        without_secrets(on_large_stack(|| {
            self.in_force(call, caller).examine(call, config, |law, scene, context| {
                gate::suggestions_for(&law.open_parts(scene), scene, context)
            })
        }))
    }

    /// Patterns for a rule about a past call, whatever its verdict was.
    pub fn patterns_for(&self, call: &Call) -> Vec<Suggestion> {
        without_secrets(on_large_stack(|| {
            let in_force = self.in_force(call, &Caller::default());
            in_force.examine(call, &Config::default(), |_, scene, context| gate::patterns_of(scene, context))
        }))
    }

    /// Forgets the grants and trust read so far, because another process changed them.
    pub fn reload(&self) {
        *self.stored.lock() = None;
    }

    /// Loads now what the first call would otherwise wait for.
    pub fn warm_up(&self) {
        let call = Call::shell("git status | head", &self.paths.config);
        on_large_stack(|| self.decide(&call, &Caller::default(), &Config::default()));
    }

    /// What is wrong with the files of rules and programs, each with its line.
    pub fn problems(&self) -> Vec<String> {
        let mut files = self.rules.troubled(|rules| !rules.whole.slips.is_empty());
        files.extend(self.paths.rules_files());
        files.sort();
        files.dedup();
        let files: Vec<_> = files.iter().map(|file| self.rules_file(file)).collect();
        let slips = files.iter().filter_map(|it| it.value.as_ref()).flat_map(|rules| rules.whole.slips.clone());
        let rules = files.iter().map(|it| (it.fault.clone(), it.value.is_some()));
        let programs = self.user_programs();
        let describe = |(fault, was_good): (Option<String>, bool)| match was_good {
            true => Some(format!("{} (the last good version stays in force)", fault?)),
            false => Some(format!("{} (nothing is approved unasked until this is mended)", fault?)),
        };
        let own = self.paths.rules_file();
        let misnamed = if own.exists() { None } else { refuse_near_misses(&own, &["rule"]).err() };
        let faults = rules.chain([(programs.fault, programs.value.is_some())]).filter_map(describe);
        faults.chain(slips).chain(misnamed.map(|error| error.to_string())).collect()
    }

    fn audit(&self) -> Result<&Audit> {
        self.audit.as_deref().context("there is no audit database to keep this in")
    }

    /// A path as the sources of rules and their errors spell it.
    fn shown(&self, file: &Path) -> PathBuf {
        self.paths.abbreviate(file).into()
    }
}

/// Runs work that analyses commands, which can nest deeper than an ordinary stack allows.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread.expect("a thread can be started").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Grants and rules are stored as they are, so a pattern with a token in it is never offered.
fn without_secrets(mut suggestions: Vec<Suggestion>) -> Vec<Suggestion> {
    suggestions.retain(|it| mask(&it.pattern) == it.pattern && !it.pattern.contains(crate::text::mask::MASK));
    suggestions
}

/// The project with its symlinks followed.
fn real_project(project: &Project) -> Project {
    let root = files::resolve(&project.root);
    let worktree = if project.worktree == project.root { root.clone() } else { files::resolve(&project.worktree) };
    Project { root, worktree }
}
