//! The decision table: from an analysed call and the rules in force to a verdict.

use std::path::Path;

use super::pattern::Fit;
use super::{MatchContext, OwnPermissions, PACKS, Retry, Rule, RuleSet, built_in, context, cost};
use crate::call::{Action, AgentKind, Caller, Class, PartVerdict, PermissionMode, Responder, Verdict};
use crate::config::Permissions;
use crate::shell::{Guard, Part, PartKind};
use crate::text::{Named, clip};

/// All that is in force for one caller.
pub struct ActiveRules<'a> {
    /// The user's rules, then the project's.
    pub sets: Vec<&'a RuleSet>,
    pub grants: Vec<&'a Rule>,
    /// Why some rules never loaded.
    pub broken: Option<&'a str>,
    pub settings: &'a Permissions,
    pub own_permissions: &'a dyn OwnPermissions,
}

/// How one part fares in the first three lines of the table, from mildest to strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Harmless,
    Ruled,
    Granted,
    Open,
    NeedsPerson,
    Denied,
}

struct Ruling<'a> {
    standing: Standing,
    reason: String,
    rule: Option<&'a Rule>,
}

/// An ask or deny rule that applies to a part.
struct Objection<'a> {
    part: usize,
    ruling: Ruling<'a>,
}

impl<'a> ActiveRules<'a> {
    pub fn decide(&self, scene: &MatchContext, caller: &Caller) -> Verdict {
        let objections = self.objections(scene);
        let is_expensive = objections.iter().any(Objection::is_about_cost);
        let mut objected: Vec<Option<Ruling>> = scene.parts.iter().map(|_| None).collect();
        for Objection { part, ruling } in objections {
            if objected[part].as_ref().is_none_or(|earlier| earlier.standing < ruling.standing) {
                objected[part] = Some(ruling);
            }
        }
        let rulings: Vec<Ruling> = scene
            .parts
            .iter()
            .zip(objected)
            .map(|(part, ruling)| ruling.unwrap_or_else(|| self.rule_on(part, scene)))
            .collect();

        // Of the parts that fare worst, the first of the worst class speaks for the call.
        let rank = |index: &usize| (rulings[*index].standing, scene.parts[*index].class);
        let deciding = &rulings[(0..rulings.len()).rev().max_by_key(rank).unwrap_or_default()];
        let class = scene.parts.iter().map(|part| part.class).max().unwrap_or(Class::Read);
        let mut verdict = Verdict {
            action: deciding.standing.action(),
            class,
            confidence: confidence(scene.parts, class),
            reason: deciding.reason.clone(),
            rule: deciding.rule.map(|rule| rule.name().to_owned()),
            responder: deciding.standing.responder(),
            needs_person: deciding.standing == Standing::NeedsPerson,
            advice_if_denied: is_expensive.then(|| cost::ADVICE.to_owned()),
            parts: scene.parts.iter().zip(&rulings).map(|(part, ruling)| ruling.shown_for(part)).collect(),
            effects: scene.parts.iter().map(Part::effects).collect(),
        };

        let unloaded = self.broken.map(|fault| format!("nothing is approved unasked until the rules load: {fault}"));
        if !self.settings.enabled {
            verdict.overrule(Action::Pass, Responder::Agent, "the gate is paused, and only records");
        } else if deciding.standing >= Standing::NeedsPerson {
            // Lines 1 and 2 hold in every mode.
        } else if let Some(why) = unloaded.as_ref().or(caller.must_ask.as_ref()) {
            verdict.overrule(Action::Ask, Responder::System, why);
            verdict.needs_person = true;
        } else if let Some(why) =
            caller.mode.and_then(|mode| self.left_to_agent(caller.agent, mode, class, &rulings, scene))
        {
            verdict.overrule(Action::Pass, Responder::Agent, &why);
        } else if let Some(entry) = caller.mode.and_then(|_| self.agents_restriction(scene)) {
            // An allow from cube would run the call even where the agent cannot see that its own entry applies.
            let why = format!("it may fall under {entry} in {}'s own permissions", caller.agent);
            if deciding.standing == Standing::Open {
                verdict.overrule(Action::Ask, Responder::Rule, &why);
                verdict.needs_person = true;
            } else {
                verdict.overrule(Action::Pass, Responder::Agent, &why);
            }
        } else if deciding.standing == Standing::Open && self.settings.dangerously_skip_confirmations {
            verdict.overrule(Action::Allow, Responder::Waiver, "prompts are waived by dangerously_skip_confirmations");
        }
        verdict
    }

    /// What identifies a retry of this call, if the cost gate stops it.
    pub fn retry_of(&self, scene: &MatchContext) -> Option<Retry> {
        let objections = self.objections(scene);
        let mut expensive: Vec<usize> = objections.iter().filter(|it| it.is_about_cost()).map(|it| it.part).collect();
        expensive.sort_unstable();
        expensive.dedup();
        let command = scene.call.shell_command().filter(|_| !expensive.is_empty())?;
        Some(Retry::new(command, expensive.iter().map(|index| &scene.parts[*index])))
    }

