//! The first pass of a scan. It reads no file, so it soon knows if a tree is too large to keep.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::build_folders::{MARKERS, has_certain_name, has_likely_name};
use super::{Node, Repositories, Scanner, TooMuch};
use crate::project::{Project, is_checkout};
use crate::undo::entry::{Entry, Skip};
use crate::undo::git::{self, Tracked};
use crate::undo::stamp::{Kind, Stamp};

const MOST_LEVELS: usize = 100;
/// For a folder that a call names. Unlike the project, it is read whole for each such call.
const MOST_NAMED_FILES: u64 = 20_000;

/// Why a tree is scanned. This type is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Role {
    Project,
    /// The repository of a project that is a linked worktree.
    Repository,
    /// The call names it.
    Named,
    /// Another checkout, in which the call runs a command.
    Checkout,
}

pub struct Found {
    pub repositories: Repositories,
    /// The size of the files that have yet to be stored.
    pub new_bytes: u64,
}

/// What a folder lies in.
#[derive(Clone, Copy)]
struct Within<'a> {
    /// The top of the nearest checkout, or else of the scan.
    top: &'a Path,
    tracked: Option<&'a Tracked>,
    is_in_git_folder: bool,
    level: usize,
}

struct Walk<'a> {
    scanner: &'a Scanner<'a>,
    role: Role,
    began: Timestamp,
    own_folders: Vec<PathBuf>,
    files: AtomicU64,
    bytes: AtomicU64,
    new_bytes: AtomicU64,
    repositories: Mutex<Repositories>,
}

pub fn walk(scanner: &Scanner, path: &Path, node: &mut Node, role: Role) -> Result<Found> {
    let own_folders = [&scanner.paths.data, &scanner.paths.state];
    let walk = Walk {
        scanner,
        role,
        began: Timestamp::now(),
        own_folders: own_folders.iter().filter_map(|folder| folder.canonicalize().ok()).collect(),
        files: AtomicU64::new(0),
        bytes: AtomicU64::new(0),
        new_bytes: AtomicU64::new(0),
        repositories: Mutex::default(),
    };
    if let Err(error) = walk.root(path, node) {
        // A walk that stopped has marked some changes, but not the folders above them.
        *node = Node::default();
        return Err(error);
    }
    Ok(Found { repositories: walk.repositories.into_inner(), new_bytes: walk.new_bytes.into_inner() })
}

