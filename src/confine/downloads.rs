//! Gives a private home the packages that a project's lock file names and the user has downloaded already.
//!
//! Cargo and Go build from a cache in home, so without this a project that builds offline would have to ask for its
//! registry first. They are copies, since whatever is planted in a shared cache runs later outside the walls.

use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use super::tokens::read_small;

/// A lock file, the usual place of the cache that goes with it, and the files there that the lock's text needs.
type Kind = (&'static str, &'static str, fn(&str, &Path) -> Vec<PathBuf>);

pub const KINDS: [Kind; 2] =
    [("Cargo.lock", "~/.cargo/registry", crates), ("go.sum", "~/go/pkg/mod/cache/download", modules)];

/// The files that the lock needs, from the top of the cache. A confined call can write the lock, so each is checked.
pub fn needed(lock: &Path, cache: &Path, list: fn(&str, &Path) -> Vec<PathBuf>) -> Vec<PathBuf> {
    let mut files = read_small(lock).map(|text| list(&text, cache)).unwrap_or_default();
    files.retain(|file| file.components().all(|name| matches!(name, Component::Normal(_))));
    files
}

#[derive(Deserialize)]
struct CargoLock {
    package: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
}

fn crates(text: &str, cache: &Path) -> Vec<PathBuf> {
    let packages = toml::from_str::<CargoLock>(text).map(|lock| lock.package).unwrap_or_default();
    let mut files = Vec::new();
    for registry in fs::read_dir(cache.join("index")).into_iter().flatten().flatten() {
        let index = Path::new("index").join(registry.file_name());
        let archives = Path::new("cache").join(registry.file_name());
        files.push(index.join("config.json"));
        for Package { name, version } in packages.iter().filter(|package| package.name.is_ascii()) {
            files.push(archives.join(format!("{name}-{version}.crate")));
            files.push(index.join(".cache").join(path_in_index(&name.to_lowercase())));
        }
    }
    files
}

fn path_in_index(name: &str) -> String {
    match name.len() {
        0..=2 => format!("{}/{name}", name.len()),
        3 => format!("3/{}/{name}", &name[..1]),
        _ => format!("{}/{}/{name}", &name[..2], &name[2..4]),
    }
}

/// Each line of `go.sum` is `MODULE VERSION[/go.mod] HASH`. In the cache, a capital letter is written `!a`.
fn modules(text: &str, _cache: &Path) -> Vec<PathBuf> {
    let escape = |letter: char| {
        if letter.is_ascii_uppercase() { format!("!{}", letter.to_ascii_lowercase()) } else { letter.to_string() }
    };
    let mut files = Vec::new();
    for line in text.lines() {
        let line: String = line.chars().map(escape).collect();
        let [module, version, _] = line.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        let (version, endings) = match version.strip_suffix("/go.mod") {
            Some(version) => (version, &["mod"][..]),
            None => (version, &["zip", "ziphash", "info"][..]),
        };
        files.extend(endings.iter().map(|ending| PathBuf::from(format!("{module}/@v/{version}.{ending}"))));
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_file_names_only_files_inside_the_cache() {
        let folder = tempfile::tempdir().unwrap();
        let lock = folder.path().join("go.sum");
        fs::write(&lock, "example.test/Big v1.0.0/go.mod h1:x\n../../secret v1/go.mod h1:x\n/etc v1/go.mod h1:x\n")
            .unwrap();
        assert_eq!(needed(&lock, folder.path(), modules), [Path::new("example.test/!big/@v/v1.0.0.mod")]);
    }
}
