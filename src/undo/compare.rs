//! Finds the changes between two snapshots of the same roots.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use jiff::Timestamp;

use super::entry::{ContentId, Entry, Listing, Skip};
use super::git::{self, Items, Refs, Repository};
use super::snapshot::{Snapshot, descendants};
use super::step::{Change, Comparison, Subject, Value, entry_of};
use super::store::Contents;

/// A file's times come from a clock that may lag this far behind the system's.
const CLOCK_SLACK: Duration = Duration::from_millis(20);

pub fn compare(before: &Snapshot, after: &Snapshot, contents: Contents) -> Result<Comparison> {
    let mut comparison = Comparison::default();
    for (old, new) in before.roots.iter().zip(&after.roots) {
        compare_entries(&old.path, old.entry, new.entry, contents, &mut comparison.changes)?;
    }

    // A worktree that one root skipped may be a root of its own.
    let is_covered_elsewhere = |change: &Change| {
        let was_skipped = entry_of(&change.before).and_then(Entry::skip) == Some(Skip::Worktree);
        was_skipped && change.subject.path().is_some_and(|path| before.has_root(path))
    };
    comparison.changes.retain(|change| !is_covered_elsewhere(change));

    // Where git could tell a repository's state, that stands for most of its files.
    let mut understood = Vec::new();
    for new in &after.repositories {
        // One that was deleted and made anew has nothing in common with the last, so its files are compared.
        let old = before.repositories.iter().find(|old| old.checkout == new.checkout && old.born == new.born);
        let makes_it = |change: &Change| change.subject.path() == Some(&new.own_folder) && change.before.is_none();
        if old.is_some() || comparison.changes.iter().any(makes_it) {
            compare_repository(old, new, contents, &mut comparison)?;
            understood.push((new, old.is_none()));
        }
    }
    comparison.changes.retain(|change| counts_as_a_file(change, &understood));
    comparison.changes.sort_by(|one, other| one.subject.cmp(&other.subject));
    comparison.changes.dedup_by(|one, other| one.subject == other.subject);
    Ok(comparison)
}

fn compare_entries(
    path: &Path,
    before: Option<Entry>,
    after: Option<Entry>,
    contents: Contents,
    changes: &mut Vec<Change>,
) -> Result<()> {
    // A file that was replaced by a socket, or that went during the scan, is as good as deleted.
    let after = after.filter(|entry| entry.skip() != Some(Skip::Special));
    // A build folder is no loss, so a file or a link in its place is simply new.
    let is_file_now = matches!(after, Some(Entry::File { .. } | Entry::Link { .. }));
    let before = before.filter(|entry| !(is_file_now && entry.skip() == Some(Skip::Build)));
    if before == after || is_beside_the_point(before, after) {
        return Ok(());
    }
    let value = |entry: Option<Entry>| entry.map(|entry| Value::Entry(entry.without_listing()));
    if value(before) != value(after) {
        changes.push(Change { subject: Subject::Path(path.to_owned()), before: value(before), after: value(after) });
    }
    // What a skipped folder holds is not known.
    if [before, after].iter().flatten().any(|entry| entry.skip().is_some()) {
        return Ok(());
    }

    let listing = |entry| match entry {
        Some(Entry::Folder { listing, .. }) => contents.read_value(listing),
        _ => Ok(Listing::new()),
    };
    let old = listing(before)?;
    let new = listing(after)?;
    for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        compare_entries(&path.join(name), old.get(name).copied(), new.get(name).copied(), contents, changes)?;
    }
    Ok(())
}

/// Whether the difference is one that an undo has no reason to put back.
fn is_beside_the_point(before: Option<Entry>, after: Option<Entry>) -> bool {
    match (before, after.and_then(Entry::skip)) {
        // A build folder that is only now looked into was not made by the call, and an undo must not empty it.
        (Some(Entry::Skipped { why, .. }), _) => !why.is_a_loss(),
        // The call made a kind of folder that is never kept, and that can stay.
        (None, Some(why)) => matches!(why, Skip::Build | Skip::Worktree | Skip::Cube | Skip::Chosen),
        // A tool filled an empty folder.
        (Some(Entry::Folder { listing, .. }), Some(Skip::Build)) => listing == ContentId::of_empty_listing(),
        _ => false,
    }
}

