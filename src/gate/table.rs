//! The decision table: from an analysed call and the rules in force to a verdict.
//!
//! `docs/rules.md` shows the table. Each part of the call first gets a ruling of its own, and the strictest one
//! speaks for the call. The caller's mode and the settings may then overrule that.

use std::iter;
use std::path::Path;

use super::context::changed_files;
use super::pattern::Fit;
use super::placement::{AllowedBy, Placement, openings_for};
use super::{Breadth, CONFINED_PACK, MatchContext, OwnPermissions, PACKS, Retry, Rule, RuleSet, built_in, cost};
use crate::call::{
    Action, AgentKind, Caller, Class, Confinable, Openings, Operation, PartVerdict, PermissionMode, Responder, Verdict,
};
use crate::config::Permissions;
use crate::shell::{Guard, Part, PartKind};
use crate::text::{Named, clip};

/// The most of a path, a command or an estimate that a reason quotes.
const MAX_QUOTED_COLUMNS: usize = 200;

/// All that is in force for one caller.
pub struct ActiveRules<'a> {
    /// The user's rules, then the project's.
    pub sets: Vec<&'a RuleSet>,
    pub grants: Vec<&'a Rule>,
    /// Why some rules never loaded.
    pub broken: Option<&'a str>,
    pub settings: &'a Permissions,
    pub own_permissions: &'a dyn OwnPermissions,
    pub confinable: &'a Confinable,
    /// For a connection: patterns of the hosts that its command may reach already.
    pub open_hosts: &'a [String],
}

/// What the rules and grants make of one part, from mildest to strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Harmless,
    AllowedByRule,
    Granted,
    /// Nothing objects to the part, and nothing allows it.
    Open,
    NeedsPerson,
    Denied,
}

/// The standing of one part, with its cause.
struct Ruling<'a> {
    standing: Standing,
    reason: String,
    rule: Option<&'a Rule>,
}

/// An ask or deny rule that applies to a part.
struct Objection<'a> {
    part_index: usize,
    ruling: Ruling<'a>,
}

/// Only a built-in rule can have exceptions.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RuleOrigin {
    Chosen,
    BuiltIn,
}

impl<'a> ActiveRules<'a> {
    pub fn decide(&self, context: &MatchContext, caller: &Caller) -> Verdict {
        let parts = context.parts;
        let objections = self.objections(context);
        let is_expensive = objections.iter().any(Objection::is_about_cost);
        let placement = Placement::of(self, context);
        let rulings = self.rulings(objections, &placement, context);
        let deciding = deciding_ruling(&rulings, parts);
        let class = parts.iter().map(|part| part.class).max().unwrap_or(Class::Read);

        let mut verdict = Verdict {
            action: deciding.standing.action(),
            class,
            confidence: confidence(parts, class),
            reason: deciding.reason.clone(),
            rule: deciding.rule_name(),
            responder: deciding.standing.responder(),
            needs_person: deciding.standing == Standing::NeedsPerson,
            advice_if_denied: is_expensive.then(|| cost::ADVICE.to_owned()),
            stays_with_agent: false,
            parts: parts.iter().zip(&rulings).map(|(part, ruling)| ruling.shown_for(part)).collect(),
            effects: parts.iter().map(Part::effects).collect(),
            confinement: None,
        };
        self.apply_mode_and_settings(&mut verdict, deciding.standing, &rulings, context, caller);
        self.hold_at_walls(&mut verdict, &placement, &rulings, context);

        let deciding_rules: Vec<_> = rulings.iter().filter_map(|ruling| ruling.rule).collect();
        let side = placement.side(self, &deciding_rules, context);
        verdict.confinement = placement.into_confinement(side, self, &caller.session_id, context);
        verdict
    }

