//! Tells whether a cargo command that otherwise only reads would write the lock file, and fetch what it then names.

use std::collections::BTreeSet;
use std::path::Path;

use semver::{Version, VersionReq};
use toml::{Table, Value as Toml};

use super::CommandAnalyser;
use crate::shell::programs::vocabulary::Trait;
use crate::shell::value::Value;
use crate::shell::world::{self, World};

const MAX_FILE: usize = 1 << 20;

impl CommandAnalyser<'_, '_> {
    pub fn check_lock_file(&mut self) {
        if !self.call.has(Trait::Locks) || self.call.has(Trait::DryRun) {
            return;
        }
        let manifest =
            self.call.flag(&["manifest-path"]).flatten().cloned().unwrap_or_else(|| Value::known("Cargo.toml"));
        let world = self.step.world;
        let Some(path) = self.step.absolute(&manifest) else { return self.step.write(&manifest) };
        match outdated_lock(world, &world.place(world::parent(&path)).real) {
            Some(lock) => self.step.write(&Value::known(lock)),
            None => self.step.part.rests_on_files = true,
        }
    }
}

/// The lock file of the package or workspace that holds the folder, if it is missing or behind a manifest.
fn outdated_lock(world: &World, folder: &str) -> Option<String> {
    let file = |folder: &Path, name| world::text_of(&folder.join(name));
    let packages: Vec<_> = Path::new(folder)
        .ancestors()
        .filter(|folder| world.entry(&file(folder, "Cargo.toml")).is_some())
        .map(|folder| (folder, read(world, &file(folder, "Cargo.toml"))))
        .collect();
    let nearest = packages.first()?;
    let listed = |manifest, key| items(at(manifest, &["workspace", key])).filter_map(Toml::as_str);
    // A package that its workspace excludes has a lock file of its own.
    let (root, top) = (packages.iter().find(|(_, manifest)| manifest.get("workspace").is_some()))
        .filter(|(root, top)| !listed(top, "exclude").any(|excluded| nearest.0.starts_with(root.join(excluded))))
        .unwrap_or(nearest);
    let members = listed(top, "members")
        .flat_map(|pattern| world.glob(&world::text_of(root), &format!("{pattern}/Cargo.toml")))
        .map(|manifest| read(world, &world::text_of(&root.join(manifest))));
    let lock = read(world, &file(root, "Cargo.lock"));
    let mut manifests = members.chain([top.clone(), nearest.1.clone()]);
    let is_current = manifests.all(|manifest| is_locked(&manifest, top, &lock));
    (!is_current).then(|| file(root, "Cargo.lock"))
}

/// Whether the lock file has the package with just its dependencies, each in a version that it accepts.
fn is_locked(manifest: &Toml, top: &Toml, lock: &Toml) -> bool {
    let Some(package) = manifest.get("package") else {
        return manifest.get("workspace").is_some() && lock.get("package").is_some();
    };
    let locked = |name| items(lock.get("package")).filter(move |entry| text(entry, "name") == name);
    let Some(own) = locked(text(package, "name")).find(|entry| entry.get("source").is_none()) else { return false };
    let version = text(package, "version").or_else(|| {
        package.get("version")?;
        at(top, &["workspace", "package", "version"])?.as_str()
    });
    let targets = fields(manifest.get("target")).map(|(_, target)| target);
    let kinds = ["dependencies", "dev-dependencies", "build-dependencies"];
    let tables = [manifest].into_iter().chain(targets).flat_map(|scope| kinds.map(|kind| scope.get(kind)));
    let mut names = BTreeSet::new();
    let all_fit = tables.flat_map(fields).all(|(key, wanted)| {
        let inherited = wanted.get("workspace").and_then(|_| at(top, &["workspace", "dependencies", key]));
        let wanted = inherited.unwrap_or(wanted);
        let name = text(wanted, "package").unwrap_or(key);
        names.insert(name);
        locked(Some(name)).any(|entry| fits(entry, wanted))
    });
    let locked_names = items(own.get("dependencies")).filter_map(|entry| entry.as_str()?.split(' ').next());
    all_fit && names == locked_names.collect() && version.is_none_or(|version| text(own, "version") == Some(version))
}

fn fits(entry: &Toml, wanted: &Toml) -> bool {
    let source = text(entry, "source").unwrap_or_default();
    let version = text(entry, "version").and_then(|version| Version::parse(version).ok());
    let accepts =
        |range| VersionReq::parse(range).ok().zip(version).is_some_and(|(range, version)| range.matches(&version));
    ["git", "rev", "tag", "branch"]
        .iter()
        .filter_map(|key| text(wanted, key))
        .all(|piece| source.replace("%2F", "/").contains(piece))
        && wanted.as_str().or_else(|| text(wanted, "version")).is_none_or(accepts)
}

/// A file that cannot be read holds nothing.
fn read(world: &World, file: &str) -> Toml {
    let text = world.read(&world.place(file).real, MAX_FILE).filter(|text| world.budget.spend(text.len()));
    Toml::Table(text.and_then(|text| text.parse::<Table>().ok()).unwrap_or_default())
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
