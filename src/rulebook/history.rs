//! Judges past calls again, to show what a rule or a grant would have done, and to propose rules.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::in_force::{InForce, Layer, RulesFile};
use super::{Rulebook, on_large_stack, without_secrets};
use crate::audit::{Filter, Row};
use crate::call::{Action, Caller, Decision, RequestId, Scope, Suggestion, Verdict};
use crate::config::Config;
use crate::config::watch::Loaded;
use crate::gate;
use crate::project::Project;
use crate::text::count;

/// As far back as a count can look while a person waits for it.
const RECENT_CALLS: usize = 2000;

/// How the past would have gone under other rules.
#[derive(Debug, Clone, Default)]
pub struct Replay {
    /// How many past calls were judged again.
    pub calls: usize,
    /// Newest first.
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Change {
    pub id: RequestId,
    pub tool: String,
    #[serde(rename = "command")]
    pub summary: String,
    /// What became of the call at the time.
    pub decision: Option<Decision>,
    pub before: Action,
    pub after: Action,
    pub rule: Option<String>,
}

impl Replay {
    /// "3 of 120 past calls would change: 3 from ask to allow".
    pub fn summary(&self) -> String {
        let mut kinds: BTreeMap<_, usize> = BTreeMap::new();
        self.changes.iter().for_each(|change| *kinds.entry((change.before, change.after)).or_default() += 1);
        let mut kinds: Vec<_> =
            kinds.iter().map(|((from, to), calls)| format!("{calls} from {from} to {to}")).collect();
        let is_overturned = |it: &&Change| it.after == Action::Allow && it.decision == Some(Decision::Denied);
        match self.changes.iter().filter(is_overturned).count() {
            0 => {}
            overturned => kinds.push(format!("{overturned} that had been denied would now run")),
        }
        let total = format!("{} of {} would change", self.changes.len(), count(self.calls, "past call"));
        if kinds.is_empty() { total } else { format!("{total}: {}", kinds.join(", ")) }
    }
}

/// A pattern that a person keeps approving, and has never refused.
#[derive(Debug, Clone)]
pub struct Proposal {
    pub pattern: Suggestion,
    pub approvals: usize,
    /// The project, if every approval was in the same one.
    pub project: Option<PathBuf>,
}

impl Rulebook {
    /// How many of the recent questions in the scope these patterns would have spared.
    pub fn covered_in_history(
        &self,
        patterns: &[Suggestion],
        scope: Scope,
        caller: &Caller,
        config: &Config,
    ) -> Result<usize> {
        let grants = self.rules_from(patterns, Action::Allow, caller)?;
        let project = (scope != Scope::Always).then(|| caller.project.root.clone());
        let mut covered = 0;
        self.walk_history(&Filter { project, ..Filter::default() }, RECENT_CALLS, |row, past, in_force| {
            let is_in_scope = scope != Scope::Session || row.session_id == caller.session_id;
            if is_in_scope && row.action == Action::Ask && row.outcome.is_some() {
                in_force.trial_grants.clone_from(&grants);
                covered += usize::from(in_force.examine(&row.call, config, |law, scene, _| {
                    let is_ours = |part| grants.iter().any(|grant| grant.covers(part, scene));
                    scene.parts.iter().any(is_ours)
                        && law.decide(scene, past).parts.iter().all(|it| it.action == Action::Allow)
                }));
            }
        })?;
        Ok(covered)
    }

    /// Judges the recent history again with the rules of a `rules:` document added to the user's.
    pub fn replay(&self, candidate: &str, config: &Config) -> Result<Replay> {
        self.replay_file(candidate, Path::new("the new rule"), false, RECENT_CALLS, config)
    }