    /// Keeps a call from leaving the walls merely because it is a read, or because its agent's mode asks nobody.
    fn hold_at_walls(&self, verdict: &mut Verdict, placement: &Placement, rulings: &[Ruling], context: &MatchContext) {
        let is_only_reads = rulings.iter().all(|ruling| ruling.standing == Standing::Harmless);
        let is_leaving_read = placement.asks_to_leave && is_only_reads && verdict.action == Action::Allow;
        let Some(obstacle) = placement.obstacle().filter(|_| !self.settings.dangerously_skip_confirmations) else {
            return;
        };
        if !placement.pack_applies {
            if is_leaving_read {
                verdict.overrule(Action::Pass, Responder::Agent, &format!("a read that {obstacle}"));
            }
            return;
        }

        let is_passed = verdict.action == Action::Pass;
        if is_leaving_read || (is_passed && !self.has_own_answer(placement, rulings, context)) {
            verdict.overrule(Action::Ask, Responder::Rule, &format!("it would run unconfined, as it {obstacle}"));
            verdict.stays_with_agent = is_passed;
        }
        verdict.needs_person |= verdict.action == Action::Ask && (is_passed || placement.asks_to_leave);
    }

    /// Whether the agent's own permissions forbid the call, or name each open part and its way out of the walls.
    fn has_own_answer(&self, placement: &Placement, rulings: &[Ruling], context: &MatchContext) -> bool {
        if context.parts.iter().any(|part| self.own_permissions.denies(part, context)) {
            return true;
        }
        let open = open_among(context.parts, rulings);
        let are_all_allowed = open.iter().all(|part| self.own_permissions.allows(part, context));
        let is_only_reads = open.is_empty() && !placement.asks_to_leave;
        is_only_reads || (are_all_allowed && placement.has_allowed_exit)
    }

    // What the walls need to know of the rules.

    pub fn has_confined_pack(&self) -> bool {
        self.sets.iter().any(|set| set.packs.contains(&CONFINED_PACK))
    }

    /// Whether a shell call that did not pass the gate is confined. Another hook can strip an allowed call's ticket.
    pub fn confines_without_ticket(&self) -> bool {
        let has_rule = self.has_confined_pack() || self.allowing_rules().any(Rule::confines);
        has_rule && self.settings.enabled && *self.confinable == Confinable::Everything
    }

    /// What the rules open to a call that did not pass the gate.
    pub fn openings(&self, context: &MatchContext) -> Openings {
        openings_for(self, context)
    }

    /// Whether the user has said that this file or variable is no secret.
    pub fn excepts_secret(&self, subject: &str, context: &MatchContext) -> bool {
        let mut rules = built_in().iter().filter(|rule| rule.spec.guard == Some(Guard::Secrets));
        rules.all(|rule| self.is_disabled(rule) || self.has_exception(rule, subject, context))
    }

