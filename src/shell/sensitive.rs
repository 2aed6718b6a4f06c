//! What the guards know of secrets and settings, by names alone, so that the walls can protect the same things.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use super::commands::is_inert_setting as is_inert_git_setting;
use super::wildcard;
use super::world::{self, LISTS, PathList, SplitPath};

/// `path` is a file's, from the top of the tree that is being looked through.
pub fn is_secret_file(path: &Path) -> bool {
    let path = from_nowhere(path);
    let name = world::file_name(&path);
    LISTS.is_secret_name(name) || LISTS.is_filed_as_secret(&path) || covers(&LISTS.secret_paths, &path)
}

/// Whether it decides what an agent, git or the shell runs. `path` is as for [`is_secret_file`].
pub fn is_setting(path: &Path) -> bool {
    covers(&LISTS.settings, &from_nowhere(path))
}

/// Whether it is a file of settings that is secret while it holds a token.
pub fn may_hold_tokens(path: &Path) -> bool {
    world::may_hold_tokens(&path.to_string_lossy())
}

/// Where the tokens are in the text of such a file.
pub fn tokens(path: &Path, text: &str) -> Vec<Range<usize>> {
    world::tokens_by_name(&path.to_string_lossy(), text)
}

pub fn is_secret_variable(name: &str) -> bool {
    LISTS.is_secret_variable(name)
}

/// Whether a folder of this name holds other people's packages.
pub fn is_third_party_folder(name: &str) -> bool {
    LISTS.third_party_folders.has(name)
}

/// The secret files and folders that are listed by their place, and that exist.
pub fn secret_places(home: &Path) -> Vec<PathBuf> {
    let mut places = existing(&LISTS.secret_paths, home);
    // The walls have their own of these.
    places.retain(|place| !place.starts_with("/proc") && !place.starts_with("/dev"));
    places
}

/// The settings of the user's shell, git and agents that exist.
pub fn settings_places(home: &Path) -> Vec<PathBuf> {
    existing(&LISTS.settings, home)
}

/// The folders in home that are not hidden, and yet hold what programs keep for themselves.
pub fn private_folders(home: &Path) -> Vec<PathBuf> {
    existing(&LISTS.private_folders, home)
}

/// The hidden files and folders in home that are known to be no secret, and that exist.
pub fn harmless_places(home: &Path) -> Vec<PathBuf> {
    [existing(&LISTS.harmless_hidden, home), existing(&LISTS.package_caches, home)].concat()
}

/// Puts a relative path where no pattern that is tied to home or to the root can match it.
fn from_nowhere(path: &Path) -> String {
    format!("/-/{}", path.to_string_lossy().to_lowercase())
}

fn covers(list: &PathList, path: &str) -> bool {
    list.covers(&SplitPath::new(path, "/~"))
}

/// A pattern's `?` stands for a space, and a `*` is followed only in its last name.
fn existing(list: &PathList, home: &Path) -> Vec<PathBuf> {
    let mut places = Vec::new();
    for pattern in list.spelt_out(Path::new("~")) {
        let pattern = PathBuf::from(pattern.to_string_lossy().replace('?', " "));
        let path = pattern.strip_prefix("~").map_or_else(|_| pattern.clone(), |rest| home.join(rest));
        let name = pattern.file_name().unwrap_or_default().to_string_lossy();
        if !wildcard::is_pattern(&name) {
            places.extend(path.exists().then_some(path));
            continue;
        }
        let entries = path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
        let matching = entries.filter(|entry| wildcard::matches(&name, &entry.file_name().to_string_lossy()));
        places.extend(matching.map(|entry| entry.path()));
    }
    places
}
