//! Remembers what git said of each repository, so that it is asked again only when the files behind that change.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use ignore::WalkBuilder;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::Repository;
use super::read::{KEPT_REFS, index_records, read_index, read_refs};
use crate::config::Paths;
use crate::project::git_folders;
use crate::undo::entry::ContentId;
use crate::undo::stamp::Stamp;
use crate::undo::store::{Contents, Packed};

/// Where refs can be stored in a repository's common folder, besides under their own names.
const OTHER_REF_PLACES: [&str; 3] = ["logs/refs/stash", "packed-refs", "reftable"];

/// The folders that hold a tracked file, from the top of the checkout.
pub type Tracked = Arc<HashSet<PathBuf>>;

/// The stamps of the files that an answer rests on. `None` if one is too new to be relied on.
type Basis = Option<Vec<Option<Stamp>>>;

#[derive(Clone, Default)]
struct Known {
    refs: ContentId,
    refs_basis: Basis,
    index: ContentId,
    index_basis: Basis,
    tracked: Tracked,
}

#[derive(Default)]
pub struct GitCache(Mutex<HashMap<PathBuf, Known>>);

impl GitCache {
    /// Stores the state of the repository that is checked out in this folder.
    pub fn capture(&self, checkout: &Path, contents: Contents, paths: &Paths) -> Result<(Repository, Tracked)> {
        let (own_folder, common_folder) = git_folders(checkout)?;
        let mut known = self.0.lock().get(checkout).cloned().unwrap_or_default();

        let refs_basis = basis(ref_files(&own_folder, &common_folder));
        if refs_basis.is_none() || refs_basis != known.refs_basis || !contents.has(known.refs)? {
            known.refs = contents.add_one(Packed::of_value(&read_refs(checkout, paths)?)?)?;
            known.refs_basis = refs_basis;
        }
        let index_basis = basis(vec![own_folder.join("index")]);
        if index_basis.is_none() || index_basis != known.index_basis || !contents.has(known.index)? {
            let index = read_index(checkout, paths)?;
            known.index = contents.add_one(Packed::new(&index))?;
            known.index_basis = index_basis;
            known.tracked = tracked_folders(&index);
        }

        self.0.lock().insert(checkout.to_owned(), known.clone());
        let born = own_folder.metadata()?.created().ok();
        let Known { refs, index, tracked, .. } = known;
        Ok((Repository { checkout: checkout.to_owned(), own_folder, common_folder, born, refs, index }, tracked))
    }
}

fn ref_files(own_folder: &Path, common_folder: &Path) -> Vec<PathBuf> {
    let mut files = vec![common_folder.join("HEAD"), own_folder.join("reftable")];
    for place in KEPT_REFS.iter().chain(&OTHER_REF_PLACES) {
        let walk = WalkBuilder::new(common_folder.join(place)).standard_filters(false).build();
        files.extend(walk.flatten().map(ignore::DirEntry::into_path));
    }
    let worktrees = fs::read_dir(common_folder.join("worktrees")).into_iter().flatten().flatten();
    files.extend(worktrees.map(|worktree| worktree.path().join("HEAD")));
    files
}

fn basis(files: Vec<PathBuf>) -> Basis {
    let now = Timestamp::now();
    let settled_stamp = |file: &PathBuf| {
        let stamp = Stamp::of(file).ok()?;
        stamp.is_none_or(|stamp| stamp.is_settled(now)).then_some(stamp)
    };
    files.iter().map(settled_stamp).collect()
}

fn tracked_folders(index: &[u8]) -> Tracked {
    let mut folders = HashSet::new();
    for (path, _) in index_records(index) {
        for folder in Path::new(OsStr::from_bytes(path)).ancestors().skip(1) {
            if folders.contains(folder) {
                break;
            }
            folders.insert(folder.to_owned());
        }
    }
    Arc::new(folders)
}
