//! `cube rules list` shows every rule that bears on a project, with where it comes from and whether it is in force.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::call::Action;
use crate::cli::output::{Format, write_json};
use crate::gate::{CONFINED_PACK, PACKS, Pack, Rule, RuleSet, built_in};
use crate::project::Project;
use crate::rulebook::{Author, Layer, Rulebook};
use crate::text::visible;

/// The lines under a rule's name start in the same column as the name.
const DETAIL_INDENT: usize = 22;

/// One rule or pack in the list.
#[derive(Serialize)]
struct Item<'a> {
    name: &'a str,
    origin: Origin,
    action: &'static str,
    state: State,
    matches: String,
    exceptions: Vec<&'a str>,
    source: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Origin {
    BuiltIn,
    Pack,
    User,
    Guest,
    Project,
}

impl Origin {
    fn heading(self) -> &'static str {
        match self {
            Self::BuiltIn => "Built-in rules",
            Self::Pack => "Packs",
            Self::User => "Your rules",
            Self::Guest => "Rules from your other machines",
            Self::Project => "This project's rules",
        }
    }
}

#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum State {
    On,
    Off,
    /// The rule would allow something, and its file is not trusted.
    Untrusted,
}

impl<'a> Item<'a> {
    fn of_rule(rule: &'a Rule, origin: Origin, state: State) -> Self {
        Self {
            name: rule.name(),
            origin,
            action: rule.action_name(),
            state,
            matches: rule.conditions(),
            exceptions: Vec::new(),
            source: rule.source.clone(),
        }
    }

    fn of_built_in(rule: &'a Rule, in_force: &[&'a RuleSet]) -> Self {
        let is_disabled = in_force.iter().any(|set| set.disabled.contains(&rule.name()));
        let state = if is_disabled { State::Off } else { State::On };
        let mut item = Self::of_rule(rule, Origin::BuiltIn, state);
        for exception in in_force.iter().flat_map(|set| &set.exceptions) {
            if exception.rule == rule.name() {
                item.exceptions.push(exception.pattern.as_str());
            }
        }
        item
    }

    fn of_pack(pack: &'a Pack, in_force: &[&RuleSet]) -> Self {
        let is_enabled = in_force.iter().any(|set| pack.is_among(&set.packs));
        Self {
            name: pack.name,
            origin: Origin::Pack,
            action: if pack.name == CONFINED_PACK { "confine" } else { "allow" },
            state: if is_enabled { State::On } else { State::Off },
            matches: pack.about.into(),
            exceptions: Vec::new(),
            source: format!("rules/packs/{}.yaml", pack.name),
        }
    }

    fn of_written(rule: &'a Rule, layer: &Layer) -> Self {
        let origin = match layer.author {
            Author::User => Origin::User,
            Author::Guest => Origin::Guest,
            Author::Project => Origin::Project,
        };
        let lacks_trust = rule.action == Action::Allow && !layer.trusted;
        let state = if lacks_trust { State::Untrusted } else { State::On };
        Self::of_rule(rule, origin, state)
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let title = format!("{}  ({})", self.name, self.source);
        writeln!(out, "  {:<9}  {:<7}  {}", self.state, self.action, visible(&title))?;
        writeln!(out, "{:DETAIL_INDENT$}{}", "", visible(&self.matches))?;
        if !self.exceptions.is_empty() {
            writeln!(out, "{:DETAIL_INDENT$}except: {}", "", visible(&self.exceptions.join(", ")))?;
        }
        Ok(())
    }
}

/// If a file of rules is broken, this prints the list and then fails.
pub fn print(rulebook: &Rulebook, project: &Project, format: Format) -> Result<()> {
    let layers = rulebook.layers(project);
    let items = items(&layers);
    let mut out = io::stdout().lock();
    match format {
        Format::Json => write_json(&mut out, &items)?,
        Format::Text => {
            write_items(&mut out, &items)?;
            if rulebook.untrusted(project) {
                write_what_trust_allows(&mut out, &layers)?;
            }
        }
    }
    let problems = rulebook.problems();
    ensure!(problems.is_empty(), problems.join("\n"));
    Ok(())
}

fn items(layers: &[Layer]) -> Vec<Item<'_>> {
    let in_force: Vec<&RuleSet> = layers.iter().filter_map(Layer::in_force).collect();
    let mut items = Vec::new();
    for rule in built_in() {
        items.push(Item::of_built_in(rule, &in_force));
    }
    for pack in PACKS.iter() {
        items.push(Item::of_pack(pack, &in_force));
    }
    for layer in layers {
        let Some(written) = layer.written() else { continue };
        for rule in &written.rules {
            items.push(Item::of_written(rule, layer));
        }
    }
    items
}

fn write_items(out: &mut impl Write, items: &[Item]) -> io::Result<()> {
    for group in items.chunk_by(|item, next| item.origin == next.origin) {
        writeln!(out, "{}", group[0].origin.heading())?;
        for item in group {
            item.write(out)?;
        }
    }
    Ok(())
}

fn write_what_trust_allows(out: &mut impl Write, layers: &[Layer]) -> io::Result<()> {
    writeln!(out, "\nThis project's rules only tighten until you run `cube rules trust`. Then the file:")?;
    let untrusted = layers.iter().filter(|layer| !layer.trusted).filter_map(Layer::written);
    for loosening in untrusted.flat_map(RuleSet::loosenings) {
        writeln!(out, "  {}", visible(&loosening))?;
    }
    Ok(())
}
