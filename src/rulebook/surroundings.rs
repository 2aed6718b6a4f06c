//! Answers the rules' questions about files from the real file system.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, WalkBuilder};

use crate::gate::Surroundings;
use crate::project::Project;

const MAX_FILES_SIZED: usize = 20_000;
/// A walk does not go into these, as their files are not the user's own.
const SKIPPED_FOLDERS: [&str; 3] = [".git", "node_modules", "site-packages"];
/// For one call, over all its folders.
const MAX_FILES_LISTED: usize = 100_000;

/// By folder and depth. `None` where there were too many files.
type Listings = HashMap<(PathBuf, Option<usize>), Option<Rc<[PathBuf]>>>;

/// Serves one call, and walks each folder once for all the rules.
#[derive(Default)]
pub struct RealSurroundings {
    listings: RefCell<Listings>,
    listed: Cell<usize>,
}

impl RealSurroundings {
    fn walk(&self, folder: &Path, depth: Option<usize>) -> Option<Rc<[PathBuf]>> {
        let mut walk = WalkBuilder::new(folder);
        walk.standard_filters(false).max_depth(depth);
        walk.filter_entry(|found| !is_skipped(found));
        let mut files = Vec::new();
        for found in walk.build().flatten() {
            self.listed.set(self.listed.get() + 1);
            if self.listed.get() > MAX_FILES_LISTED {
                return None;
            }
            if found.path_is_symlink() {
                files.push(resolve(found.path()));
            }
            if !found.file_type().is_some_and(|kind| kind.is_dir()) {
                files.push(found.into_path());
            }
        }
        Some(files.into())
    }
}

impl Surroundings for RealSurroundings {
    fn resolve(&self, path: &Path) -> PathBuf {
        resolve(path)
    }

    fn exists(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok()
    }

    fn files_under(&self, folder: &Path, depth: Option<usize>) -> Option<Rc<[PathBuf]>> {
        let mut listings = self.listings.borrow_mut();
        listings.entry((folder.to_owned(), depth)).or_insert_with(|| self.walk(folder, depth)).clone()
    }

    fn bytes_named(&self, folder: &Path, name: &str) -> Option<u64> {
        if name.is_empty() {
            return Some(0);
        }
        let whole = folder.join(name);
        if whole.exists() {
            return bytes_under(&whole, None);
        }
        if name.contains(char::is_whitespace) || !has_wildcard(name.as_ref()) {
            return Some(0);
        }

        let name = Path::new(name);
        let plain_start: PathBuf = name.iter().take_while(|name| !has_wildcard(name)).collect();
        let rest = name.strip_prefix(&plain_start).ok()?.to_str()?;
        let Ok(glob) = GlobBuilder::new(rest).literal_separator(true).build() else { return Some(0) };
        bytes_under(&folder.join(plain_start), Some(&glob.compile_matcher()))
    }
}

/// The folder where a walk starts is never skipped.
fn is_skipped(found: &DirEntry) -> bool {
    found.depth() > 0 && SKIPPED_FOLDERS.iter().any(|name| found.file_name() == *name)
}

fn has_wildcard(name: &OsStr) -> bool {
    name.to_string_lossy().contains(['*', '?', '[', '{'])
}

/// The size of the files under `top`, or of those that the glob names from there. `None` if there are too many.
fn bytes_under(top: &Path, glob: Option<&GlobMatcher>) -> Option<u64> {
    let mut bytes: u64 = 0;
    // Programs that pack code for a model leave out what git ignores, and so does this walk.
    for (index, found) in WalkBuilder::new(top).build().flatten().enumerate() {
        if index >= MAX_FILES_SIZED {
            return None;
        }
        let file = found.path();
        let relative = file.strip_prefix(top).unwrap_or(file);
        if glob.is_some_and(|glob| !glob.is_match(relative)) {
            continue;
        }
        if let Ok(metadata) = file.metadata()
            && metadata.is_file()
        {
            bytes = bytes.saturating_add(metadata.len());
        }
    }
    Some(bytes)
}

/// Follows symlinks as far as the path exists, and takes the rest by its text.
pub fn resolve(path: &Path) -> PathBuf {
    for above in path.ancestors() {
        if let Ok(mut real) = above.canonicalize()
            && let Ok(rest) = path.strip_prefix(above)
        {
            real.extend(rest);
            return real;
        }
    }
    path.to_owned()
}

/// The project with its symlinks followed.
pub fn resolve_project(project: &Project) -> Project {
    let root = resolve(&project.root);
    let worktree = if project.worktree == project.root { root.clone() } else { resolve(&project.worktree) };
    Project { root, worktree }
}
