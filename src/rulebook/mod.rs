//! Keeps the rules, grants and trust on disk fresh, and puts calls to the gate with them.
//!
//! [`Rulebook`] is what the rest of cube talks to. Its state has three owners: [`RuleFiles`] for what people write,
//! [`GrantStore`] for what is in the audit database, and [`RetryApprovals`] for what is only in memory.

mod edit;
mod grants;
mod history;
mod in_force;
mod let_through;
pub mod linked_rules;
mod removal;
mod retries;
mod rule_files;
mod store;
mod surroundings;
#[cfg(test)]
mod tests;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{panic, thread};

use anyhow::{Context, Result, ensure};

use self::edit::Membership;
pub use self::grants::Grant;
pub use self::history::{Candidate, Change, Proposal, Replay};
use self::history::{History, RECENT_CALLS};
use self::in_force::InForce;
pub use self::removal::removal_preview;
use self::retries::RetryApprovals;
use self::rule_files::RuleFiles;
pub use self::rule_files::{Author, Layer};
use self::store::GrantStore;
use self::surroundings::{resolve, resolve_project};
use crate::audit::Audit;
use crate::call::{Action, Call, Caller, Responder, Scope, SessionId, Suggestion, Verdict};
use crate::config::{Config, Paths};
use crate::gate::{self, ActiveRules, AgentRules, Breadth, MatchContext, Pack, Rule, RuleSet, WorktreeScripts};
use crate::project::Project;
use crate::shell::{self, STACK_BYTES};
use crate::text::mask::{MASK, mask};

/// Stands for the file's name in errors about rules that are in no file yet.
const NEW_RULE: &str = "the new rule";

/// Whether a pack or a built-in rule is to be in force.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Switch {
    On,
    Off,
}

pub struct Rulebook {
    paths: Paths,
    agents: Vec<Box<dyn AgentRules>>,
    files: RuleFiles,
    store: GrantStore,
    retries: RetryApprovals,
}

/// A command that a file of rules gives for worktrees.
pub enum Script {
    None,
    Untrusted,
    Trusted(String),
}

impl Rulebook {
    /// Loads nothing until first use. Without an audit there are no grants, no trust and no history.
    pub fn new(paths: Paths, audit: Option<Arc<Audit>>, agents: Vec<Box<dyn AgentRules>>) -> Self {
        Self {
            files: RuleFiles::new(paths.clone(), &agents),
            store: GrantStore::new(audit),
            retries: RetryApprovals::default(),
            paths,
            agents,
        }
    }

    /// Loads now what the first call would otherwise wait for.
    pub fn warm_up(&self) {
        let call = Call::shell("git status | head", &self.paths.config);
        on_large_stack(|| self.decide(&call, &Caller::default(), &Config::default()));
    }

    /// Forgets the grants and trust read so far, because another process changed them.
    pub fn reload(&self) {
        self.store.reload();
    }

    // Judging a call.

    /// The whole decision table but the judge. It uses up what was granted for one call, so act on the verdict.
    ///
    /// This method alone runs on the caller's stack, which must be of [`STACK_BYTES`].
    pub fn decide(&self, call: &Call, caller: &Caller, config: &Config) -> Verdict {
        let in_force = self.in_force(call, caller);
        in_force.examine(call, config, |rules, context, _| {
            let mut verdict = rules.decide(context, caller);
            let is_stopped = matches!(verdict.action, Action::Ask | Action::Deny);
            if is_stopped && caller.must_ask.is_none() {
                self.spend_single_use(&mut verdict, rules, context, caller);
            }
            verdict
        })
    }

    /// The narrowest sensible pattern for each part that asks, but for those that no grant could cover.
    pub fn suggest(&self, call: &Call, caller: &Caller, config: &Config) -> Vec<Suggestion> {
        let suggestions = on_large_stack(|| self.in_force(call, caller).suggest(call, Breadth::Usual, config));
        without_secrets(suggestions)
    }

    /// The same, with a whole host or MCP server where a part has one.
    pub fn suggest_wider(&self, call: &Call, caller: &Caller, config: &Config) -> Vec<Suggestion> {
        let suggestions = on_large_stack(|| self.in_force(call, caller).suggest(call, Breadth::Wide, config));
        without_secrets(suggestions)
    }

    /// Lends `work` the rules that are in force for a caller, with no call at hand.
    pub fn with_rules<T>(
        &self,
        caller: &Caller,
        config: &Config,
        work: impl FnOnce(&ActiveRules, &MatchContext) -> T,
    ) -> T {
        let call = Call::shell("", &caller.project.worktree);
        self.in_force(&call, caller).examine(&call, config, |rules, context, _| work(rules, context))
    }

    /// Patterns for a rule about a past call, whatever its verdict was.
    pub fn patterns_for(&self, call: &Call) -> Vec<Suggestion> {
        let patterns = on_large_stack(|| {
            let in_force = self.in_force(call, &Caller::default());
            in_force.examine(call, &Config::default(), |_, context, shell_context| {
                gate::patterns_of(context, shell_context)
            })
        });
        without_secrets(patterns)
    }