    /// The `allow` and `confine` rules that the user and the project wrote.
    pub(super) fn allowing_rules(&self) -> impl Iterator<Item = &'a Rule> {
        self.sets.iter().copied().flat_map(|set| &set.rules).filter(|rule| rule.action == Action::Allow)
    }

    pub(super) fn is_allowed_by_own_rule(&self, part: &Part, context: &MatchContext) -> bool {
        self.allowing_rules().any(|rule| !rule.confines() && rule.covers(part, context))
    }

    /// Whether a rule of the user's allows the part, or a grant for that very command does.
    pub(super) fn is_allowed_exactly(&self, part: &Part, context: &MatchContext) -> bool {
        let is_granted = || self.grants.iter().any(|grant| grant.spec.exact && grant.covers(part, context));
        !part.harmless && (self.is_allowed_by_own_rule(part, context) || is_granted())
    }

    /// The breadth that grants for this call can have, if `wanted` is asked for.
    pub fn useful_breadth(&self, wanted: Breadth, context: &MatchContext) -> Breadth {
        if Placement::of(self, context).needs_exact_grant(context) { Breadth::Exact } else { wanted }
    }

    /// Whether a rule, a grant or an entry of the agent's own permissions allows a part that is more than a read.
    pub(super) fn is_allowed_by_name(&self, part: &Part, context: &MatchContext) -> bool {
        let is_granted = || self.grants.iter().any(|grant| !grant.confines() && grant.covers(part, context));
        let is_allowed = || self.is_allowed_by_own_rule(part, context) || self.own_permissions.allows(part, context);
        !part.harmless && (is_granted() || is_allowed())
    }

    // The rest of the table.

    /// What identifies a retry of this call, if the cost gate stops it.
    pub fn retry_of(&self, context: &MatchContext) -> Option<Retry> {
        let mut expensive = Vec::new();
        for objection in self.objections(context) {
            if objection.is_about_cost() {
                expensive.push(objection.part_index);
            }
        }
        expensive.sort_unstable();
        expensive.dedup();

        let command = context.call.shell_command()?;
        if expensive.is_empty() {
            return None;
        }
        let expensive_parts = expensive.iter().map(|index| &context.parts[*index]);
        Some(Retry::new(command, expensive_parts))
    }

    /// The parts that only lack an allow rule or a grant.
    pub fn open_parts<'s>(&self, context: &MatchContext<'s>) -> Vec<&'s Part> {
        let mut has_objection = vec![false; context.parts.len()];
        for objection in self.objections(context) {
            has_objection[objection.part_index] = true;
        }
        let placement = Placement::of(self, context);
        let mut open = Vec::new();
        for (index, part) in context.parts.iter().enumerate() {
            if !has_objection[index] && self.unopposed_ruling(part, &placement, context).standing == Standing::Open {
                open.push(part);
            }
        }
        open
    }

    /// Overrules what the parts alone would get. The first case that applies wins.
    fn apply_mode_and_settings(
        &self,
        verdict: &mut Verdict,
        standing: Standing,
        rulings: &[Ruling],
        context: &MatchContext,
        caller: &Caller,
    ) {
        if !self.settings.enabled && !caller.started_with.relies_on_cube {
            verdict.overrule(Action::Pass, Responder::Agent, "the gate is paused, and only records");
            return;
        }

        // A denial, and a question that only a person may answer, hold in every mode.
        if standing >= Standing::NeedsPerson {
            return;
        }

        let unloaded = self.broken.map(|fault| format!("nothing is approved unasked until the rules load: {fault}"));
        if let Some(why) = unloaded.as_ref().or(caller.must_ask.as_ref()) {
            verdict.overrule(Action::Ask, Responder::System, why);
            verdict.needs_person = true;
            return;
        }

        // A caller without a mode has no agent behind it that the call could be passed to.
        if let Some(mode) = caller.mode {
            if let Some(why) = self.reason_to_leave_to_agent(caller.agent, mode, verdict.class, rulings, context) {
                verdict.overrule(Action::Pass, Responder::Agent, &why);
                return;
            }
            // An allow from cube would run the call even where the agent cannot see that its own entry applies.
            if let Some(entry) = self.agents_restriction(context) {
                let why = format!("it may fall under {entry} in {}'s own permissions", caller.agent);
                if standing == Standing::Open || !self.own_permissions.can_ask_by_itself() {
                    verdict.overrule(Action::Ask, Responder::Rule, &why);
                    verdict.needs_person = true;
                } else {
                    verdict.overrule(Action::Pass, Responder::Agent, &why);
                }
                return;
            }
        }

        if standing == Standing::Open && self.settings.dangerously_skip_confirmations {
            verdict.overrule(Action::Allow, Responder::Waiver, "prompts are waived by dangerously_skip_confirmations");
        }
    }

    /// One ruling for each part. Of the objections to a part, the first of the strictest counts.
    fn rulings(
        &self,
        objections: Vec<Objection<'a>>,
        placement: &Placement,
        context: &MatchContext,
    ) -> Vec<Ruling<'a>> {
        let mut strictest: Vec<Option<Ruling>> = context.parts.iter().map(|_| None).collect();
        for Objection { part_index, ruling } in objections {
            let so_far = &mut strictest[part_index];
            if so_far.as_ref().is_none_or(|earlier| earlier.standing < ruling.standing) {
                *so_far = Some(ruling);
            }
        }

        let mut rulings = Vec::with_capacity(context.parts.len());
        for (part, objection) in context.parts.iter().zip(strictest) {
            let ruling = objection.unwrap_or_else(|| self.unopposed_ruling(part, placement, context));
            rulings.push(ruling);
        }
        rulings
    }

    /// The rules of the user, the project, and the packs that they have switched on.
    fn chosen_rules(&self) -> impl Iterator<Item = &'a Rule> {
        let written = self.sets.iter().copied().flat_map(|set| &set.rules);
        written.chain(self.rules_of_packs())
    }

    fn rules_of_packs(&self) -> impl Iterator<Item = &'a Rule> {
        let packs = PACKS.iter().filter(|pack| self.sets.iter().any(|set| pack.is_among(&set.packs)));
        packs.flat_map(|pack| pack.rules.iter())
    }

    fn is_disabled(&self, built_in_rule: &Rule) -> bool {
        self.sets.iter().any(|set| set.disabled.contains(&built_in_rule.name()))
    }

    fn has_exception(&self, built_in_rule: &Rule, subject: &str, context: &MatchContext) -> bool {
        let mut exceptions = self.sets.iter().flat_map(|set| &set.exceptions);
        exceptions.any(|exception| exception.rule == built_in_rule.name() && exception.spares(subject, context))
    }

    /// Every match of a deny rule or an ask rule with a part. The chosen rules come before the built-in ones.
    fn objections(&self, context: &MatchContext) -> Vec<Objection<'a>> {
        let chosen = self.chosen_rules().map(|rule| (rule, RuleOrigin::Chosen));
        let enabled = built_in().iter().filter(|rule| !self.is_disabled(rule));
        let built_in = enabled.map(|rule| (rule, RuleOrigin::BuiltIn));

        let mut objections = Vec::new();
        for (rule, origin) in chosen.chain(built_in) {
            if rule.action == Action::Allow {
                continue;
            }
            for (part_index, fit) in rule.catches(context) {
                let part = &context.parts[part_index];
                if let Some(ruling) = self.objecting_ruling(rule, origin, fit, part, context) {
                    objections.push(Objection { part_index, ruling });
                }
            }
        }
        objections
    }

    /// What a rule whose other conditions hold says to a part, once `guard`, `cost` and exceptions are counted.
    fn objecting_ruling(
        &self,
        rule: &'a Rule,
        origin: RuleOrigin,
        fit: Fit,
        part: &Part,
        context: &MatchContext,
    ) -> Option<Ruling<'a>> {
        let is_excepted = |subject: &str| origin == RuleOrigin::BuiltIn && self.has_exception(rule, subject, context);

        let mut subject = &part.text;
        if let Some(guard) = rule.spec.guard {
            let mut findings = part.findings.iter();
            let finding = findings.find(|finding| finding.guard == guard && !is_excepted(&finding.subject))?;
            subject = &finding.subject;
        }

        let mut reason = reason_for_objection(rule, part, subject, context.home);
        if let Some(spec) = &rule.spec.cost {
            let tables: Vec<_> = self.sets.iter().filter_map(|set| set.prices.as_ref()).collect();
            let expenses = cost::expenses(spec, &tables, part, context);
            let expense = expenses.into_iter().find(|expense| !is_excepted(&expense.model))?;
            reason = format!("{}: {reason}", clip(&expense.why, MAX_QUOTED_COLUMNS));
        }
        if fit == Fit::Maybe {
            reason = format!("whether the rule `{}` applies depends on what is not known until it runs", rule.name());
        }

        let denies = rule.action == Action::Deny && fit == Fit::Yes;
        let standing = if denies { Standing::Denied } else { Standing::NeedsPerson };
        Some(Ruling { standing, reason, rule: Some(rule) })
    }

    /// Rules on a part that no rule objects to. A part in doubt needs a person. Any other is allowed if it is a
    /// harmless read, or if an allow rule or a grant covers it.
    fn unopposed_ruling(&self, part: &Part, placement: &Placement, context: &MatchContext) -> Ruling<'a> {
        if let Some(doubt) = &part.doubt {
            return Ruling::without_rule(Standing::NeedsPerson, doubt);
        }

        // Any findings left are those that the user has excepted or switched off.
        let is_excepted_read = !part.findings.is_empty() && part.harmless_but_for_findings;
        let is_harmless = part.harmless || is_excepted_read;
        let is_command_or_file_tool = matches!(part.kind, PartKind::Command | PartKind::FileTool);
        let is_only_syntax = !is_command_or_file_tool && part.reads.is_empty();
        let is_approved_read =
            self.settings.auto_approve_read && placement.may_run_unasked(part, AllowedBy::BeingARead);
        if is_harmless && (is_approved_read || is_only_syntax) {
            let reason = if part.harmless { &part.reason } else { "a read that your rules except from asking" };
            return Ruling::without_rule(Standing::Harmless, reason);
        }

        if let Some(rule) = self.rule_that_allows(part, placement, context) {
            let reason = rule.spec.reason.clone().unwrap_or_else(|| format!("allowed by the rule `{}`", rule.name()));
            return Ruling { standing: Standing::AllowedByRule, reason, rule: Some(rule) };
        }
        let mut grants = self.grants.iter().filter(|grant| !grant.confines());
        if let Some(grant) = grants.find(|grant| grant.covers(part, context))
            && placement.may_run_unasked(part, AllowedBy::Grant)
        {
            let reason = format!("granted: {}", grant.name());
            return Ruling { standing: Standing::Granted, reason, rule: Some(grant) };
        }
        if let Operation::Connect(host) = context.call.operation()
            && self.open_hosts.iter().any(|pattern| host.matches(pattern))
        {
            return Ruling::without_rule(Standing::Granted, "this session may connect there already");
        }

        let is_unapproved_read = is_harmless && !self.settings.auto_approve_read;
        let reason = if is_unapproved_read { "a read, and auto_approve_read is off" } else { &part.reason };
        Ruling::without_rule(Standing::Open, reason)
    }

    /// The user's `allow` rules come first, as they alone can take the walls away.
    fn rule_that_allows(&self, part: &Part, placement: &Placement, context: &MatchContext) -> Option<&'a Rule> {
        let packs_count = placement.may_run_unasked(part, AllowedBy::Pack);
        let of_packs = self.rules_of_packs().filter(|rule| packs_count && rule.action == Action::Allow);
        let plain = self.allowing_rules().filter(|rule| !rule.confines());
        let confining = self.allowing_rules().filter(|rule| rule.confines());
        let mut rules = plain.chain(confining).chain(of_packs);
        rules.find(|rule| (placement.can_confine() || !rule.confines()) && rule.covers(part, context))
    }

    /// The first entry of the agent's own `deny` or `ask` list that a part, or a command that it wraps, may fall under.
    fn agents_restriction(&self, context: &MatchContext) -> Option<String> {
        let mut parts = context.parts.iter().flat_map(|part| iter::once(part).chain(&part.wrapped));
        parts.find_map(|part| self.own_permissions.restriction_on(part, context))
    }

    /// Why the agent should decide a call with open parts: because of its mode, or of its own permissions.
    fn reason_to_leave_to_agent(
        &self,
        agent: AgentKind,
        mode: PermissionMode,
        class: Class,
        rulings: &[Ruling],
        context: &MatchContext,
    ) -> Option<String> {
        let open = open_among(context.parts, rulings);
        if open.is_empty() {
            return None;
        }

        let mode_decides = match mode {
            PermissionMode::Bypass | PermissionMode::DontAsk | PermissionMode::Plan => true,
            PermissionMode::Auto => class != Class::Delete,
            PermissionMode::AcceptEdits => open.iter().all(|part| is_project_edit(part, context)),
            PermissionMode::Manual => false,
        };
        if mode_decides {
            return Some(format!("{agent} decides in {mode} mode"));
        }
        if let Some(why) = self.own_permissions.reason_to_defer(context) {
            return Some(why.to_owned());
        }
        if context.parts.iter().any(|part| self.own_permissions.denies(part, context)) {
            return Some(format!("{agent}'s own permissions.deny covers it"));
        }
        if open.iter().all(|part| self.own_permissions.allows(part, context)) {
            return Some(format!("{agent}'s own permissions.allow covers it"));
        }
        None
    }
}

