//! `cube rules list`: every rule that bears on a project, with where it comes from and whether it is in force.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::call::Action;
use crate::cli::audit::write_json;
use crate::gate::{PACKS, Rule, RuleSet, built_in};
use crate::project::Project;
use crate::rulebook::{Layer, Rulebook};
use crate::text::visible;

#[derive(Serialize)]
struct Item<'a> {
    name: &'a str,
    /// `built-in`, `pack`, `user` or `project`.
    origin: &'static str,
    action: Action,
    /// `on`, `off` or `untrusted`.
    state: &'static str,
    matches: String,
    exceptions: Vec<&'a str>,
    source: String,
}

impl<'a> Item<'a> {
    fn of(rule: &'a Rule, origin: &'static str, state: &'static str) -> Self {
        let (matches, source) = (rule.conditions(), rule.source.clone());
        Self { name: rule.name(), origin, action: rule.action, state, matches, exceptions: Vec::new(), source }
    }
}

/// Fails, after the list, if a file is broken.
pub fn print(rulebook: &Rulebook, project: &Project, json: bool) -> Result<()> {
    let layers = rulebook.layers(project);
    let items = items(&layers);
    let mut out = io::stdout().lock();
    if json {
        write_json(&mut out, &items)?;
    } else {
        for group in items.chunk_by(|a, b| a.origin == b.origin) {
            writeln!(out, "{}", heading(group[0].origin))?;
            for item in group {
                let title = format!("{}  ({})", item.name, item.source);
                writeln!(out, "  {:<9}  {:<5}  {}", item.state, item.action, visible(&title))?;
                writeln!(out, "{:20}{}", "", visible(&item.matches))?;
                if !item.exceptions.is_empty() {
                    writeln!(out, "{:20}except: {}", "", visible(&item.exceptions.join(", ")))?;
                }
            }
        }
        if rulebook.untrusted(project) {
            writeln!(out, "\nThis project's rules only tighten until you run `cube rules trust`. Then the file:")?;
            let untrusted = layers.iter().filter(|layer| !layer.trusted).filter_map(Layer::written);
            untrusted.flat_map(RuleSet::loosenings).try_for_each(|line| writeln!(out, "  {}", visible(&line)))?;
        }
    }
    let troubles = rulebook.problems();
    ensure!(troubles.is_empty(), troubles.join("\n"));
    Ok(())
}

fn heading(origin: &str) -> &'static str {
    match origin {
        "built-in" => "Built-in rules",
        "pack" => "Packs",
        "user" => "Your rules",
        _ => "This project's rules",
    }
}

fn items(layers: &[Layer]) -> Vec<Item<'_>> {
    let sets: Vec<&RuleSet> = layers.iter().filter_map(Layer::in_force).collect();
    let state = |on| if on { "on" } else { "off" };
    let mut items = Vec::new();
    for rule in built_in() {
        let is_on = !sets.iter().any(|set| set.disabled.contains(&rule.name()));
        let exceptions = sets.iter().flat_map(|set| &set.exceptions).filter(|it| it.rule == rule.name());
        let exceptions = exceptions.map(|exception| exception.pattern.as_str()).collect();
        items.push(Item { exceptions, ..Item::of(rule, "built-in", state(is_on)) });
    }
    items.extend(PACKS.iter().map(|pack| Item {
        name: pack.name,
        origin: "pack",
        action: Action::Allow,
        state: state(sets.iter().any(|set| set.packs.contains(&pack.name))),
        matches: pack.about.into(),
        exceptions: Vec::new(),
        source: format!("rules/packs/{}.yaml", pack.name),
    }));
    for layer in layers {
        for rule in layer.written().iter().flat_map(|set| &set.rules) {
            let state = if layer.trusted || rule.action != Action::Allow { "on" } else { "untrusted" };
            items.push(Item::of(rule, if layer.is_users { "user" } else { "project" }, state));
        }
    }
    items
}
