//! Works out what a DELETE would remove, within a bound: "412 files, 38 MB; 3 are not in git".

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ignore::WalkBuilder;

use crate::call::{Class, Effects, Verdict};
use crate::config::Paths;
use crate::platform::git::{self, Reply};
use crate::project::is_checkout;
use crate::text::count;

const MAX_FILES: usize = 100_000;
const MAX_REPOSITORIES: usize = 20;
/// For the walk.
const TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Doomed {
    files: Vec<PathBuf>,
    bytes: u64,
    complete: bool,
}

/// `None` if the call names nothing that it would delete. Can take a few seconds.
pub fn removal_preview(verdict: &Verdict, paths: &Paths) -> Option<String> {
    let classes = verdict.parts.iter().map(|part| part.class);
    let parts: Vec<(Class, &Effects)> = classes.zip(&verdict.effects).collect();
    let last_deletion = parts.iter().rposition(|(_, effects)| !effects.deletes.is_empty())?;
    let mut targets: Vec<PathBuf> = verdict.effects.iter().flat_map(|effects| effects.deletes.clone()).collect();
    targets.sort();
    targets.dedup_by(|inner, outer| inner.starts_with(outer));

    let has_unlisted = parts.iter().any(|(class, effects)| *class == Class::Delete && effects.unlisted_changes);
    let more = if has_unlisted { "; and more that cannot be listed" } else { "" };
    let mut doomed = walk(&targets);
    // What comes before the last deletion can put other files in its way, as in `mv notes old && rm -r old`.
    let is_doomed = |file: &PathBuf| targets.iter().any(|target| file.starts_with(target) || target.starts_with(file));
    for (class, effects) in &parts[..last_deletion] {
        let may_write_anywhere = effects.unlisted_changes && *class != Class::Delete;
        if may_write_anywhere || effects.writes.iter().any(is_doomed) {
            doomed.complete = false;
        }
    }
    if doomed.files.is_empty() && doomed.complete {
        return (!has_unlisted).then(|| "no files".into());
    }
    let files = doomed.files.len();
    let bound = if doomed.complete { "" } else { "at least " };
    let in_git = match losses(&doomed.files, &targets, paths) {
        Some(losses) if losses.untracked + losses.changed > 0 => losses.describe(bound),
        Some(_) if doomed.complete && files == 1 => "it is in git".into(),
        Some(_) if doomed.complete => "all are in git".into(),
        _ => "whether all are in git is not known".into(),
    };
    Some(format!("{bound}{}, {}; {in_git}{more}", count(files, "file"), size(doomed.bytes)))
}

/// The files that git could not bring back as they are.
#[derive(Default)]
struct Losses {
    untracked: usize,
    changed: usize,
}

impl Losses {
    fn describe(&self, bound: &str) -> String {
        let clause = |files: usize, one: &str, many: &str| match files {
            0 => None,
            1 => Some(format!("{bound}1 {one}")),
            _ => Some(format!("{bound}{files} {many}")),
        };
        let untracked = clause(self.untracked, "is not in git", "are not in git");
        let changed = clause(self.changed, "has uncommitted changes", "have uncommitted changes");
        untracked.into_iter().chain(changed).collect::<Vec<_>>().join(", and ")
    }
}

fn walk(targets: &[PathBuf]) -> Doomed {
    let deadline = Instant::now() + TIME;
    let mut doomed = Doomed { complete: true, ..Doomed::default() };
    for target in targets {
        // A link is removed, not what it points to.
        let is_folder = fs::symlink_metadata(target).is_ok_and(|found| found.is_dir());
        let inside = is_folder.then(|| WalkBuilder::new(target).standard_filters(false).build()).into_iter().flatten();
        for path in inside.map(|found| found.map(ignore::DirEntry::into_path)).chain([Ok(target.clone())]) {
            if doomed.files.len() >= MAX_FILES || Instant::now() > deadline {
                return Doomed { complete: false, ..doomed };
            }
            doomed.complete &= path.is_ok();
            if let Ok(path) = path
                && let Some(file) = fs::symlink_metadata(&path).ok().filter(|found| !found.is_dir())
            {
                doomed.bytes = doomed.bytes.saturating_add(file.len());
                doomed.files.push(path);
            }
        }
    }
    doomed
}

/// Only a repository that outlives the deletion counts. `None` if git does not say.
fn losses(files: &[PathBuf], targets: &[PathBuf], paths: &Paths) -> Option<Losses> {
    let tops = targets.iter().filter_map(|target| target.ancestors().skip(1).find(|above| is_checkout(above)));
    let outlives = |top: &&Path| !targets.iter().any(|target| target.starts_with(top.join(".git")));
    let tops: BTreeSet<&Path> = tops.collect();
    if tops.len() > MAX_REPOSITORIES {
        return None;
    }
    let mut is_as_committed = HashMap::new();
    for top in tops.into_iter().filter(outlives) {
        is_as_committed.extend(tracked_files(top, paths)?);
    }
    let mut losses = Losses::default();
    for file in files {
        match is_as_committed.get(file) {
            None => losses.untracked += 1,
            Some(false) => losses.changed += 1,
            Some(true) => {}
        }
    }
    Some(losses)
}

/// Each file in a repository's index, with whether it is as the last commit has it.
fn tracked_files(top: &Path, paths: &Paths) -> Option<HashMap<PathBuf, bool>> {
    let Reply::Output(index) = git::ask(top, &["ls-files", "-v", "-z"], paths) else { return None };
    let compare = ["diff-index", "--numstat", "-z", "--ignore-submodules", "HEAD", "--"];
    let differences = match git::ask(top, &compare, paths) {
        Reply::Output(differences) => differences,
        // Before the first commit, git has no file as committed.
        Reply::Refused => return Some(HashMap::new()),
        Reply::Unknown => return None,
    };
    let changed: HashSet<&[u8]> = records(&differences).map(git::name_in_numstat).collect();

    let mut files = HashMap::new();
    for record in records(&index) {
        let (tag, name) = record.split_at_checked(2)?;
        // Under any other tag, git has been told not to look at the file.
        let is_watched = tag == b"H ";
        files.insert(top.join(OsStr::from_bytes(name)), is_watched && !changed.contains(name));
    }
    Some(files)
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

fn size(bytes: u64) -> String {
    let unit =
        [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter().find(|(unit, _)| bytes as f64 >= *unit);
    match unit.map(|(unit, name)| (bytes as f64 / unit, name)) {
        Some((amount, name)) if amount < 9.95 => format!("{amount:.1} {name}"),
        Some((amount, name)) => format!("{amount:.0} {name}"),
        None => count(bytes as usize, "byte"),
    }
}