impl Standing {
    fn action(self) -> Action {
        match self {
            Self::Harmless | Self::AllowedByRule | Self::Granted => Action::Allow,
            Self::Open | Self::NeedsPerson => Action::Ask,
            Self::Denied => Action::Deny,
        }
    }

    fn responder(self) -> Responder {
        match self {
            Self::Harmless | Self::Open => Responder::Analyser,
            Self::Granted => Responder::Grant,
            Self::AllowedByRule | Self::NeedsPerson | Self::Denied => Responder::Rule,
        }
    }
}

impl Objection<'_> {
    fn is_about_cost(&self) -> bool {
        self.ruling.rule.is_some_and(|rule| rule.spec.cost.is_some())
    }
}

impl Ruling<'_> {
    fn without_rule(standing: Standing, reason: &str) -> Self {
        Self { standing, reason: reason.to_owned(), rule: None }
    }

    fn rule_name(&self) -> Option<String> {
        self.rule.map(|rule| rule.name().to_owned())
    }

    fn shown_for(&self, part: &Part) -> PartVerdict {
        let source = match self.rule {
            Some(rule) => Some(rule.source.clone()),
            None => part.source.clone(),
        };
        PartVerdict {
            text: part.text.clone(),
            class: part.class,
            action: self.standing.action(),
            reason: self.reason.clone(),
            rule: self.rule_name(),
            source,
        }
    }
}