    /// Whether the `confined` pack is on for a caller, and whether its agent's own sandbox is.
    pub fn confinement_wishes(&self, caller: &Caller, config: &Config) -> (bool, bool) {
        let in_force = self.in_force(&Call::shell("", &caller.project.worktree), caller);
        let rules = in_force.active_rules(config);
        (rules.has_confined_pack(), rules.own_permissions.has_sandbox())
    }

    fn in_force(&self, call: &Call, caller: &Caller) -> InForce<'_> {
        InForce::gather(call, caller, &self.paths, &self.agents, &self.files, &self.store)
    }

    // What a person allows for one call.

    /// Lets the session's next try of this blocked call run, within the hour. `call` may come from its audit row.
    pub fn let_through_once(&self, call: &Call, session_id: &SessionId) -> Result<()> {
        let_through::grant(&self.store, call, session_id)
    }

    /// A person approved this call. If it is expensive, that also covers one retry which only adds `--yes`.
    pub fn note_approved(&self, call: &Call, caller: &Caller) {
        if call.shell_command().is_none() {
            return;
        }
        let retry = on_large_stack(|| {
            let in_force = self.in_force(call, caller);
            in_force.examine(call, &Config::default(), |rules, context, _| rules.retry_of(context))
        });
        self.retries.note(retry, call, caller);
    }

    /// Turns a verdict into an approval if a person has allowed this one call ahead of time.
    fn spend_single_use(&self, verdict: &mut Verdict, rules: &ActiveRules, context: &MatchContext, caller: &Caller) {
        if let_through::spend(&self.store, context.call, &caller.session_id, context.project) {
            verdict.overrule(Action::Allow, Responder::Grant, "a person let this call through once");
            return;
        }

        let asks_about_cost = verdict.action == Action::Ask && verdict.advice_if_denied.is_some();
        if !asks_about_cost || rules.broken.is_some() {
            return;
        }
        let Some(retry) = rules.retry_of(context) else { return };
        if self.retries.spend(&retry, context.call, caller) {
            let reason = "a person has just approved this command, and it only adds a flag that confirms it";
            verdict.overrule(Action::Allow, Responder::Grant, reason);
        }
    }

    // Grants.

    pub fn grants(&self) -> Result<Vec<Grant>> {
        self.store.grants()
    }

    /// Stores nothing unless every pattern is sound.
    pub fn grant(&self, patterns: &[Suggestion], scope: Scope, caller: &Caller) -> Result<()> {
        let lacks_session = scope.is_of_one_session() && caller.session_id.is_none();
        ensure!(!lacks_session, "this call belongs to no session");
        let rules = self.rules_from(patterns, Action::Allow, caller)?;
        self.store.add_rules(rules, scope, caller)
    }

    /// Drops the grants that the session was given for its present turn.
    pub fn end_turn(&self, session_id: &SessionId) -> Result<()> {
        self.store.end_turn(session_id)
    }

    fn rules_from(&self, patterns: &[Suggestion], action: Action, caller: &Caller) -> Result<Vec<Rule>> {
        ensure!(!patterns.is_empty(), "there is no pattern");
        let has_secret = patterns.iter().any(holds_secret);
        ensure!(!has_secret, "a pattern is stored as it is, so put `*` in place of the token or password");

        let compile_all = |shell_context: &shell::Context| {
            let mut rules = Vec::new();
            for pattern in patterns {
                let rule = gate::rule_from(pattern, action, shell_context).with_context(|| pattern.label.clone())?;
                rules.push(rule);
            }
            Ok(rules)
        };
        // There is no call yet, so an empty one stands for the caller's checkout.
        let call = Call::shell("", &caller.project.worktree);
        let caller = Caller { mode: None, ..caller.clone() };
        on_large_stack(|| self.in_force(&call, &caller).with_shell_context(&call.cwd, &Config::default(), compile_all))
    }

    // A restart.

    pub fn hand_over(&self) -> serde_json::Value {
        self.agents.iter().map(|agent| (agent.kind().to_string(), agent.hand_over())).collect()
    }

    pub fn take_over(&self, handed: serde_json::Value) {
        for agent in &self.agents {
            agent.take_over(&handed[agent.kind().to_string()]);
        }
    }

    // The files of rules, and trust in a project's.

    /// The user's file, and then the project's.
    pub fn layers(&self, project: &Project) -> Vec<Layer> {
        self.files.layers(&resolve_project(project), &*self.store.snapshot())
    }

    /// The user's deny and ask rules, as a file for another host. `None` while theirs cannot be read.
    pub fn rules_for_hosts(&self) -> Option<String> {
        on_large_stack(|| linked_rules::worded(&self.files.users_layers()))
    }

    /// What is wrong with the files of rules and programs, each with its line.
    pub fn problems(&self) -> Vec<String> {
        self.files.problems()
    }

    /// The main checkout's set-up or tear-down command, or else the user's own.
    pub fn worktree_script(&self, root: &Path, pick: fn(&WorktreeScripts) -> &Option<String>) -> Script {
        for layer in self.layers(&Project { root: root.to_owned(), worktree: root.to_owned() }).iter().rev() {
            match layer.written().and_then(|set| pick(&set.worktree).clone()) {
                Some(script) if layer.trusted => return Script::Trusted(script),
                Some(_) => return Script::Untrusted,
                None => {}
            }
        }
        Script::None
    }

    /// Whether the project has rules that would loosen something once trusted.
    pub fn untrusted(&self, project: &Project) -> bool {
        self.layers(project).iter().any(Layer::awaits_trust)
    }

    /// Trusts the files of this checkout as they are now. Returns each with what it loosens.
    pub fn trust(&self, project: &Project) -> Result<Vec<(PathBuf, Vec<String>)>> {
        let checkout = resolve_project(project).worktree;
        let files = trust::files_to_trust(&checkout, &self.files, &self.agents)?;
        self.store.trust(&files)?;
        Ok(files.into_iter().map(|trusted| (trusted.file, trusted.loosenings)).collect())
    }

    /// Returns the files that were trusted.
    pub fn untrust(&self, project: &Project) -> Result<Vec<PathBuf>> {
        let files = trust::trustable_files(&resolve_project(project), &self.agents);
        self.store.untrust(files)
    }

    // Editing the user's file.

    /// A `rules:` document with a rule for each pattern, for `replay` and `append_rule`.
    pub fn rule_yaml(&self, patterns: &[Suggestion], action: Action) -> Result<String> {
        self.project_rule_yaml(patterns, action, None)
    }

    /// As [`rule_yaml`](Self::rule_yaml), with rules that hold only in the project with this root.
    pub fn project_rule_yaml(&self, patterns: &[Suggestion], action: Action, root: Option<&Path>) -> Result<String> {
        let folder = root.unwrap_or(&self.paths.config).to_owned();
        let project = Project { root: folder.clone(), worktree: folder };
        let caller = Caller { project, ..Caller::default() };
        let rules = self.rules_from(patterns, action, &caller)?;

        let mut specs = Vec::new();
        for rule in rules {
            match root {
                Some(root) => specs.push(rule.spec.only_in(&resolve(root))),
                None => specs.push(rule.spec),
            }
        }
        edit::rules_document(specs)
    }

    /// Adds the rules of a `rules:` document to the user's file. Nothing is added if it already has them all.
    pub fn append_rule(&self, yaml: &str) -> Result<()> {
        edit::append_rules(&self.paths, yaml)
    }

    /// Switches on a pack by its name.
    pub fn enable_pack(&self, name: &str) -> Result<()> {
        let pack = Pack::named(name)?;
        edit::change_packs(&self.paths, pack.name, Membership::Listed)
    }

    pub fn disable_pack(&self, name: &str) -> Result<()> {
        let pack = Pack::named(name)?;
        edit::change_packs(&self.paths, pack.name, Membership::Unlisted)
    }

    pub fn switch_built_in(&self, name: &str, position: Switch) -> Result<()> {
        let name = RuleSet::built_in_name(name)?;
        let among_disabled = match position {
            Switch::On => Membership::Unlisted,
            Switch::Off => Membership::Listed,
        };
        edit::change_disabled(&self.paths, name, among_disabled)
    }

    // Judging past calls again.

    /// How many of the recent questions in the scope these patterns would have spared.
    pub fn covered_in_history(
        &self,
        patterns: &[Suggestion],
        scope: Scope,
        caller: &Caller,
        config: &Config,
    ) -> Result<usize> {
        let grants = self.rules_from(patterns, Action::Allow, caller)?;
        History::of(self).questions_spared_by(&grants, scope, caller, config)
    }

    /// Judges the recent history again with the rules of a `rules:` document added to the user's.
    pub fn replay(&self, candidate: &str, config: &Config) -> Result<Replay> {
        let layer = Layer::on_trial(candidate, Path::new(NEW_RULE))?;
        History::of(self).replay(&layer, Candidate::JoinsUsersRules, RECENT_CALLS, config)
    }

    /// Judges up to `limit` past calls with a file of rules added to the user's, or in place of it.
    pub fn replay_file(
        &self,
        text: &str,
        file: &Path,
        candidate: Candidate,
        limit: usize,
        config: &Config,
    ) -> Result<Replay> {
        let layer = Layer::on_trial(text, file)?;
        History::of(self).replay(&layer, candidate, limit, config)
    }

    /// Patterns that still ask though a person approved them `at_least` times among `limit` calls. Commonest first.
    pub fn proposals(&self, at_least: usize, limit: usize, config: &Config) -> Result<Vec<Proposal>> {
        History::of(self).proposals(at_least, limit, config)
    }
}

/// Runs work that analyses commands, which can nest deeper than an ordinary stack allows.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        let spawned = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let worker = spawned.expect("a thread can be started");
        worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

/// Grants and rules are stored as they are, so a pattern with a token in it is never offered.
fn without_secrets(mut suggestions: Vec<Suggestion>) -> Vec<Suggestion> {
    suggestions.retain(|suggestion| !holds_secret(suggestion) && !suggestion.pattern.contains(MASK));
    suggestions
}

fn holds_secret(suggestion: &Suggestion) -> bool {
    mask(&suggestion.pattern) != suggestion.pattern
}
