//! The deny and ask rules that travel with a link. The guest words them, and the host keeps them in a file for each guest.
//!
//! They stay while the link is down, or an agent could be rid of them by breaking it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Layer, edit};
use crate::config::{Paths, parse, write_atomically};
use crate::gate::RuleSet;

/// Only the deny and ask rules of the user's files. `None` if one of those cannot be read.
pub(super) fn worded(users_layers: &[Layer]) -> Option<String> {
    if users_layers.iter().any(|layer| layer.why_never_loaded().is_some()) {
        return None;
    }
    let rules = users_layers.iter().filter_map(Layer::written).flat_map(|set| set.tightenings().rules);
    let specs: Vec<_> = rules.map(|rule| rule.spec).collect();
    if specs.is_empty() { Some(String::new()) } else { edit::rules_document(specs).ok() }
}

/// Replaces the rules of the guest with this id. If they cannot be read, its last ones stay.
pub fn keep(paths: &Paths, machine: &str, id: &str, rules: &str) -> Result<()> {
    let plain = |text: &str| text.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let ending = format!(".{}.yaml", plain(id));
    let file = paths.linked_rules().join(format!("{}{ending}", plain(machine)));
    RuleSet::parse(rules, Path::new("the rules"))?;
    if !rules.is_empty() && parse::read(&file)?.as_deref() != Some(rules) {
        write_atomically(&file, rules)?;
    }
    for known in files(paths).into_iter().filter(|known| known.to_string_lossy().ends_with(&ending)) {
        if rules.is_empty() || known != file {
            fs::remove_file(known)?;
        }
    }
    Ok(())
}

pub(super) fn files(paths: &Paths) -> Vec<PathBuf> {
    let entries = fs::read_dir(paths.linked_rules()).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = entries.filter(|file| file.extension().is_some_and(|ending| ending == "yaml")).collect();
    files.sort();
    files
}