fn open_among<'p>(parts: &'p [Part], rulings: &[Ruling]) -> Vec<&'p Part> {
    let open = parts.iter().zip(rulings).filter(|(_, ruling)| ruling.standing == Standing::Open);
    open.map(|(part, _)| part).collect()
}

/// Of the parts with the strictest standing, the first of the worst class speaks for the call.
fn deciding_ruling<'r, 'a>(rulings: &'r [Ruling<'a>], parts: &[Part]) -> &'r Ruling<'a> {
    let rank = |index: &usize| (rulings[*index].standing, parts[*index].class);
    // Among equals `max_by_key` takes the last, so the search runs backwards.
    let index = (0..rulings.len()).rev().max_by_key(rank).unwrap_or_default();
    &rulings[index]
}

/// `subject` is what the rule's guard found, or else the text of the part.
fn reason_for_objection(rule: &Rule, part: &Part, subject: &str, home: &Path) -> String {
    let shown = match Path::new(subject).strip_prefix(home) {
        Ok(rest) if rule.spec.guard.is_some() => format!("~/{}", rest.display()),
        _ => subject.to_owned(),
    };
    let quoted = || clip(&shown, MAX_QUOTED_COLUMNS);

    let asks_about_secrets = rule.action == Action::Ask && rule.name() == Guard::Secrets.name();
    if asks_about_secrets && part.kind != PartKind::FileTool {
        if part.writes.iter().any(|file| file == Path::new(subject)) {
            return format!("changes a file of secrets: {}", quoted());
        }
        if part.class == Class::Delete && subject.starts_with('/') {
            return format!("may delete a file of secrets: {}", quoted());
        }
    }

    match &rule.spec.reason {
        Some(reason) => reason.trim().replace("{subject}", &quoted()),
        None if rule.action == Action::Deny => {
            format!("The rule `{}` forbids this. Do not work around it: ask your user how to go on.", rule.name())
        }
        None => format!("the rule `{}` asks about this", rule.name()),
    }
}

/// Whether the part is a file tool that changes files, all of them in a checkout of the project.
fn is_project_edit(part: &Part, context: &MatchContext) -> bool {
    if part.kind != PartKind::FileTool {
        return false;
    }
    let changes_files = changed_files(part).next().is_some();
    changes_files && changed_files(part).all(|path| context.checkout_of(path).is_some())
}

/// How sure the class is: fully where the text shows it, half where EXEC only means "unknown", and not at all
/// where a part is in doubt.
fn confidence(parts: &[Part], class: Class) -> f32 {
    if parts.iter().any(|part| part.doubt.is_some()) {
        return 0.0;
    }
    let is_known_exec = |part: &Part| part.class == Class::Exec && part.source.is_some();
    let is_guess = class == Class::Exec && !parts.iter().any(is_known_exec);
    if is_guess { 0.5 } else { 1.0 }
}
