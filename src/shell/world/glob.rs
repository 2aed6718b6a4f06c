//! Finds the files that a glob matches. As in zsh, `**` goes down through folders, and `***` through links too.

use std::collections::HashSet;

use super::{World, absolute};
use crate::shell::budget::cost;
use crate::shell::{Entry, wildcard};

/// How many pairs of characters can be compared for one unit of the budget.
const COMPARISONS_PER_UNIT: usize = 64;

/// The sorted matches, written as the pattern is.
pub fn matches(world: &World, cwd: &str, pattern: &str) -> Vec<String> {
    let glob = Glob { world, cwd };
    let mut found = vec![String::new()];
    let mut names = pattern.split('/').peekable();
    while let Some(name) = names.next() {
        let slash = if names.peek().is_some() { "/" } else { "" };
        if wildcard::is_pattern(name) {
            found = glob.matches_in(found, name, slash);
            continue;
        }
        world.budget.spend(found.len() * (1 + cost::of_copying(name)));
        for path in &mut found {
            path.push_str(&wildcard::unescape(name));
            path.push_str(slash);
        }
    }

    // A plain name was added above without a look at the disk.
    let last_name = pattern.rsplit('/').next().unwrap_or_default();
    if !wildcard::is_pattern(last_name) {
        found.retain(|path| glob.exists(path));
    }
    found.sort();
    found.dedup();
    found
}

struct Glob<'a> {
    world: &'a World<'a>,
    cwd: &'a str,
}

impl Glob<'_> {
    fn absolute(&self, path: &str) -> String {
        absolute(Some(self.cwd), path).unwrap_or_default()
    }

    fn exists(&self, path: &str) -> bool {
        let place = self.world.place_of_entry(&self.absolute(path));
        self.world.entry(&place.real).is_some()
    }

    /// What one name of the pattern matches in the folders. `slash` follows that name, and is empty after the last.
    fn matches_in(&self, mut folders: Vec<String>, pattern: &str, slash: &str) -> Vec<String> {
        let wants_folders = !slash.is_empty();
        let descends = wants_folders && matches!(pattern, "**" | "***");
        let follows_links = descends && pattern == "***";
        let mut followed = HashSet::new();
        let mut found = Vec::new();
        while let Some(folder) = folders.pop() {
            for (name, entry) in self.world.list(&self.absolute(&folder)) {
                let is_affordable = self.world.budget.spend(pattern.len() * name.len() / COMPARISONS_PER_UNIT);
                if !is_affordable || !wildcard::matches_name(pattern, &name) {
                    continue;
                }
                let path = format!("{folder}{name}{slash}");
                let goes_down = match entry {
                    Entry::File if wants_folders => continue,
                    Entry::Folder => descends,
                    Entry::Link(_) if follows_links => {
                        let target = self.world.follow(&self.absolute(&format!("{folder}{name}")));
                        followed.insert(target)
                    }
                    _ => false,
                };
                if goes_down {
                    folders.push(path);
                } else {
                    found.push(path);
                }
            }
            // `**/` also matches no folder at all.
            if descends {
                found.push(folder);
            }
        }
        found
    }
}