    /// The parts that only lack an allow rule or a grant.
    pub fn open_parts<'s>(&self, scene: &MatchContext<'s>) -> Vec<&'s Part> {
        let mut is_objected = vec![false; scene.parts.len()];
        self.objections(scene).iter().for_each(|objection| is_objected[objection.part] = true);
        let unopposed = scene.parts.iter().zip(is_objected).filter(|(_, objected)| !objected).map(|(part, _)| part);
        unopposed.filter(|part| self.rule_on(part, scene).standing == Standing::Open).collect()
    }

    /// The rules of the user, the project, and the packs that they have switched on.
    fn chosen_rules(&self) -> impl Iterator<Item = &'a Rule> {
        let packs = PACKS.iter().filter(|pack| self.sets.iter().any(|set| set.packs.contains(&pack.name)));
        self.sets.iter().copied().flat_map(|set| &set.rules).chain(packs.flat_map(|pack| pack.rules.iter()))
    }

    /// Lines 1 and 2, as far as rules make them.
    fn objections(&self, scene: &MatchContext) -> Vec<Objection<'a>> {
        let is_on = |rule: &&Rule| !self.sets.iter().any(|set| set.disabled.contains(&rule.name()));
        let ours = built_in().iter().filter(is_on).map(|rule| (rule, true));
        let theirs = self.chosen_rules().map(|rule| (rule, false));
        let mut objections = Vec::new();
        for (rule, is_built_in) in theirs.chain(ours).filter(|(rule, _)| rule.action != Action::Allow) {
            let is_excepted = |subject: &str| {
                let mut exceptions = self.sets.iter().flat_map(|set| &set.exceptions);
                is_built_in && exceptions.any(|it| it.rule == rule.name() && it.spares(subject, scene))
            };
            for (part, fit) in rule.catches(scene) {
                let ruling = self.object(rule, fit, &scene.parts[part], scene, &is_excepted);
                objections.extend(ruling.map(|ruling| Objection { part, ruling }));
            }
        }
        objections
    }

    /// What a rule whose other conditions hold says to a part, once `guard`, `cost` and exceptions are counted.
    fn object(
        &self,
        rule: &'a Rule,
        fit: Fit,
        part: &Part,
        scene: &MatchContext,
        is_excepted: &dyn Fn(&str) -> bool,
    ) -> Option<Ruling<'a>> {
        let mut subject = &part.text;
        if let Some(guard) = rule.spec.guard {
            subject = &part.findings.iter().find(|it| it.guard == guard && !is_excepted(&it.subject))?.subject;
        }
        let is_about_secret_file = rule.name() == Guard::Secrets.name() && part.kind != PartKind::FileTool;
        let changes_secrets = is_about_secret_file && part.writes.iter().any(|file| file == Path::new(subject));
        let deletes_secrets = is_about_secret_file && part.class == Class::Delete && subject.starts_with('/');
        let subject = match Path::new(subject).strip_prefix(scene.home) {
            Ok(rest) if rule.spec.guard.is_some() => format!("~/{}", rest.display()),
            _ => subject.clone(),
        };
        let mut reason = match (&rule.spec.reason, rule.action) {
            (_, Action::Ask) if changes_secrets => format!("changes a file of secrets: {}", clip(&subject, 200)),
            (_, Action::Ask) if deletes_secrets => format!("may delete a file of secrets: {}", clip(&subject, 200)),
            (Some(reason), _) => reason.trim().replace("{subject}", &clip(&subject, 200)),
            (None, Action::Deny) => {
                format!("The rule `{}` forbids this. Do not work around it: ask your user how to go on.", rule.name())
            }
            (None, _) => format!("the rule `{}` asks about this", rule.name()),
        };
        if let Some(spec) = &rule.spec.cost {
            let tables: Vec<_> = self.sets.iter().filter_map(|set| set.prices.as_ref()).collect();
            let expense = cost::expenses(spec, &tables, part, scene).into_iter().find(|it| !is_excepted(&it.model))?;
            reason = format!("{}: {reason}", clip(&expense.why, 200));
        }
        if fit == Fit::Maybe {
            reason = format!("whether the rule `{}` applies depends on what is not known until it runs", rule.name());
        }
        let denies = rule.action == Action::Deny && fit == Fit::Yes;
        Some(Ruling {
            standing: if denies { Standing::Denied } else { Standing::NeedsPerson },
            reason,
            rule: Some(rule),
        })
    }

    /// The rest of line 2, and line 3, for a part that no rule objects to.
    fn rule_on(&self, part: &Part, scene: &MatchContext) -> Ruling<'a> {
        let unruled = |standing, reason: &str| Ruling { standing, reason: reason.to_owned(), rule: None };
        if let Some(doubt) = &part.doubt {
            return unruled(Standing::NeedsPerson, doubt);
        }
        // Any findings left are those that the user has excepted or switched off.
        let is_harmless = part.harmless || (!part.findings.is_empty() && part.harmless_but_for_findings);
        let is_glue = part.kind != PartKind::Command && part.kind != PartKind::FileTool && part.reads.is_empty();
        if is_harmless && (self.settings.auto_approve_read || is_glue) {
            let reason = if part.harmless { &part.reason } else { "a read that your rules except from asking" };
            return unruled(Standing::Harmless, reason);
        }
        if let Some(rule) =
            self.chosen_rules().filter(|rule| rule.action == Action::Allow).find(|rule| rule.covers(part, scene))
        {
            let reason = rule.spec.reason.clone().unwrap_or_else(|| format!("allowed by the rule `{}`", rule.name()));
            return Ruling { standing: Standing::Ruled, reason, rule: Some(rule) };
        }
        if let Some(grant) = self.grants.iter().find(|grant| grant.covers(part, scene)) {
            return Ruling {
                standing: Standing::Granted,
                reason: format!("granted: {}", grant.name()),
                rule: Some(grant),
            };
        }
        unruled(Standing::Open, if is_harmless { "a read, and auto_approve_read is off" } else { &part.reason })
    }

    fn agents_restriction(&self, scene: &MatchContext) -> Option<String> {
        let mut parts = scene.parts.iter().flat_map(|part| [part].into_iter().chain(&part.wrapped));
        parts.find_map(|part| self.own_permissions.restriction_on(part, scene))
    }

    /// Line 4.
    fn left_to_agent(
        &self,
        agent: AgentKind,
        mode: PermissionMode,
        class: Class,
        rulings: &[Ruling],
        scene: &MatchContext,
    ) -> Option<String> {
        let open = scene.parts.iter().zip(rulings).filter(|(_, ruling)| ruling.standing == Standing::Open);
        let open: Vec<&Part> = open.map(|(part, _)| part).collect();
        let is_project_edit = |part: &&Part| {
            let mut changes = context::changes(part).peekable();
            part.kind == PartKind::FileTool
                && changes.peek().is_some()
                && changes.all(|path| scene.checkout_of(path).is_some())
        };
        let by_mode = match mode {
            _ if open.is_empty() => return None,
            PermissionMode::Bypass | PermissionMode::DontAsk | PermissionMode::Plan => true,
            PermissionMode::Auto => class != Class::Delete,
            PermissionMode::AcceptEdits => open.iter().all(is_project_edit),
            PermissionMode::Manual => false,
        };
        if by_mode {
            Some(format!("{agent} decides in {mode} mode"))
        } else if let Some(why) = self.own_permissions.reason_to_defer(scene) {
            Some(why.to_owned())
        } else if scene.parts.iter().any(|part| self.own_permissions.denies(part, scene)) {
            Some(format!("{agent}'s own permissions.deny covers it"))
        } else {
            let is_allowed = open.iter().all(|part| self.own_permissions.allows(part, scene));
            is_allowed.then(|| format!("{agent}'s own permissions.allow covers it"))
        }
    }
}

