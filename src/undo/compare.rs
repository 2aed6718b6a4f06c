//! Finds the changes between two snapshots of the same roots.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::entry::{Entry, Listing, Skip};
use super::git::{self, Items, Refs, Repository};
use super::snapshot::Snapshot;
use super::step::{Change, Comparison, Subject, Value};
use super::store::Contents;

pub fn compare(before: &Snapshot, after: &Snapshot, contents: Contents) -> Result<Comparison> {
    let mut comparison = Comparison::default();
    for (old, new) in before.roots.iter().zip(&after.roots) {
        compare_entries(&old.path, old.entry, new.entry, contents, &mut comparison.changes)?;
    }

    // Where git could tell a repository's state, that stands for most of its files.
    let mut understood = Vec::new();
    for new in &after.repositories {
        let old = before.repositories.iter().find(|old| old.checkout == new.checkout);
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
    if before == after || is_nobodys_loss(before, after) {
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

/// Above all, a folder that is only now looked into was not made by the call, and an undo must not empty it.
fn is_nobodys_loss(before: Option<Entry>, after: Option<Entry>) -> bool {
    match (before.map(Entry::skip), after.and_then(Entry::skip)) {
        (Some(Some(why)), _) => !why.is_a_loss(),
        (None, Some(why)) => matches!(why, Skip::Build | Skip::Worktree | Skip::Cube | Skip::Chosen),
        (Some(None), Some(Skip::Build)) => before.is_some_and(Entry::is_folder),
        _ => false,
    }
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
    if old.is_none_or(|old| old.refs != new.refs) {
        let old_refs: Refs = old.map(|old| contents.read_value(old.refs)).transpose()?.unwrap_or_default();
        let new_refs: Refs = contents.read_value(new.refs)?;
        let is_ours = |item: &git::Item| !old_refs.elsewhere.contains(item) && !new_refs.elsewhere.contains(item);
        differences = different_items(&old_refs.items, &new_refs.items);
        differences.retain(|(item, ..)| is_ours(item));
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
        return change.after.is_none();
    }
    git::is_restored_as_a_file(path, repository)
}
