//! Finds, among the files that a call would destroy, one that a snapshot has not kept.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use globset::{GlobBuilder, GlobSet};
use ignore::WalkBuilder;

use super::entry::{Entry, Listing, Skip};
use super::git;
use super::intent::{Doomed, Which};
use super::project::Job;
use super::snapshot::{Lookup, Snapshot};
use super::store::Contents;
use crate::platform::git::{Reply, ask};

/// A skipped folder with more names than this is taken to hold one that matches.
const MOST_NAMES_LOOKED_AT: usize = 50_000;

pub enum Fate {
    Kept,
    /// This path, which would be missed, was skipped.
    Lost(PathBuf, Skip),
    /// The snapshot has no picture of the place at all.
    NotCovered,
}

pub fn fate(doomed: &Doomed, snapshot: &Snapshot, job: Job) -> Result<Fate> {
    let contents = job.store.contents();
    let mut skipped = Vec::new();
    match snapshot.look_up(doomed.path, contents)? {
        Lookup::NotCovered => return Ok(Fate::NotCovered),
        Lookup::Absent => {}
        Lookup::InSkipped(folder, why) => skipped.push((folder, why)),
        Lookup::Found(entry) => find_skipped(doomed.path, entry, contents, &mut skipped)?,
    }
    for (path, why) in skipped {
        let has_root_of_its_own = snapshot.has_root(&path) && why == Skip::Worktree;
        if why.is_a_loss() && !has_root_of_its_own && is_reached(doomed, &path, why, snapshot, job)? {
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

fn is_reached(doomed: &Doomed, skipped: &Path, why: Skip, snapshot: &Snapshot, job: Job) -> Result<bool> {
    let patterns = match doomed.which {
        Which::All | Which::Named([]) => return Ok(true),
        Which::Named(patterns) => patterns,
        // Git leaves repositories alone, its own and any other.
        _ if why == Skip::Worktree || git::is_bookkeeping(skipped) => return Ok(false),
        which => return is_reached_by_git(which, skipped, snapshot, job),
    };
    let compile = |pattern: &String| GlobBuilder::new(pattern).case_insensitive(true).build().ok();
    // A pattern that cannot be read may match anything.
    let Some(globs) = patterns.iter().map(compile).collect::<Option<Vec<_>>>() else { return Ok(true) };
    let globs = GlobSet::new(globs)?;
    let matches = |name: &OsStr| globs.is_match(name);
    if skipped.strip_prefix(doomed.path).unwrap_or(skipped).iter().any(matches) {
        return Ok(true);
    }
    // The snapshot has none of the names in a folder that it skipped.
    let inside = WalkBuilder::new(skipped).standard_filters(false).build().enumerate();
    let mut names = inside.map(|(count, found)| found.ok().filter(|_| count < MOST_NAMES_LOOKED_AT));
    Ok(names.any(|found| found.is_none_or(|found| matches(found.file_name()))))
}

fn is_reached_by_git(which: Which, skipped: &Path, snapshot: &Snapshot, job: Job) -> Result<bool> {
    let folder = skipped.parent().unwrap_or(skipped);
    let succeeds = |arguments: &[&str]| {
        let words: Vec<&OsStr> = arguments.iter().map(OsStr::new).chain([skipped.as_os_str()]).collect();
        matches!(ask(folder, &words, job.paths), Reply::Output(_))
    };
    let is_tracked = holds_tracked_file(skipped, snapshot, job.store.contents())?;
    let may_be_untracked = !is_tracked || skipped.is_dir();
    Ok(match which {
        // Git can bring back a file that is as it was committed.
        Which::Tracked => is_tracked && !succeeds(&["diff-index", "--quiet", "HEAD", "--"]),
        Which::Unignored => may_be_untracked && !succeeds(&["check-ignore", "--quiet", "--"]),
        _ => may_be_untracked,
    })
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
