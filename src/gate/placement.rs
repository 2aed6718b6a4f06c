//! Decides on which side of the walls a shell call runs, and which rules count on that side.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{iter, slice};

use super::context::changed_files;
use super::obstacles::{Obstacles, named_paths, read_paths, scratch_folder_of};
use super::{ActiveRules, MatchContext, Rule, openings};
use crate::call::{Access, Class, Confinement, Endpoint, Openings, Operation, SessionId, Side, Walls};
use crate::shell::{Finding, Guard, Part};

const ASKS_TO_LEAVE: &str = "asks to leave the walls";

/// What the walls mean for one call.
#[derive(Default)]
pub struct Placement {
    /// `None` if walls cannot be put up for this call at all.
    access: Option<Access>,
    /// The `confined` pack is on, and works in this session.
    pub pack_applies: bool,
    openings: Openings,
    /// For each part, why it would fail inside.
    obstacles: Vec<Option<String>>,
    /// The call asks in so many words to run unconfined.
    pub asks_to_leave: bool,
    /// The user has allowed, by name, a part that needs the outside.
    pub has_allowed_exit: bool,
}

impl Placement {
    pub fn of(rules: &ActiveRules, context: &MatchContext) -> Self {
        let Operation::Shell { leaves_sandbox, .. } = context.call.operation() else { return Self::default() };
        let pack_applies = rules.has_confined_pack() && rules.confinable.includes(Access::Work);
        let access = access_for(context.parts, pack_applies);
        if !rules.confinable.includes(access) || !rules.settings.enabled {
            return Self::default();
        }

        let openings = openings_for(rules, context);
        let is_open_host = |host: &Endpoint| {
            let mut allowing = rules.allowing_rules().chain(rules.grants.iter().copied());
            let is_opened = openings.hosts.iter().any(|pattern| host.matches(pattern));
            is_opened || allowing.any(|rule| !rule.confines() && rule.names_host(host, context))
        };
        let finder = Obstacles { context, access, openings: &openings, is_open_host: &is_open_host };
        let obstacle_of = |part| guarded_subject(part, rules, &openings, context).or_else(|| finder.of(part));
        let obstacles: Vec<_> = context.parts.iter().map(obstacle_of).collect();

        // Any command can be given a path. A wide permission for `make` must not open the walls for `make OUT=~/notes`.
        let has_projects_code = context.parts.iter().any(runs_projects_code);
        let is_allowed_exit = |part: &Part| {
            let needs_outside = with_wrapped(slice::from_ref(part)).any(reaches_beyond_files);
            let counts_if_wide = needs_outside || !has_projects_code;
            rules.is_allowed_exactly(part, context) || (counts_if_wide && rules.is_allowed_by_name(part, context))
        };
        let mut exits = context.parts.iter().zip(&obstacles).filter(|(_, obstacle)| obstacle.is_some());
        let has_allowed_exit = exits.any(|(part, _)| is_allowed_exit(part));
        Self {
            access: Some(access),
            pack_applies,
            openings,
            obstacles,
            asks_to_leave: leaves_sandbox,
            has_allowed_exit,
        }
    }

    /// Why the call would fail inside, in words that follow "it".
    pub fn obstacle(&self) -> Option<&str> {
        let asked = self.asks_to_leave.then_some(ASKS_TO_LEAVE);
        self.obstacles.iter().flatten().next().map(String::as_str).or(asked)
    }

    pub fn can_confine(&self) -> bool {
        self.access.is_some() && self.obstacle().is_none()
    }

    /// Whether the pack is on and the call is to run without walls all the same.
    pub fn runs_outside_despite_pack(&self) -> bool {
        self.pack_applies && !self.can_confine()
    }

    /// Whether only a grant for the exact command would let the call through, since it is its paths that lead outside.
    pub fn needs_exact_grant(&self, context: &MatchContext) -> bool {
        let is_for_paths = !self.asks_to_leave && !with_wrapped(context.parts).any(reaches_beyond_files);
        self.runs_outside_despite_pack() && is_for_paths && context.parts.iter().any(runs_projects_code)
    }

    /// Whether a pack, a grant or its being a read may still let this part through.
    ///
    /// The project's code must not get out of the walls by standing on one line with `ps`.
    pub fn may_run_unasked(&self, part: &Part, allowed_by: AllowedBy) -> bool {
        if !self.runs_outside_despite_pack() || !runs_projects_code(part) {
            return true;
        }
        match allowed_by {
            AllowedBy::Pack => false,
            AllowedBy::BeingARead => part.needs.outside.is_some() || self.has_allowed_exit,
            // Such a grant names the command as `unsandboxed`.
            AllowedBy::Grant => self.has_allowed_exit || self.asks_to_leave,
        }
    }

