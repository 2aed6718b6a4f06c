//! Parses the rules of one file, and holds those that cube comes with.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use serde_saphyr::Spanned;

use super::format::{List, Prices, RuleFile, RuleSpec, WorktreeScripts};
use super::pattern::{PathPattern, Stance, wildcard};
use super::{MatchContext, Rule, lint};
use crate::call::{Action, PartVerdict};
use crate::config::parse;

const MAX_RULES: usize = 2000;

/// Only the user's rules are held to the lint, because linting cube's own would slow the first call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    User,
    CompiledIn,
}

#[derive(Debug, Clone, Default)]
pub struct RuleSet {
    pub rules: Vec<Rule>,
    /// Names of packs that are switched on.
    pub packs: Vec<&'static str>,
    /// Names of built-in rules that are switched off.
    pub disabled: Vec<&'static str>,
    pub exceptions: Vec<Exception>,
    /// The allow rules that can never match, each with its place.
    pub problems: Vec<String>,
    pub worktree: WorktreeScripts,
    pub(super) prices: Option<Prices>,
}

/// Something that a built-in rule leaves alone.
#[derive(Debug, Clone)]
pub struct Exception {
    pub rule: &'static str,
    pub pattern: String,
    /// `None` if the pattern is a web address.
    path: Option<PathPattern>,
}

impl Exception {
    fn new(rule: &'static str, pattern: &str) -> Result<Self> {
        let is_address = pattern.contains("://");
        let path = if is_address { None } else { Some(PathPattern::new(pattern, Stance::Loosen)?) };
        Ok(Self { rule, pattern: pattern.to_owned(), path })
    }

    pub(super) fn spares(&self, subject: &str, context: &MatchContext) -> bool {
        if subject.starts_with('/') {
            self.path.as_ref().is_some_and(|pattern| pattern.matches(Path::new(subject), context))
        } else {
            wildcard(&self.pattern, subject)
        }
    }
}

impl RuleSet {
    /// `file` only names the text, in errors and as the source of each rule.
    pub fn parse(text: &str, file: &Path) -> Result<Self> {
        Self::parse_from(Origin::User, text, file)
    }

    fn parse_from(origin: Origin, text: &str, file: &Path) -> Result<Self> {
        let written = parse::yaml::<Option<RuleFile>>(text, file)?.unwrap_or_default();
        check_settings(&written, file)?;
        let prices = written.cost.map(|cost| cost.value);
        let mut set = Self { prices, worktree: written.worktree.unwrap_or_default(), ..Self::default() };

        for name in written.packs.iter().flatten() {
            let pack = Pack::named(&name.value).with_context(|| place(file, name))?;
            set.packs.push(pack.name);
        }
        for name in written.disabled.iter().flatten() {
            let rule = Self::built_in_name(&name.value).with_context(|| place(file, name))?;
            set.disabled.push(rule);
        }
        for (name, patterns) in written.exceptions.iter().flatten() {
            set.add_exceptions(name, &patterns.value).with_context(|| place(file, patterns))?;
        }

        let rules = written.rules.unwrap_or_default();
        ensure!(rules.len() <= MAX_RULES, "{} has more than the limit of {MAX_RULES} rules", file.display());
        for spec in rules {
            set.add_rule(spec, origin, file)?;
        }
        Ok(set)
    }

    fn add_exceptions(&mut self, rule_name: &str, patterns: &List) -> Result<()> {
        let rule = Self::built_in_name(rule_name)?;
        for pattern in patterns.iter() {
            self.exceptions.push(Exception::new(rule, pattern)?);
        }
        Ok(())
    }

    fn add_rule(&mut self, spec: Spanned<RuleSpec>, origin: Origin, file: &Path) -> Result<()> {
        let source = place(file, &spec);
        let which = format!("{source}: rule `{}`", spec.value.name);
        let rule = Rule::new(spec.value, source).context(which.clone())?;
        if origin == Origin::User
            && let Some(problem) = lint::problem_in(&rule.spec)
        {
            // An allow rule that never matches only means more questions. Any other would let calls through.
            ensure!(rule.action == Action::Allow, "{which}: {problem}");
            self.problems.push(format!("{which}: {problem}"));
        }
        self.rules.push(rule);
        Ok(())
    }