impl Standing {
    fn action(self) -> Action {
        match self {
            Self::Harmless | Self::Ruled | Self::Granted => Action::Allow,
            Self::Open | Self::NeedsPerson => Action::Ask,
            Self::Denied => Action::Deny,
        }
    }

    fn responder(self) -> Responder {
        match self {
            Self::Harmless | Self::Open => Responder::Analyser,
            Self::Granted => Responder::Grant,
            Self::Ruled | Self::NeedsPerson | Self::Denied => Responder::Rule,
        }
    }
}

impl Objection<'_> {
    fn is_about_cost(&self) -> bool {
        self.ruling.rule.is_some_and(|rule| rule.spec.cost.is_some())
    }
}

impl Ruling<'_> {
    fn shown_for(&self, part: &Part) -> PartVerdict {
        PartVerdict {
            text: part.text.clone(),
            class: part.class,
            action: self.standing.action(),
            reason: self.reason.clone(),
            rule: self.rule.map(|rule| rule.name().to_owned()),
            source: self.rule.map(|rule| rule.source.clone()).or_else(|| part.source.clone()),
        }
    }
}

/// Full where the text shows the class, half where EXEC only means "unknown", and none beside a doubt.
fn confidence(parts: &[Part], class: Class) -> f32 {
    if parts.iter().any(|part| part.doubt.is_some()) {
        0.0
    } else if class != Class::Exec || parts.iter().any(|part| part.class == class && part.source.is_some()) {
        1.0
    } else {
        0.5
    }
}
