//! Tells whether a cargo command that otherwise only reads would write the lock file, and fetch what it then names.

use std::collections::BTreeSet;
use std::path::Path;

use semver::{Version, VersionReq};
use toml::{Table, Value as Toml};

use super::{Invocation, Step};
use crate::shell::programs::vocabulary::Trait;
use crate::shell::value::Value;
use crate::shell::world::{self, World};

const MAX_FILE_BYTES: usize = 1 << 20;
const DEPENDENCY_TABLES: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];
/// The keys of a dependency whose values the lock file repeats in its `source`.
const SOURCE_KEYS: [&str; 4] = ["git", "rev", "tag", "branch"];

/// A `Cargo.toml`, and the folder that it is in.
struct Manifest<'a> {
    folder: &'a Path,
    contents: Toml,
}

pub fn check_lock_file(step: &mut Step, call: &Invocation) {
    if !call.has(Trait::Locks) || call.has(Trait::DryRun) {
        return;
    }
    let usual_manifest = Value::known("Cargo.toml");
    let manifest = call.flag_value(&["manifest-path"]).unwrap_or(&usual_manifest);
    let Some(path) = step.absolute(manifest) else {
        step.write(manifest);
        return;
    };
    let folder = step.world.place(world::parent(&path)).real;
    match outdated_lock(step.world, &folder) {
        Some(lock) => step.write(&Value::known(lock)),
        None => step.part.rests_on_files = true,
    }
}

/// The lock file of the package or workspace that holds the folder, if it is missing or behind a manifest.
fn outdated_lock(world: &World, folder: &str) -> Option<String> {
    let manifests = manifests_above(world, folder);
    let nearest = manifests.first()?;
    let root = workspace_root(&manifests, nearest.folder).unwrap_or(nearest);
    let lock_file = file_in(root.folder, "Cargo.lock");
    let lock = read(world, &lock_file);
    let is_current = |manifest: &Toml| is_locked(manifest, &root.contents, &lock);

    for pattern in workspace_list(&root.contents, "members") {
        for member in world.glob(&world::text_of(root.folder), &format!("{pattern}/Cargo.toml")) {
            let manifest = read(world, &file_in(root.folder, &member));
            if !is_current(&manifest) {
                return Some(lock_file);
            }
        }
    }
    if is_current(&root.contents) && is_current(&nearest.contents) { None } else { Some(lock_file) }
}

/// The manifests in a folder and in those above it, the nearest first.
fn manifests_above<'a>(world: &World, folder: &'a str) -> Vec<Manifest<'a>> {
    let mut manifests = Vec::new();
    for folder in Path::new(folder).ancestors() {
        let file = file_in(folder, "Cargo.toml");
        if world.entry(&file).is_some() {
            manifests.push(Manifest { folder, contents: read(world, &file) });
        }
    }
    manifests
}

/// `None` also for a package that its workspace excludes, since that has a lock file of its own.
fn workspace_root<'m, 'a>(manifests: &'m [Manifest<'a>], package: &Path) -> Option<&'m Manifest<'a>> {
    let root = manifests.iter().find(|manifest| manifest.contents.get("workspace").is_some())?;
    let mut excluded = workspace_list(&root.contents, "exclude");
    let is_excluded = excluded.any(|folder| package.starts_with(root.folder.join(folder)));
    if is_excluded { None } else { Some(root) }
}

fn workspace_list<'a>(manifest: &'a Toml, key: &str) -> impl Iterator<Item = &'a str> {
    items(at(manifest, &["workspace", key])).filter_map(Toml::as_str)
}

/// Whether the lock file has the package with just its dependencies, each in a version that it accepts.
fn is_locked(manifest: &Toml, root: &Toml, lock: &Toml) -> bool {
    let Some(package) = manifest.get("package") else {
        return manifest.get("workspace").is_some() && lock.get("package").is_some();
    };
    let entries_named = |name| items(lock.get("package")).filter(move |entry| text(entry, "name") == name);
    let is_local = |entry: &&Toml| entry.get("source").is_none();
    let Some(own_entry) = entries_named(text(package, "name")).find(is_local) else { return false };

    let mut wanted_names = BTreeSet::new();
    for (key, declared) in dependencies(manifest) {
        let inherited = declared.get("workspace").and_then(|_| at(root, &["workspace", "dependencies", key]));
        let wanted = inherited.unwrap_or(declared);
        let name = text(wanted, "package").unwrap_or(key);
        if !entries_named(Some(name)).any(|entry| satisfies(entry, wanted)) {
            return false;
        }
        wanted_names.insert(name);
    }
    let locked = items(own_entry.get("dependencies")).filter_map(Toml::as_str);
    let locked_names: BTreeSet<_> = locked.filter_map(|dependency| dependency.split(' ').next()).collect();
    let has_same_version = version_of(package, root).is_none_or(|version| text(own_entry, "version") == Some(version));
    wanted_names == locked_names && has_same_version
}

/// The dependencies of every kind and for every target, each under its key.
fn dependencies(manifest: &Toml) -> impl Iterator<Item = (&String, &Toml)> {
    let targets = fields(manifest.get("target")).map(|(_, target)| target);
    let scopes = [manifest].into_iter().chain(targets);
    let tables = scopes.flat_map(|scope| DEPENDENCY_TABLES.map(|table| scope.get(table)));
    tables.flat_map(fields)
}

/// A version that is not a string is inherited from the workspace.
fn version_of<'a>(package: &'a Toml, root: &'a Toml) -> Option<&'a str> {
    let version = package.get("version")?;
    version.as_str().or_else(|| at(root, &["workspace", "package", "version"])?.as_str())
}

/// Whether an entry of the lock file has the source and a version that a dependency asks for.
fn satisfies(entry: &Toml, wanted: &Toml) -> bool {
    let source = text(entry, "source").unwrap_or_default();
    let mut source_pieces = SOURCE_KEYS.iter().filter_map(|key| text(wanted, key));
    if !source_pieces.all(|piece| source.replace("%2F", "/").contains(piece)) {
        return false;
    }
    let Some(range) = wanted.as_str().or_else(|| text(wanted, "version")) else { return true };
    let Ok(range) = VersionReq::parse(range) else { return false };
    let version = text(entry, "version").and_then(|version| Version::parse(version).ok());
    version.is_some_and(|version| range.matches(&version))
}

fn file_in(folder: &Path, name: &str) -> String {
    world::text_of(&folder.join(name))
}

/// A file that cannot be read, paid for or parsed holds nothing.
fn read(world: &World, file: &str) -> Toml {
    if let Some(text) = world.read(&world.place(file).real, MAX_FILE_BYTES)
        && world.budget.spend(text.len())
        && let Ok(table) = text.parse()
    {
        return Toml::Table(table);
    }
    Toml::Table(Table::new())
}

fn at<'a>(value: &'a Toml, keys: &[&str]) -> Option<&'a Toml> {
    keys.iter().try_fold(value, |value, key| value.get(key))
}

fn text<'a>(value: &'a Toml, key: &str) -> Option<&'a str> {
    value.get(key)?.as_str()
}

fn items(list: Option<&Toml>) -> impl Iterator<Item = &Toml> {
    list.and_then(Toml::as_array).into_iter().flatten()
}

fn fields(table: Option<&Toml>) -> impl Iterator<Item = (&String, &Toml)> {
    table.and_then(Toml::as_table).into_iter().flatten()
}