/// The files that seem new, but are older than the call and are nowhere in the snapshot from before it.
///
/// They were moved here from a place that is not kept, so removing one would remove the only copy.
pub fn moved_in(changes: &[Change], before: &Snapshot, began: Timestamp, contents: Contents) -> Result<Vec<Subject>> {
    let began = SystemTime::UNIX_EPOCH + Duration::from_micros(began.as_microsecond().unsigned_abs());
    let is_earlier = |time: io::Result<SystemTime>| time.is_ok_and(|time| time < began - CLOCK_SLACK);
    let mut suspects = Vec::new();
    for change in changes.iter().filter(|change| change.before.is_none()) {
        let Some(Entry::File { content, .. }) = entry_of(&change.after) else { continue };
        let Some(Ok(metadata)) = change.subject.path().map(Path::symlink_metadata) else { continue };
        // One that was moved and then edited may well have come from the project.
        if metadata.nlink() == 1 && is_earlier(metadata.created()) && is_earlier(metadata.modified()) {
            suspects.push((&change.subject, content));
        }
    }

    let mut kept: HashSet<_> = changes.iter().filter_map(|change| entry_of(&change.before)?.content()).collect();
    // Nearly always it came from a name that has gone, and the whole snapshot need not be read.
    if suspects.iter().any(|(_, content)| !kept.contains(content)) {
        for root in &before.roots {
            let Some(entry) = root.entry else { continue };
            let inside = descendants(&root.path, entry, contents)?.into_iter().map(|(_, inner)| inner);
            kept.extend(inside.chain([entry]).filter_map(Entry::content));
        }
    }
    suspects.retain(|(_, content)| !kept.contains(content));
    Ok(suspects.into_iter().map(|(subject, _)| subject.clone()).collect())
}

/// `old` is `None` for a repository that the call made.
fn compare_repository(
    old: Option<&Repository>,
    new: &Repository,
    contents: Contents,
    comparison: &mut Comparison,
) -> Result<()> {
    let subject = |item| Subject::Git { checkout: new.checkout.clone(), item };
    let mut differences = Vec::new();
    if old.is_none_or(|old| (old.refs, old.index) != (new.refs, new.index)) {
        let old_refs: Refs = old.map(|old| contents.read_value(old.refs)).transpose()?.unwrap_or_default();
        let new_refs: Refs = contents.read_value(new.refs)?;
        let is_ours = |item: &git::Item| !old_refs.elsewhere.contains(item) && !new_refs.elsewhere.contains(item);
        differences = different_items(&old_refs.items, &new_refs.items);
        differences.retain(|(item, ..)| is_ours(item));
        // What is known of a remote stays as true as it was, so it comes back only if it was deleted.
        differences.retain(|(item, _, after)| !item.is_remote() || after.is_none() || old.is_none());
        comparison.checked_out.extend(new_refs.checked_out().map(subject));
    }
    if old.is_none_or(|old| old.index != new.index) {
        let old_index = old.map(|old| contents.read(old.index)).transpose()?.unwrap_or_default();
        let new_index = contents.read(new.index)?;
        differences.extend(different_items(&git::index_entries(&old_index), &git::index_entries(&new_index)));
    }
    for (item, before, after) in differences {
        comparison.changes.push(Change { subject: subject(item), before, after });
    }
    Ok(())
}

fn different_items(old: &Items, new: &Items) -> Vec<(git::Item, Option<Value>, Option<Value>)> {
    let added = new.keys().filter(|item| !old.contains_key(item));
    let different = old.keys().filter(|item| old.get(item) != new.get(item)).chain(added);
    let value = |items: &Items, item| items.get(item).cloned().map(Value::Git);
    different.map(|item| (item.clone(), value(old, item), value(new, item))).collect()
}

/// `understood` has the repositories whose state was compared, and for each whether the call made it.
fn counts_as_a_file(change: &Change, understood: &[(&Repository, bool)]) -> bool {
    let Some(path) = change.subject.path() else { return true };
    let holders = understood.iter().filter(|(repository, _)| path.starts_with(&repository.common_folder));
    // A submodule's folder lies inside that of its parent.
    let nearest = holders.max_by_key(|(repository, _)| repository.common_folder.as_os_str().len());
    let Some(&(repository, is_new)) = nearest else { return true };
    if is_new {
        // It is removed as a whole, with whatever it holds by then.
        return path == repository.own_folder;
    }
    if git::is_object(path) {
        // Git only adds and removes objects. One that has changed was damaged by something else.
        return change.before.is_some();
    }
    let is_of_a_removed_worktree = change.after.is_none() && git::is_of_a_missing_worktree(path, repository);
    is_of_a_removed_worktree || git::is_restored_as_a_file(path, repository)
}
