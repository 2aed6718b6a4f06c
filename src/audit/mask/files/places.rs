//! Tells what a file holds from its name and its place.

use std::path::Path;
use std::sync::LazyLock;

use crate::config::Paths;
use crate::shell::{Context, Disk, FileAccess, Guard, Programs, analyse_file};

const DATA_ENDINGS: &[&str] = &[".yaml", ".yml", ".xml", ".json", ".toml", ".ini", ".properties", ".plist"];

static PATHS: LazyLock<Paths> =
    LazyLock::new(|| Paths::from_environment().unwrap_or_else(|_| Paths::under(Path::new("/root"))));
/// A file is judged without them.
static NO_PROGRAMS: LazyLock<Programs> = LazyLock::new(Programs::default);

#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    Secrets,
    /// Secrets among commands that a shell will run, which must stay in sight.
    SecretsAndCommands,
    /// Data that no shell runs, and in which a secret is known by its name.
    Data,
    Anything,
}

/// A file is secret if the `secrets` guard says so, which follows links.
pub fn what_it_holds(path: &str, cwd: &Path) -> Holds {
    let context = Context { cwd, project: cwd, paths: &PATHS, database: None, programs: &NO_PROGRAMS, files: &Disk };
    let analysis = analyse_file(FileAccess::Write(path), &context);
    let mut findings = analysis.parts.iter().flat_map(|part| &part.findings);
    match findings.find(|finding| finding.guard == Guard::Secrets) {
        Some(finding) if is_script(&finding.subject) => Holds::SecretsAndCommands,
        Some(_) => Holds::Secrets,
        None if DATA_ENDINGS.iter().any(|ending| path.ends_with(ending)) => Holds::Data,
        None => Holds::Anything,
    }
}

/// The secret files that a shell runs unasked: direnv's, and the one that SSH runs at each login.
pub fn is_script(path: &str) -> bool {
    [".envrc", ".ssh/rc", ".sh"].iter().any(|ending| path.ends_with(ending))
}