impl Walk<'_> {
    fn root(&self, path: &Path, node: &mut Node) -> Result<()> {
        let Some(stamp) = Stamp::of(path)? else {
            *node = Node::default();
            return Ok(());
        };
        if stamp.kind != Kind::Folder {
            node.restamp(stamp, self.began);
            return self.count(std::slice::from_ref(node));
        }
        let top = match self.role {
            Role::Named => path.ancestors().find(|above| is_checkout(above)).unwrap_or(path),
            Role::Project | Role::Repository | Role::Checkout => path,
        };
        let is_in_git_folder = self.role == Role::Repository || path.ancestors().any(git::is_git_folder);
        let Scanner { git, store, paths, .. } = self.scanner;
        let enclosing = (top != path).then(|| git.capture(top, store.contents(), paths).ok()).flatten();
        let tracked = enclosing.as_ref().map(|(_, tracked)| tracked);
        self.folder(path, node, stamp, Within { top, tracked, is_in_git_folder, level: 0 })?;
        Ok(())
    }

    /// Returns whether the folder's entry is as it was.
    fn folder(&self, path: &Path, node: &mut Node, stamp: Stamp, within: Within) -> Result<bool> {
        self.scanner.check_time()?;
        let entry_before = node.entry;
        let was_kept = node.stamp.kind == Kind::Folder && !node.children.is_empty();
        let skip = |node: &mut Node, why| {
            *node = Node { name: std::mem::take(&mut node.name), entry: Some(Entry::skipped(why)), ..Node::default() };
            Ok(node.entry == entry_before)
        };
        if let Some(why) = self.reason_not_to_open(path, within, was_kept) {
            return skip(node, why);
        }

        let has_same_names = node.restamp(stamp, self.began);
        if has_same_names && node.entry.is_some() && within.is_in_git_folder && git::is_object(path) {
            return Ok(true);
        }
        let stamps = match self.look_inside(path, node, has_same_names)? {
            Ok(stamps) => stamps,
            Err(why) => return skip(node, why),
        };
        if let Some(why) = self.reason_not_to_keep(path, node, within, was_kept) {
            return skip(node, why);
        }

        let is_repository = !within.is_in_git_folder && node.has_child(".git") && is_checkout(path);
        let tracked = if is_repository { self.note_repository(path) } else { None };
        let within = if is_repository { Within { top: path, tracked: tracked.as_ref(), ..within } } else { within };
        if !self.children(path, node, stamps, within)? {
            node.entry = None;
        }
        Ok(node.entry.is_some())
    }

    /// Returns whether all their entries are as they were.
    fn children(&self, path: &Path, node: &mut Node, stamps: Vec<Stamp>, within: Within) -> Result<bool> {
        let mut are_the_same = true;
        let mut folders = Vec::new();
        let mut files = Vec::new();
        for (child, stamp) in node.children.iter_mut().zip(stamps) {
            if stamp.kind == Kind::Folder {
                folders.push((child, stamp));
            } else {
                are_the_same &= child.restamp(stamp, self.began) && child.entry.is_some();
                files.push(&*child);
            }
        }
        self.count(files)?;

        let enter = |(child, stamp): (&mut Node, Stamp)| {
            let is_in_git_folder = within.is_in_git_folder || child.name == ".git";
            let inner = Within { is_in_git_folder, level: within.level + 1, ..within };
            self.folder(&path.join(&child.name), child, stamp, inner)
        };
        folders
            .into_par_iter()
            .map(enter)
            .try_reduce(|| true, |one, other| Ok(one && other))
            .map(|same| same && are_the_same)
    }

    /// Brings the node's children up to date, and returns the stamp of each.
    fn look_inside(&self, path: &Path, node: &mut Node, has_same_names: bool) -> Result<Result<Vec<Stamp>, Skip>> {
        let mut look = || -> io::Result<Vec<Stamp>> {
            let folder = open(path, OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC, Mode::empty())?;
            if !has_same_names {
                list_again(path, node, self.most_files())?;
            }
            stamp_children(&folder, node)
        };
        let error = match look() {
            Ok(stamps) => return Ok(Ok(stamps)),
            Err(error) => error,
        };
        match error.raw_os_error().map(Errno::from_raw) {
            Some(Errno::EACCES | Errno::EPERM | Errno::ENAMETOOLONG) => Ok(Err(Skip::Unreadable)),
            // It went while it was being looked at.
            Some(Errno::ENOENT | Errno::ENOTDIR | Errno::ELOOP) => Ok(Err(Skip::Special)),
            _ => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    fn reason_not_to_open(&self, path: &Path, within: Within, was_kept: bool) -> Option<Skip> {
        let name = path.file_name().unwrap_or_default();
        if self.own_folders.iter().any(|own| own.as_os_str() == path.as_os_str()) {
            return Some(Skip::Cube);
        }
        if within.level > MOST_LEVELS {
            return Some(Skip::Unreadable);
        }
        if within.is_in_git_folder {
            return path.ends_with(".git/lfs/objects").then_some(Skip::TooLarge);
        }
        if self.is_top_of_project(within) {
            return None;
        }
        if self.scanner.settings.skip.iter().any(|chosen| path.ends_with(chosen)) {
            return Some(Skip::Chosen);
        }
        // A folder that was kept stays so, or else a call could hide what it did there by untracking or ignoring it.
        if was_kept || holds_tracked_files(path, within) {
            return None;
        }
        let is_likely = has_likely_name(name) && self.is_ignored(path, within) && !holds_a_checkout(path);
        (has_certain_name(name) || is_likely).then_some(Skip::Build)
    }

    fn reason_not_to_keep(&self, path: &Path, node: &Node, within: Within, was_kept: bool) -> Option<Skip> {
        if within.is_in_git_folder || self.is_top_of_project(within) {
            return None;
        }
        if within.level > 0 && node.has_child(".git") && Project::of(path).root != Project::of(path).worktree {
            return Some(Skip::Worktree);
        }
        let has_marker = MARKERS.iter().any(|marker| node.has_child(marker));
        let name = path.file_name().unwrap_or_default();
        if !has_marker || was_kept || holds_tracked_files(path, within) {
            return None;
        }
        let is_build = (has_likely_name(name) || self.is_ignored(path, within)) && !holds_a_checkout(path);
        is_build.then_some(Skip::Build)
    }

    fn is_top_of_project(&self, within: Within) -> bool {
        within.level == 0 && self.role != Role::Named
    }

    fn is_ignored(&self, path: &Path, within: Within) -> bool {
        self.scanner.ignore_files.ignore(path, within.top)
    }

    fn note_repository(&self, checkout: &Path) -> Option<Tracked> {
        let Scanner { git, store, paths, .. } = self.scanner;
        match git.capture(checkout, store.contents(), paths) {
            Ok((repository, tracked)) => {
                self.repositories.lock().read.push(repository);
                Some(tracked)
            }
            Err(error) => {
                self.repositories.lock().problems.push(format!("{error:#}"));
                None
            }
        }
    }

    fn most_files(&self) -> u64 {
        if self.role == Role::Named { MOST_NAMED_FILES } else { self.scanner.settings.max_files }
    }

    /// Adds a folder's files to the totals, and fails once those are past the limits.
    fn count<'n>(&self, files: impl IntoIterator<Item = &'n Node>) -> Result<()> {
        let settings = self.scanner.settings;
        // The folder itself counts as one.
        let mut number = 1;
        let mut bytes = 0;
        let mut new_bytes = 0;
        for file in files {
            number += 1;
            let is_pack = file.name.as_encoded_bytes().starts_with(b"pack-");
            if file.stamp.size <= settings.max_file_bytes() && !is_pack {
                bytes += file.stamp.size;
                new_bytes += if file.entry.is_none() { file.stamp.size } else { 0 };
            }
        }
        self.new_bytes.fetch_add(new_bytes, Relaxed);

        let most_files = self.most_files();
        let all_files = self.files.fetch_add(number, Relaxed) + number;
        ensure!(all_files <= most_files, TooMuch(format!("has more than {most_files} files")));
        // The other half is for what calls change.
        let most_bytes = settings.max_store_bytes() / 2;
        let all_bytes = self.bytes.fetch_add(bytes, Relaxed) + bytes;
        ensure!(all_bytes <= most_bytes, TooMuch(format!("holds more than {} MB", most_bytes / 1_000_000)));
        Ok(())
    }
}

