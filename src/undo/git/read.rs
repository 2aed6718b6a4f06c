//! Asks git for a repository's state, in ways that write nothing and run nothing.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, bail};

use super::{Item, Items, Refs};
use crate::config::Paths;
use crate::platform::git::{self, Reply};

/// Two marks, then the id and the name. The first is `*` for the branch that is checked out here. The second is `s`
/// for a symbolic ref, and `w` for a branch that some worktree has checked out.
const REF_FORMAT: &str = "--format=%(HEAD)\
    %(if)%(symref)%(then)s%(else)%(if)%(worktreepath)%(then)w%(else)-%(end)%(end)%(objectname) %(refname)";

pub(super) const KEPT_REFS: [&str; 5] = ["refs/heads", "refs/tags", "refs/notes", "refs/remotes", "refs/stash"];

pub fn read_refs(checkout: &Path, paths: &Paths) -> Result<Refs> {
    let listing = ask(checkout, &[&["for-each-ref", REF_FORMAT], &KEPT_REFS[..]].concat(), paths)?;
    let mut refs = Refs::default();
    for line in listing.split(|byte| *byte == b'\n') {
        let [head_mark, other_mark, rest @ ..] = line else { continue };
        let Some((id, name)) = split_once(rest, b' ') else { continue };
        if name == b"refs/stash" {
            let stashes = ask(checkout, &["log", "--walk-reflogs", "--format=%H %gs", "refs/stash", "--"], paths)?;
            refs.items.insert(Item::Stash, stashes);
            continue;
        }
        let item = Item::Ref(name.to_vec());
        match (head_mark, other_mark) {
            (_, b's') => continue,
            (b'*', _) => _ = refs.items.insert(Item::Head, name.to_vec()),
            (_, b'w') => _ = refs.elsewhere.insert(item.clone()),
            _ => {}
        }
        refs.items.insert(item, id.to_vec());
    }
    if refs.checked_out().is_none() {
        // The branch has no commit yet, or else HEAD is detached.
        let head = ask(checkout, &["symbolic-ref", "--quiet", "HEAD"], paths)
            .or_else(|_| ask(checkout, &["rev-parse", "--verify", "HEAD"], paths))?;
        refs.items.insert(Item::Head, head.trim_ascii_end().to_vec());
    }
    Ok(refs)
}

/// The index as git lists it. Unlike the file, this stays the same when git only refreshes what it knows of times.
pub fn read_index(checkout: &Path, paths: &Paths) -> Result<Vec<u8>> {
    ask(checkout, &["ls-files", "--stage", "-v", "-z"], paths)
}

/// The path of each record of [`read_index`], with what is said of it.
pub(super) fn index_records(index: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let records = index.split(|byte| *byte == 0).filter_map(|record| split_once(record, b'\t'));
    records.map(|(facts, path)| (path, facts))
}

/// `path` starts at the top of the checkout.
pub fn has_entry_at_or_below(index: &[u8], path: &Path) -> bool {
    index_records(index).any(|(tracked, _)| Path::new(OsStr::from_bytes(tracked)).starts_with(path))
}

pub fn index_entries(index: &[u8]) -> Items {
    let mut entries = Items::new();
    for (path, facts) in index_records(index) {
        let stages = entries.entry(Item::Index(path.to_vec())).or_default();
        stages.extend_from_slice(facts);
        stages.push(b'\n');
    }
    entries
}

pub(super) fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = memchr::memchr(separator, bytes)?;
    Some((&bytes[..at], &bytes[at + 1..]))
}

fn ask(checkout: &Path, arguments: &[&str], paths: &Paths) -> Result<Vec<u8>> {
    match git::ask(checkout, arguments, paths) {
        Reply::Output(output) => Ok(output),
        Reply::Refused => bail!("git cannot read the repository in {}", checkout.display()),
        Reply::Unknown => bail!("git did not answer in time in {}", checkout.display()),
    }
}
