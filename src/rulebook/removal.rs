//! Works out what a DELETE would remove, within a bound: "412 files, 38 MB; 3 are not in git".

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ignore::{DirEntry, WalkBuilder};

use crate::call::{Class, Effects, Verdict};
use crate::config::Paths;
use crate::platform::git::{self, Reply};
use crate::project::is_checkout;
use crate::text::count;

const MAX_FILES: usize = 100_000;
const MAX_REPOSITORIES: usize = 20;
const MAX_WALK_TIME: Duration = Duration::from_secs(2);
/// In a record of `git ls-files -v`, the tag of a file that git looks at. Under any other it has been told not to.
const WATCHED_TAG: &[u8] = b"H ";
const SIZE_UNITS: [(f64, &str); 4] = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];

/// The files that a call would remove.
struct Removal {
    files: Vec<PathBuf>,
    bytes: u64,
    /// There can be no more than these.
    complete: bool,
}

/// `None` if the call names nothing that it would delete. Can take a few seconds.
pub fn removal_preview(verdict: &Verdict, paths: &Paths) -> Option<String> {
    let classes = verdict.parts.iter().map(|part| part.class);
    let parts: Vec<(Class, &Effects)> = classes.zip(&verdict.effects).collect();
    let last_deletion = parts.iter().rposition(|(_, effects)| !effects.deletes.is_empty())?;
    let has_unlisted = parts.iter().any(|(class, effects)| *class == Class::Delete && effects.unlisted_changes);

    let targets = outermost_targets(&verdict.effects);
    let mut removal = walk(&targets);
    // What comes before the last deletion can put other files in its way, as in `mv notes old && rm -r old`.
    for (class, effects) in &parts[..last_deletion] {
        if may_add_to(&targets, *class, effects) {
            removal.complete = false;
        }
    }
    if removal.files.is_empty() && removal.complete {
        return if has_unlisted { None } else { Some("no files".into()) };
    }

    let files = removal.files.len();
    let bound = if removal.complete { "" } else { "at least " };
    let in_git = match losses(&removal.files, &targets, paths) {
        Some(losses) if losses.untracked + losses.changed > 0 => losses.describe(bound),
        Some(_) if removal.complete && files == 1 => "it is in git".into(),
        Some(_) if removal.complete => "all are in git".into(),
        _ => "whether all are in git is not known".into(),
    };
    let more = if has_unlisted { "; and more that cannot be listed" } else { "" };
    Some(format!("{bound}{}, {}; {in_git}{more}", count(files, "file"), size(removal.bytes)))
}

/// What the call deletes, without what lies inside another target.
fn outermost_targets(effects: &[Effects]) -> Vec<PathBuf> {
    let mut targets: Vec<PathBuf> = effects.iter().flat_map(|effects| effects.deletes.clone()).collect();
    targets.sort();
    targets.dedup_by(|inner, outer| inner.starts_with(outer));
    targets
}

/// Whether a part may write in or around one of the targets.
fn may_add_to(targets: &[PathBuf], class: Class, effects: &Effects) -> bool {
    let may_write_anywhere = effects.unlisted_changes && class != Class::Delete;
    let overlaps = |file: &PathBuf| targets.iter().any(|target| file.starts_with(target) || target.starts_with(file));
    may_write_anywhere || effects.writes.iter().any(overlaps)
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
        let clauses: Vec<String> = untracked.into_iter().chain(changed).collect();
        clauses.join(", and ")
    }
}

fn walk(targets: &[PathBuf]) -> Removal {
    let deadline = Instant::now() + MAX_WALK_TIME;
    let mut removal = Removal { files: Vec::new(), bytes: 0, complete: true };
    for path in targets.iter().flat_map(|target| paths_removed_with(target)) {
        if removal.files.len() >= MAX_FILES || Instant::now() > deadline {
            removal.complete = false;
            break;
        }
        let Ok(path) = path else {
            removal.complete = false;
            continue;
        };
        if let Ok(metadata) = fs::symlink_metadata(&path)
            && !metadata.is_dir()
        {
            removal.bytes = removal.bytes.saturating_add(metadata.len());
            removal.files.push(path);
        }
    }
    removal
}

/// All that is inside the target, if it is a folder, and then the target itself.
fn paths_removed_with(target: &Path) -> impl Iterator<Item = Result<PathBuf, ignore::Error>> {
    // A link is removed, not what it points to.
    let is_folder = fs::symlink_metadata(target).is_ok_and(|found| found.is_dir());
    let walk = is_folder.then(|| WalkBuilder::new(target).standard_filters(false).build());
    let inside = walk.into_iter().flatten().map(|found| found.map(DirEntry::into_path));
    inside.chain([Ok(target.to_owned())])
}

/// How git has a file that is in its index.
enum Tracked {
    AsCommitted,
    MayDiffer,
}

/// Only a repository that outlives the deletion counts. `None` if git does not say.
fn losses(files: &[PathBuf], targets: &[PathBuf], paths: &Paths) -> Option<Losses> {
    let checkouts: BTreeSet<&Path> = targets.iter().filter_map(|target| checkout_above(target)).collect();
    if checkouts.len() > MAX_REPOSITORIES {
        return None;
    }
    let mut tracked = HashMap::new();
    for checkout in checkouts {
        let git_folder = checkout.join(".git");
        let outlives_deletion = !targets.iter().any(|target| target.starts_with(&git_folder));
        if outlives_deletion {
            tracked.extend(tracked_files(checkout, paths)?);
        }
    }

    let mut losses = Losses::default();
    for file in files {
        match tracked.get(file) {
            None => losses.untracked += 1,
            Some(Tracked::MayDiffer) => losses.changed += 1,
            Some(Tracked::AsCommitted) => {}
        }
    }
    Some(losses)
}

fn checkout_above(path: &Path) -> Option<&Path> {
    path.ancestors().skip(1).find(|above| is_checkout(above))
}

/// Each file in a repository's index.
fn tracked_files(top: &Path, paths: &Paths) -> Option<HashMap<PathBuf, Tracked>> {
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
        let (tag, name) = record.split_at_checked(WATCHED_TAG.len())?;
        let is_as_committed = tag == WATCHED_TAG && !changed.contains(name);
        let state = if is_as_committed { Tracked::AsCommitted } else { Tracked::MayDiffer };
        files.insert(top.join(OsStr::from_bytes(name)), state);
    }
    Some(files)
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

fn size(bytes: u64) -> String {
    let Some((unit, name)) = SIZE_UNITS.into_iter().find(|(unit, _)| bytes as f64 >= *unit) else {
        return count(bytes as usize, "byte");
    };
    let amount = bytes as f64 / unit;
    let rounds_below_ten = amount < 9.95;
    if rounds_below_ten { format!("{amount:.1} {name}") } else { format!("{amount:.0} {name}") }
}