fn holds_tracked_files(folder: &Path, within: Within) -> bool {
    let inside = folder.strip_prefix(within.top).unwrap_or(folder);
    within.tracked.is_some_and(|tracked| tracked.contains(inside))
}

/// A clone in `deps` or `vendor` may have commits that are nowhere else.
fn holds_a_checkout(folder: &Path) -> bool {
    let mut packages = folders_in(folder);
    // Composer puts each package in a folder that is named after its maker.
    if folder.ends_with("vendor") {
        packages.extend(packages.clone().iter().flat_map(|maker| folders_in(maker)));
    }
    packages.iter().any(|package| git::is_git_folder(package) || package.join(".git").is_dir())
}

fn folders_in(folder: &Path) -> Vec<PathBuf> {
    let inside = fs::read_dir(folder).into_iter().flatten().flatten();
    inside.filter(|found| found.file_type().is_ok_and(|kind| kind.is_dir())).map(|found| found.path()).collect()
}

/// Reads the names in a folder, and keeps what is known of each. It stops one past `most_files`.
fn list_again(path: &Path, node: &mut Node, most_files: u64) -> io::Result<()> {
    let known = node.children.drain(..).map(|child| (child.name.clone(), child));
    let mut known: HashMap<OsString, Node> = known.collect();
    for (_, found) in (0..=most_files).zip(fs::read_dir(path)?) {
        let name = found?.file_name();
        node.children.push(known.remove(&name).unwrap_or_else(|| Node::named(name)));
    }
    node.children.sort_unstable_by(|one, other| one.name.cmp(&other.name));
    node.children.shrink_to_fit();
    Ok(())
}

/// A child that has just gone gets the stamp of nothing in particular, which is not kept.
fn stamp_children(folder: &OwnedFd, node: &Node) -> io::Result<Vec<Stamp>> {
    let stamp = |child: &Node| Ok(Stamp::in_folder(folder, child.name.as_ref())?.unwrap_or_default());
    node.children.iter().map(stamp).collect()
}
