//! Puts git's state back, through git's own commands and so under its own locks.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};

use super::Item;
use super::read::split_once;
use crate::config::Paths;
use crate::platform::git::change;

const REFLOG_MESSAGE: &str = "cube undo";
/// The mode of an index entry that names a commit of a submodule, which this repository does not hold.
const SUBMODULE_MODE: &[u8] = b"160000";

/// An item, the value that it has now, and the value that it is to have.
pub type Update<'a> = (&'a Item, Option<&'a [u8]>, Option<&'a [u8]>);

/// One stage of an index entry.
struct Stage<'a> {
    /// `S` if the file is left out of the worktree. It is in lower case if git is to assume that it is unchanged.
    tag: u8,
    mode: &'a [u8],
    id: &'a [u8],
    /// `MODE ID STAGE`.
    facts: &'a [u8],
}

fn lines(value: Option<&[u8]>) -> impl DoubleEndedIterator<Item = &[u8]> {
    value.unwrap_or_default().split(|byte| *byte == b'\n').filter(|line| !line.is_empty())
}

fn stages(value: Option<&[u8]>) -> impl Iterator<Item = Stage<'_>> {
    lines(value).filter_map(|line| {
        let (tag, facts) = split_once(line, b' ')?;
        let (mode, rest) = split_once(facts, b' ')?;
        let (id, _) = split_once(rest, b' ')?;
        Some(Stage { tag: *tag.first()?, mode, id, facts })
    })
}

/// Whether the repository has every object that the new values lead to.
pub fn has_objects(checkout: &Path, updates: &[Update], paths: &Paths) -> bool {
    let mut ids: Vec<&[u8]> = Vec::new();
    for &(item, _, wanted) in updates {
        match item {
            Item::Ref(_) | Item::Head => ids.extend(wanted.filter(|value| !value.starts_with(b"refs/"))),
            Item::Stash => ids.extend(lines(wanted).filter_map(|line| split_once(line, b' ')).map(|(id, _)| id)),
            Item::Index(_) => {
                ids.extend(stages(wanted).filter(|stage| stage.mode != SUBMODULE_MODE).map(|stage| stage.id));
            }
        }
    }
    let holds = |arguments: &[&str]| change(checkout, arguments, &ids.join(&b'\n'), paths).is_ok();
    let themselves = ["rev-list", "--no-walk", "--quiet", "--stdin"];
    // A partial clone may lack what these lead to. With that allowed, git no longer minds if they are missing too.
    let beyond = ["rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin", "--not", "--all"];
    ids.is_empty() || (holds(&themselves) && holds(&beyond))
}

pub fn write(checkout: &Path, updates: &[Update], paths: &Paths) -> Result<()> {
    let git = Git { checkout, paths };
    git.write_refs(updates)?;
    for &(item, _, wanted) in updates {
        match (item, wanted) {
            (Item::Head, Some(head)) => git.write_head(head)?,
            (Item::Stash, stashes) => git.write_stash(stashes)?,
            _ => {}
        }
    }
    git.write_index(updates)
}

struct Git<'a> {
    checkout: &'a Path,
    paths: &'a Paths,
}

impl Git<'_> {
    fn run(&self, arguments: &[&str], values: &[&[u8]], input: &[u8]) -> Result<()> {
        let values = values.iter().map(|value| OsStr::from_bytes(value));
        let words: Vec<&OsStr> = arguments.iter().map(OsStr::new).chain(values).collect();
        change(self.checkout, &words, input, self.paths)
    }

    /// Git refuses to move a ref that no longer has the value that was found.
    fn write_refs(&self, updates: &[Update]) -> Result<()> {
        let mut deletions = Vec::new();
        let mut others = Vec::new();
        for &(item, found, wanted) in updates {
            let Item::Ref(name) = item else { continue };
            let (script, words): (_, Vec<&[u8]>) = match (found, wanted) {
                (Some(found), None) => (&mut deletions, vec![b"delete", name, found]),
                (None, Some(wanted)) => (&mut others, vec![b"create", name, wanted]),
                (Some(found), Some(wanted)) => (&mut others, vec![b"update", name, wanted, found]),
                (None, None) => continue,
            };
            script.extend(words.join(&b' '));
            script.push(b'\n');
        }
        // `a/b` cannot be made in the transaction that deletes `a`.
        for script in [deletions, others] {
            if !script.is_empty() {
                self.run(&["update-ref", "--no-deref", "-m", REFLOG_MESSAGE, "--stdin"], &[], &script)?;
            }
        }
        Ok(())
    }

    fn write_head(&self, head: &[u8]) -> Result<()> {
        if head.starts_with(b"refs/") {
            self.run(&["symbolic-ref", "-m", REFLOG_MESSAGE, "HEAD"], &[head], &[])
        } else {
            self.run(&["update-ref", "--no-deref", "-m", REFLOG_MESSAGE, "HEAD"], &[head], &[])
        }
    }

    /// The stash is the log of one ref, so it is built again from its oldest entry.
    fn write_stash(&self, stashes: Option<&[u8]>) -> Result<()> {
        self.run(&["update-ref", "-d", "refs/stash"], &[], &[])?;
        for line in lines(stashes).rev() {
            let (id, message) = split_once(line, b' ').context("a stash has no id")?;
            let message = if message.is_empty() { REFLOG_MESSAGE.as_bytes() } else { message };
            self.run(&["update-ref", "--create-reflog", "-m"], &[message, b"refs/stash", id], &[])?;
        }
        Ok(())
    }

    fn write_index(&self, updates: &[Update]) -> Result<()> {
        let mut removals = Vec::new();
        let mut additions = Vec::new();
        let mut left_out = Vec::new();
        let mut assumed_unchanged = Vec::new();
        for &(item, found, wanted) in updates {
            let Item::Index(path) = item else { continue };
            // Mode 0 removes all the stages of a path.
            if let Some(stage) = stages(found).next() {
                removals.extend([b"0 ", stage.id, b"\t", path, b"\0"].concat());
            }
            for stage in stages(wanted) {
                additions.extend([stage.facts, b"\t", path, b"\0"].concat());
                if stage.tag.eq_ignore_ascii_case(&b'S') {
                    left_out.extend([path, &b"\0"[..]].concat());
                }
                if stage.tag.is_ascii_lowercase() {
                    assumed_unchanged.extend([path, &b"\0"[..]].concat());
                }
            }
        }
        let runs: [(&[&str], Vec<u8>); 3] = [
            (&["update-index", "-z", "--index-info"], [removals, additions].concat()),
            (&["update-index", "--skip-worktree", "-z", "--stdin"], left_out),
            (&["update-index", "--assume-unchanged", "-z", "--stdin"], assumed_unchanged),
        ];
        for (arguments, input) in runs {
            if !input.is_empty() {
                self.run(arguments, &[], &input)?;
            }
        }
        Ok(())
    }
}
