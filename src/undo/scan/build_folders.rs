//! Knows the folders of dependencies and of build output, which can be made again and so are not kept.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

use crate::undo::stamp::{Kind, Stamp};

/// Nobody gives these names to a folder of their own work.
const CERTAIN_NAMES: [&str; 12] = [
    "node_modules",
    "__pycache__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".parcel-cache",
    ".zig-cache",
];
const LIKELY_NAMES: [&str; 16] = [
    "target",
    "build",
    "_build",
    ".build",
    "dist",
    "obj",
    "coverage",
    "vendor",
    "deps",
    "venv",
    ".venv",
    ".cache",
    ".gradle",
    ".terraform",
    "Pods",
    "DerivedData",
];
/// Tools put one of these files in a folder that they fill.
pub const MARKERS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];

pub fn has_certain_name(name: &OsStr) -> bool {
    CERTAIN_NAMES.iter().any(|known| name == *known)
}

pub fn has_likely_name(name: &OsStr) -> bool {
    LIKELY_NAMES.iter().any(|known| name == *known)
}

/// The `.gitignore` files that have been parsed so far.
#[derive(Default)]
pub struct IgnoreFiles(Mutex<HashMap<PathBuf, (Stamp, Arc<Gitignore>)>>);

impl IgnoreFiles {
    /// Whether the files between `top` and the folder ignore it. The nearest that has an opinion decides.
    pub fn ignore(&self, folder: &Path, top: &Path) -> bool {
        let above = folder.ancestors().skip(1).take_while(|above| above.starts_with(top));
        let files = above.map(|base| (base, base.join(".gitignore"))).chain([(top, top.join(".git/info/exclude"))]);
        for (base, file) in files {
            let Some(patterns) = self.load(base, &file) else { continue };
            let opinion = patterns.matched_path_or_any_parents(folder, true);
            if !opinion.is_none() {
                return opinion.is_ignore();
            }
        }
        false
    }

    fn load(&self, base: &Path, file: &Path) -> Option<Arc<Gitignore>> {
        let stamp = Stamp::of(file).ok()?.filter(|stamp| stamp.kind == Kind::File)?;
        if let Some((_, patterns)) = self.0.lock().get(file).filter(|(known, _)| *known == stamp) {
            return Some(patterns.clone());
        }
        let mut builder = GitignoreBuilder::new(base);
        // A line that cannot be parsed ignores nothing, so more is kept.
        builder.add(file);
        let patterns = Arc::new(builder.build().ok()?);
        self.0.lock().insert(file.to_owned(), (stamp, patterns.clone()));
        Some(patterns)
    }
}