    /// The built-in rule of this name, in any letter case.
    pub fn built_in_name(name: &str) -> Result<&'static str> {
        find_name(name, built_in().iter().map(Rule::name), "built-in rule")
    }

    /// What in the file lets more through than would pass without it, in words.
    pub fn loosenings(&self) -> Vec<String> {
        let mut loosenings = Vec::new();
        for rule in &self.rules {
            if rule.action == Action::Allow {
                let verb = if rule.confines() { "confines" } else { "allows" };
                loosenings.push(format!("{verb} `{}` ({})", rule.name(), rule.conditions()));
            }
        }
        for pack in &self.packs {
            loosenings.push(format!("switches on the pack `{pack}`"));
        }
        for rule in &self.disabled {
            loosenings.push(format!("switches off the rule `{rule}`"));
        }
        for exception in &self.exceptions {
            loosenings.push(format!("excepts {} from the rule `{}`", exception.pattern, exception.rule));
        }
        if let Some(script) = &self.worktree.setup {
            loosenings.push(format!("runs `{script}` in each new worktree"));
        }
        if let Some(script) = &self.worktree.teardown {
            loosenings.push(format!("runs `{script}` in a worktree before it is removed"));
        }
        if self.prices.is_some() {
            loosenings.push("sets the prices and threshold of the cost gate".to_owned());
        }
        loosenings
    }

    /// The set without its [`loosenings`](Self::loosenings).
    pub fn tightenings(&self) -> Self {
        let stopping = self.rules.iter().filter(|rule| rule.action != Action::Allow);
        Self { rules: stopping.cloned().collect(), ..Self::default() }
    }
}

fn check_settings(written: &RuleFile, file: &Path) -> Result<()> {
    if let Some(version) = &written.version {
        let number = version.value.to_string().replace('"', "");
        let is_known = matches!(number.as_str(), "1" | "1.0");
        ensure!(is_known, "{}: this cube reads version 1 of the format, not {number}", place(file, version));
    }
    if let Some(unmatched) = written.defaults.as_ref().and_then(|defaults| defaults.unmatched.as_ref()) {
        ensure!(
            Action::from(unmatched.value) == Action::Ask,
            "{}: `defaults.unmatched` must be `escalate`, because cube approves and blocks nothing on a guess: \
             a call that no rule matches is put to a person",
            place(file, unmatched)
        );
    }
    if let Some(cost) = &written.cost {
        let mut amounts = cost.value.prices.values().chain(&cost.value.threshold_usd);
        ensure!(amounts.all(|dollars| *dollars >= 0.0), "{}: amounts must be 0 or more", place(file, cost));
    }
    Ok(())
}

/// `file:line`.
fn place<T>(file: &Path, value: &Spanned<T>) -> String {
    format!("{}:{}", file.display(), value.referenced.line())
}

/// The known spelling of a name in any letter case. `kind` says in the error what was looked for.
fn find_name(name: &str, known: impl Iterator<Item = &'static str>, kind: &str) -> Result<&'static str> {
    let known: Vec<_> = known.collect();
    match parse::nearest(name, known.iter().copied()) {
        Some(nearest) if nearest.eq_ignore_ascii_case(name) => Ok(nearest),
        Some(nearest) => bail!("`{name}` is not a {kind} ({}); did you mean `{nearest}`?", known.join(", ")),
        None => bail!("`{name}` is not a {kind} ({})", known.join(", ")),
    }
}

fn compiled_in(text: &str, file: &str) -> Vec<Rule> {
    let parsed = RuleSet::parse_from(Origin::CompiledIn, text, Path::new(file));
    parsed.expect("the tests load every file of rules that is compiled in").rules
}

pub fn built_in() -> &'static [Rule] {
    static RULES: LazyLock<Vec<Rule>> =
        LazyLock::new(|| compiled_in(include_str!("../../rules/default.yaml"), "rules/default.yaml"));
    &RULES
}

/// Rules that the user can switch on by name, to be asked less.
pub struct Pack {
    pub name: &'static str,
    pub about: &'static str,
    pub rules: LazyLock<Vec<Rule>>,
}

macro_rules! pack {
    ($name:literal, $about:literal) => {
        Pack {
            name: $name,
            about: $about,
            rules: LazyLock::new(|| {
                compiled_in(
                    include_str!(concat!("../../rules/packs/", $name, ".yaml")),
                    concat!("rules/packs/", $name, ".yaml"),
                )
            }),
        }
    };
}

pub const CONFINED_PACK: &str = "confined";

pub static PACKS: [Pack; 4] = [
    pack!("confined", "project edits, and any command inside the project's walls"),
    pack!("edits", "edits inside the project"),
    pack!("build", "build, test and lint in the project"),
    pack!("git", "local git that deletes nothing"),
];

/// Whether a pack's rule decided this part.
pub fn is_from_a_pack(part: &PartVerdict) -> bool {
    part.rule.is_some() && part.source.as_ref().is_some_and(|source| source.starts_with("rules/packs/"))
}

impl Pack {
    /// Whether it is in force when these are the packs that were switched on.
    pub fn is_among(&self, switched_on: &[&str]) -> bool {
        switched_on.contains(&self.name) || (self.name == "edits" && switched_on.contains(&CONFINED_PACK))
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        let name = find_name(name, PACKS.iter().map(|pack| pack.name), "pack")?;
        PACKS.iter().find(|pack| pack.name == name).context("no such pack")
    }
}
