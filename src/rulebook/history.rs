//! Judges past calls again, to show what a rule or a grant would have done, and to propose rules.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::in_force::InForce;
use super::{Author, Layer, Rulebook, on_large_stack, without_secrets};
use crate::audit::{Filter, Row};
use crate::call::{Action, Caller, Decision, RequestId, Scope, Suggestion};
use crate::config::Config;
use crate::gate::{Breadth, Rule};
use crate::project::Project;
use crate::text::count;

/// As far back as a count can look while a person waits for it.
pub const RECENT_CALLS: usize = 2000;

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
        let mut calls_by_change: BTreeMap<(Action, Action), usize> = BTreeMap::new();
        let mut overturned = 0;
        for change in &self.changes {
            *calls_by_change.entry((change.before, change.after)).or_default() += 1;
            if change.after == Action::Allow && change.decision == Some(Decision::Denied) {
                overturned += 1;
            }
        }

        let mut details = Vec::new();
        for ((from, to), calls) in calls_by_change {
            details.push(format!("{calls} from {from} to {to}"));
        }
        if overturned > 0 {
            details.push(format!("{overturned} that had been denied would now run"));
        }
        let total = format!("{} of {} would change", self.changes.len(), count(self.calls, "past call"));
        if details.is_empty() { total } else { format!("{total}: {}", details.join(", ")) }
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

/// How people have answered the calls that one pattern would cover.
#[derive(Default)]
struct Tally {
    approvals: usize,
    was_refused: bool,
    projects: BTreeSet<PathBuf>,
}

impl Tally {
    fn add(&mut self, decision: Decision, project: PathBuf) {
        if decision == Decision::Approved {
            self.approvals += 1;
        }
        if decision == Decision::Denied {
            self.was_refused = true;
        }
        self.projects.insert(project);
    }

    fn into_proposal(mut self, pattern: Suggestion) -> Proposal {
        let project = if self.projects.len() == 1 { self.projects.pop_first() } else { None };
        Proposal { pattern, approvals: self.approvals, project }
    }
}

/// How the rules on trial stand to the user's own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Candidate {
    JoinsUsersRules,
    ReplacesUsersRules,
}

/// The calls in the audit, as the rules of today see them.
pub struct History<'a> {
    rulebook: &'a Rulebook,
}

impl<'a> History<'a> {
    pub fn of(rulebook: &'a Rulebook) -> Self {
        Self { rulebook }
    }

    /// How many of the recent questions in the scope these grants would have spared.
    pub fn questions_spared_by(
        &self,
        grants: &[Rule],
        scope: Scope,
        caller: &Caller,
        config: &Config,
    ) -> Result<usize> {
        let project = (scope != Scope::Always).then(|| caller.project.root.clone());
        let filter = Filter { project, ..Filter::default() };
        let mut spared = 0;
        self.walk(&filter, RECENT_CALLS, |row, past_caller, in_force| {
            let is_in_scope = !scope.is_of_one_session() || row.session_id == caller.session_id;
            let is_settled_question = row.action == Action::Ask && row.outcome.is_some();
            if !is_in_scope || !is_settled_question {
                return;
            }
            in_force.trial_grants = grants.to_vec();
            if is_allowed_with_trial_grants(in_force, &row, past_caller, config) {
                spared += 1;
            }
        })?;
        Ok(spared)
    }

    /// Judges up to `limit` past calls without the rules of `layer`, and with them.
    pub fn replay(&self, layer: &Layer, candidate: Candidate, limit: usize, config: &Config) -> Result<Replay> {
        // A paused gate would pass every call under any rules.
        let mut config = config.clone();
        config.permissions.enabled = true;

        let mut replay = Replay::default();
        self.walk(&Filter::default(), limit, |row, past_caller, in_force| {
            let is_already_in_force = in_force.layers.iter().any(|known| known.trusted && known.has_same_text(layer));
            let mut trial = in_force.clone();
            // Rules that are already in force can only be compared with what was decided at the time.
            let mut before = row.action;
            if !is_already_in_force {
                before = in_force.verdict(&row.call, past_caller, &config).action;
                if candidate == Candidate::ReplacesUsersRules {
                    trial.layers.retain(|known| known.author != Author::User);
                }
                trial.layers.insert(0, layer.clone());
            }
            let verdict = trial.verdict(&row.call, past_caller, &config);

            replay.calls += 1;
            if verdict.action != before {
                replay.changes.push(Change {
                    id: row.id,
                    summary: row.call.summary(),
                    tool: row.call.tool,
                    decision: row.outcome.map(|outcome| outcome.decision),
                    before,
                    after: verdict.action,
                    rule: verdict.rule,
                });
            }
        })?;
        Ok(replay)
    }

    pub fn proposals(&self, at_least: usize, limit: usize, config: &Config) -> Result<Vec<Proposal>> {
        let mut tallies: BTreeMap<_, Tally> = BTreeMap::new();
        self.walk(&Filter::default(), limit, |row, _, in_force| {
            let Some(outcome) = &row.outcome else { return };
            if !outcome.responder.is_person() {
                return;
            }
            let patterns = in_force.suggest(&row.call, Breadth::Usual, config);
            for Suggestion { label, tool, pattern } in without_secrets(patterns) {
                let tally = tallies.entry((label, tool, pattern)).or_default();
                tally.add(outcome.decision, row.project.clone());
            }
        })?;

        let mut proposals = Vec::new();
        for ((label, tool, pattern), tally) in tallies {
            if tally.approvals >= at_least && !tally.was_refused {
                proposals.push(tally.into_proposal(Suggestion { label, tool, pattern }));
            }
        }
        proposals.sort_by_key(|proposal| Reverse(proposal.approvals));
        Ok(proposals)
    }

    /// Visits past calls, newest first, each with its caller and with what would be in force for it today.
    fn walk(
        &self,
        filter: &Filter,
        limit: usize,
        mut visit: impl FnMut(Row, &Caller, &mut InForce) + Send,
    ) -> Result<()> {
        on_large_stack(|| {
            let mut gathered: HashMap<_, (Caller, InForce)> = HashMap::new();
            self.rulebook.store.audit()?.stream(filter, limit, |row| {
                let key = (row.project.clone(), row.call.cwd.clone(), row.mode);
                let (caller, in_force) = gathered.entry(key).or_insert_with(|| {
                    let caller = caller_of(&row);
                    let in_force = self.rulebook.in_force(&row.call, &caller);
                    (caller, in_force)
                });
                visit(row, caller, in_force);
                Ok(())
            })
        })
    }
}

/// The caller has no session id, because a session's own grants say nothing of how the future will go.
fn caller_of(row: &Row) -> Caller {
    let mut project = Project::of(&row.call.cwd);
    if project.root != row.project {
        project = Project { root: row.project.clone(), worktree: row.project.clone() };
    }
    Caller { project, mode: row.mode, ..Caller::default() }
}

/// Whether a grant on trial covers some part of the call, and every part is then allowed.
fn is_allowed_with_trial_grants(in_force: &InForce, row: &Row, caller: &Caller, config: &Config) -> bool {
    in_force.examine(&row.call, config, |rules, context, _| {
        let is_covered = |part| in_force.trial_grants.iter().any(|grant| grant.covers(part, context));
        if !context.parts.iter().any(is_covered) {
            return false;
        }
        let verdict = rules.decide(context, caller);
        verdict.parts.iter().all(|part| part.action == Action::Allow)
    })
}