    /// Judges up to `limit` past calls with a file of rules added to the user's, or in place of it.
    pub fn replay_file(
        &self,
        text: &str,
        file: &Path,
        replaces: bool,
        limit: usize,
        config: &Config,
    ) -> Result<Replay> {
        let candidate = Arc::new(RulesFile::parse(text, file)?);
        let loaded = Loaded { value: Some(candidate.clone()), fault: None };
        let layer = Layer { file: file.to_owned(), trusted: true, is_users: true, loaded };
        let mut config = config.clone();
        config.permissions.enabled = true;
        let judge = |in_force: &InForce, row: &Row, past: &Caller| -> Verdict {
            in_force.examine(&row.call, &config, |law, scene, _| law.decide(scene, past))
        };
        let mut replay = Replay::default();
        self.walk_history(&Filter::default(), limit, |row, past, in_force| {
            let is_in_force =
                |it: &Layer| it.trusted && it.loaded.value.as_ref().is_some_and(|it| it.hash == candidate.hash);
            let mut trial = in_force.clone();
            // Rules that are already in force can only be compared with what was decided at the time.
            let before = if in_force.layers.iter().any(is_in_force) {
                row.action
            } else {
                trial.layers.retain(|known| !(replaces && known.is_users));
                trial.layers.insert(0, layer.clone());
                judge(in_force, &row, past).action
            };
            let Verdict { action: after, rule, .. } = judge(&trial, &row, past);
            replay.calls += 1;
            if after != before {
                let (summary, decision) = (row.call.summary(), row.outcome.map(|outcome| outcome.decision));
                replay.changes.push(Change { id: row.id, tool: row.call.tool, summary, decision, before, after, rule });
            }
        })?;
        Ok(replay)
    }

    /// Patterns that still ask though a person approved them `at_least` times among `limit` calls. Commonest first.
    pub fn proposals(&self, at_least: usize, limit: usize, config: &Config) -> Result<Vec<Proposal>> {
        #[derive(Default)]
        struct Tally {
            approvals: usize,
            refused: bool,
            projects: BTreeSet<PathBuf>,
        }
        let mut tallies: BTreeMap<_, Tally> = BTreeMap::new();
        self.walk_history(&Filter::default(), limit, |row, _, in_force| {
            let Some(outcome) = row.outcome.as_ref().filter(|outcome| outcome.responder.is_person()) else { return };
            let patterns = in_force.examine(&row.call, config, |law, scene, context| {
                gate::suggestions_for(&law.open_parts(scene), scene, context)
            });
            for Suggestion { label, tool, pattern } in without_secrets(patterns) {
                let tally = tallies.entry((label, tool, pattern)).or_default();
                tally.approvals += usize::from(outcome.decision == Decision::Approved);
                tally.refused |= outcome.decision == Decision::Denied;
                tally.projects.insert(row.project.clone());
            }
        })?;
        let kept = tallies.into_iter().filter(|(_, tally)| tally.approvals >= at_least && !tally.refused);
        let mut proposals: Vec<_> = kept
            .map(|((label, tool, pattern), mut tally)| Proposal {
                pattern: Suggestion { label, tool, pattern },
                approvals: tally.approvals,
                project: tally.projects.pop_first().filter(|_| tally.projects.is_empty()),
            })
            .collect();
        proposals.sort_by_key(|proposal| std::cmp::Reverse(proposal.approvals));
        Ok(proposals)
    }

    /// Visits past calls, newest first, each with its caller and with what would be in force for it today.
    fn walk_history(
        &self,
        filter: &Filter,
        limit: usize,
        mut visit: impl FnMut(Row, &Caller, &mut InForce) + Send,
    ) -> Result<()> {
        on_large_stack(|| {
            let mut places: HashMap<_, (Caller, InForce)> = HashMap::new();
            self.audit()?.stream(filter, limit, |row| {
                let key = (row.project.clone(), row.call.cwd.clone(), row.mode);
                let (caller, in_force) = places.entry(key).or_insert_with(|| {
                    let root = row.project.clone();
                    let project = Some(Project::of(&row.call.cwd)).filter(|found| found.root == root);
                    let project = project.unwrap_or(Project { worktree: root.clone(), root });
                    // With no session key: a session's own grants say nothing of how the future will go.
                    let caller = Caller { project, mode: row.mode, ..Caller::default() };
                    (caller.clone(), self.in_force(&row.call, &caller))
                });
                visit(row, caller, in_force);
                Ok(())
            })
        })
    }
}
