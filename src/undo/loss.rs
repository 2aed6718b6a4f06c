//! Finds, among the files that a call would destroy, one that a snapshot has not kept.

use std::path::{Path, PathBuf};

use anyhow::Result;
use globset::GlobBuilder;

use super::entry::{Entry, Listing, Skip};
use super::git;
use super::intent::{Doomed, Which};
use super::snapshot::{Lookup, Snapshot};
use super::store::Contents;

pub enum Fate {
    Kept,
    /// This path, which would be missed, was skipped.
    Lost(PathBuf, Skip),
    /// The snapshot has no picture of the place at all.
    NotCovered,
}

pub fn fate(doomed: &Doomed, snapshot: &Snapshot, contents: Contents) -> Result<Fate> {
    let mut skipped = Vec::new();
    match snapshot.look_up(doomed.path, contents)? {
        Lookup::NotCovered => return Ok(Fate::NotCovered),
        Lookup::Absent => {}
        Lookup::InSkipped(folder, why) => skipped.push((folder, why)),
        Lookup::Found(entry) => find_skipped(doomed.path, entry, contents, &mut skipped)?,
    }
    for (path, why) in skipped {
        let has_root_of_its_own = snapshot.has_root(&path) && why == Skip::Worktree;
        if why.is_a_loss() && !has_root_of_its_own && is_reached(doomed, &path, why, snapshot, contents)? {
            return Ok(Fate::Lost(path, why));
        }
    }
    Ok(Fate::Kept)
}

fn find_skipped(path: &Path, entry: Entry, contents: Contents, skipped: &mut Vec<(PathBuf, Skip)>) -> Result<()> {
    match entry {
        Entry::Skipped { why, .. } => skipped.push((path.to_owned(), why)),
        Entry::Folder { listing, .. } => {
            for (name, inner) in contents.read_value::<Listing>(listing)? {
                find_skipped(&path.join(name), inner, contents, skipped)?;
            }
        }
        Entry::File { .. } | Entry::Link { .. } => {}
    }
    Ok(())
}

fn is_reached(doomed: &Doomed, skipped: &Path, why: Skip, snapshot: &Snapshot, contents: Contents) -> Result<bool> {
    // Git leaves repositories alone, its own and any other.
    let is_safe_from_git = why == Skip::Worktree || git::is_bookkeeping(skipped);
    Ok(match doomed.which {
        Which::All | Which::Named([]) => true,
        // Nothing is known of the names in a folder that the user has left out.
        Which::Named(_) if why == Skip::Chosen => true,
        Which::Named(patterns) => {
            let mut names = skipped.strip_prefix(doomed.path).unwrap_or(skipped).iter();
            names.any(|name| patterns.iter().any(|pattern| may_match(pattern, name.as_ref())))
        }
        Which::Tracked => !is_safe_from_git && holds_tracked_file(skipped, snapshot, contents)?,
        Which::Untracked => {
            !is_safe_from_git && (skipped.is_dir() || !holds_tracked_file(skipped, snapshot, contents)?)
        }
    })
}

/// A pattern that cannot be read may match anything.
fn may_match(pattern: &str, name: &Path) -> bool {
    let Ok(glob) = GlobBuilder::new(pattern).case_insensitive(true).build() else { return true };
    glob.compile_matcher().is_match(name)
}

fn holds_tracked_file(path: &Path, snapshot: &Snapshot, contents: Contents) -> Result<bool> {
    for repository in &snapshot.repositories {
        if let Ok(inside) = path.strip_prefix(&repository.checkout)
            && git::has_entry_at_or_below(&contents.read(repository.index)?, inside)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