    /// The side on which the call runs unless a person says otherwise. `deciding_rules` are those that allowed its parts.
    pub fn side(&self, rules: &ActiveRules, deciding_rules: &[&Rule], context: &MatchContext) -> Side {
        let rests_on_walls = deciding_rules.iter().any(|rule| rule.confines());
        let is_wanted = self.pack_applies || self.access == Some(Access::Read);
        let is_users_choice = || {
            let is_allowed = |part: &Part| rules.is_allowed_by_own_rule(part, context);
            context.parts.iter().any(is_allowed) && context.parts.iter().all(|part| part.harmless || is_allowed(part))
        };
        let is_inside = self.can_confine() && (rests_on_walls || (is_wanted && !is_users_choice()));
        if is_inside { Side::Inside } else { Side::Outside }
    }

    pub fn into_confinement(
        self,
        side: Side,
        rules: &ActiveRules,
        session_id: &SessionId,
        context: &MatchContext,
    ) -> Option<Confinement> {
        let access = self.access?;
        let obstacle = self.obstacle().map(str::to_owned);
        let parts: Vec<&Part> = with_wrapped(context.parts).collect();
        let is_outside = |path: &&PathBuf| !path.starts_with(&context.project.worktree);
        let read: BTreeSet<_> = parts.iter().flat_map(|part| opened_paths(part)).filter(is_outside).cloned().collect();
        let named: BTreeSet<_> = parts.iter().flat_map(|part| every_path(part)).filter(is_outside).cloned().collect();
        let programs = parts.iter().filter_map(|part| part.words.first()).filter(|word| word.resolved);
        let programs: BTreeSet<_> = programs.map(|word| word.text.clone()).collect();
        let walls = Walls {
            session_id: session_id.clone(),
            project: context.project.clone(),
            access,
            programs: programs.into_iter().collect(),
            read: read.into_iter().collect(),
            named: named.into_iter().collect(),
            unkept: Vec::new(),
            openings: self.openings,
        };
        Some(Confinement { side, obstacle, always_needs_ticket: rules.confines_without_ticket(), walls })
    }
}

/// What would let a part through, short of a rule that the user wrote.
#[derive(Clone, Copy)]
pub enum AllowedBy {
    BeingARead,
    Pack,
    Grant,
}

fn runs_projects_code(part: &Part) -> bool {
    part.class == Class::Exec || part.needs.is_toolchain || part.needs.writes_git
}

fn reaches_beyond_files(part: &Part) -> bool {
    part.needs.outside.is_some() || part.needs.hosts.iter().any(|host| !host.is_this_machine())
}

fn with_wrapped(parts: &[Part]) -> impl Iterator<Item = &Part> {
    parts.iter().flat_map(|part| iter::once(part).chain(&part.wrapped))
}

/// A program such as git reads the folder that it runs in without naming it.
fn opened_paths(part: &Part) -> impl Iterator<Item = &PathBuf> {
    read_paths(part).chain(&part.folder)
}

fn every_path(part: &Part) -> impl Iterator<Item = &PathBuf> {
    named_paths(part).chain(changed_files(part)).chain(&part.folder)
}

fn access_for(parts: &[Part], has_pack: bool) -> Access {
    let may_write = |part: &Part| part.class != Class::Read || part.unlisted_changes || !part.writes.is_empty();
    // With the pack on, the project's files are confined code's, and a toolchain obeys them.
    let is_plain_read = |part: &Part| part.harmless_but_for_findings && !(has_pack && part.needs.is_toolchain);
    if parts.iter().all(is_plain_read) {
        Access::Read
    } else if with_wrapped(parts).any(|part| part.needs.writes_git) {
        Access::WorkWithGit
    } else if parts.iter().any(may_write) {
        Access::Work
    } else {
        Access::Inspect
    }
}

/// The openings of the user's rules and grants, and the agent's own folder for temporary files if the call names it.
pub fn openings_for(rules: &ActiveRules, context: &MatchContext) -> Openings {
    let mut found = Openings::default();
    for rule in rules.allowing_rules().chain(rules.grants.iter().copied()) {
        if rule.opens_walls_for(context) {
            openings::add(&mut found, &rule.spec, context);
        }
    }
    let paths = with_wrapped(context.parts).flat_map(every_path);
    let outside = paths.filter(|path| !path.starts_with(&context.project.worktree));
    let scratch_folders: BTreeSet<_> = outside.filter_map(|path| scratch_folder_of(path, context)).collect();
    found.writes.extend(scratch_folders.into_iter().map(Path::to_owned));
    found
}

/// The walls protect what the guards do, so a call that is approved in spite of a guard needs the outside.
fn guarded_subject(part: &Part, rules: &ActiveRules, openings: &Openings, context: &MatchContext) -> Option<String> {
    let is_open_secret = |subject: &str| {
        let is_opened = openings.reads.iter().any(|path| Path::new(subject).starts_with(path));
        is_opened || openings.env.iter().any(|name| name == subject) || rules.excepts_secret(subject, context)
    };
    let is_in_the_way = |finding: &&Finding| finding.guard != Guard::Secrets || !is_open_secret(&finding.subject);
    let finding = part.findings.iter().find(is_in_the_way)?;
    Some(if finding.guard == Guard::Secrets { "needs a secret" } else { "changes what the walls protect" }.into())
}
