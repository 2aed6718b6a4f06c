//! Answers the rules' questions about files from the real file system.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use globset::GlobBuilder;
use ignore::WalkBuilder;

use crate::gate::Surroundings;

const MAX_FILES_SIZED: usize = 20_000;
/// A walk does not go into these.
const NOT_THE_USERS: [&str; 3] = [".git", "node_modules", "site-packages"];
/// For one call, over all its folders.
const MAX_FILES_LISTED: usize = 100_000;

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
        walk.filter_entry(|found| found.depth() == 0 || !NOT_THE_USERS.iter().any(|name| found.file_name() == *name));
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
        let is_wild = |name: &std::ffi::OsStr| name.to_string_lossy().contains(['*', '?', '[', '{']);
        if name.is_empty() {
            return Some(0);
        }
        let whole = folder.join(name);
        let (top, glob) = if whole.exists() {
            (whole, None)
        } else if !name.contains(char::is_whitespace) && is_wild(name.as_ref()) {
            let literal: PathBuf = Path::new(name).iter().take_while(|name| !is_wild(name)).collect();
            let rest = Path::new(name).strip_prefix(&literal).ok()?.to_str()?;
            let Ok(glob) = GlobBuilder::new(rest).literal_separator(true).build() else { return Some(0) };
            (folder.join(literal), Some(glob.compile_matcher()))
        } else {
            return Some(0);
        };
        let is_named =
            |file: &Path| glob.as_ref().is_none_or(|it| it.is_match(file.strip_prefix(&top).unwrap_or(file)));
        // Programs that pack code for a model leave out what git ignores.
        let mut walk = WalkBuilder::new(&top).build().flatten();
        let named = walk.by_ref().take(MAX_FILES_SIZED).filter(|found| is_named(found.path()));
        let bytes = named.filter_map(|found| found.path().metadata().ok()).filter(|it| it.is_file()).map(|it| it.len());
        let bytes = bytes.fold(0, u64::saturating_add);
        walk.next().is_none().then_some(bytes)
    }
}

/// Follows symlinks as far as the path exists, and takes the rest by its text.
pub fn resolve(path: &Path) -> PathBuf {
    let real = path.ancestors().find_map(|above| {
        let mut real = above.canonicalize().ok()?;
        real.extend(path.strip_prefix(above).ok()?);
        Some(real)
    });
    real.unwrap_or_else(|| path.to_owned())
}
