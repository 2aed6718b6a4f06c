//! Tells what a file holds from its name and its place.

use std::path::Path;
use std::sync::LazyLock;

use crate::config::Paths;
use crate::shell::{Context, Disk, Files, NoFiles, Programs, secret_file};

const DATA_ENDINGS: &[&str] = &[".yaml", ".yml", ".xml", ".json", ".toml", ".ini", ".properties", ".plist"];

static PATHS: LazyLock<Paths> =
    LazyLock::new(|| Paths::from_environment().unwrap_or_else(|_| Paths::under(Path::new("/root"))));
/// Whether a file is secret does not depend on the rules for programs.
static NO_PROGRAMS: LazyLock<Programs> = LazyLock::new(Programs::default);

/// What a file holds, which decides how much of a text that is written there can be masked.
#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    Secrets,
    /// Secrets, and perhaps commands that a shell will run, which must stay in sight.
    SecretsOrCommands,
    /// Data that no shell runs, and in which a secret is known by its name.
    Data,
    NoSecrets,
}

impl FileKind {
    pub fn is_secret(self) -> bool {
        matches!(self, Self::Secrets | Self::SecretsOrCommands)
    }

    /// How to treat a text that may go to a file of any of these kinds.
    pub fn common(kinds: &[Self]) -> Self {
        match kinds.first() {
            Some(first) if kinds.iter().all(|kind| kind == first) => *first,
            _ if kinds.iter().any(|kind| kind.is_secret()) => Self::SecretsOrCommands,
            _ => Self::NoSecrets,
        }
    }
}

/// Where a call's paths start, and how they are looked up.
#[derive(Clone, Copy)]
pub struct Places<'a> {
    pub cwd: &'a Path,
    pub links: Links,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Followed,
    /// For a call of the past. A link that was made since must not hide what the call wrote.
    Ignored,
}

impl Places<'_> {
    /// A file is secret if the `secrets` guard says so.
    pub fn kind_of(&self, path: &str) -> FileKind {
        let files: &dyn Files = if self.links == Links::Followed { &Disk } else { &NoFiles };
        let cwd = self.cwd;
        let context =
            Context { cwd, project: cwd, paths: &PATHS, database: None, agents: &[], programs: &NO_PROGRAMS, files };
        match secret_file(path, &context) {
            Some(file) if grants_access(&file) => FileKind::NoSecrets,
            Some(file) if is_script(&file) => FileKind::SecretsOrCommands,
            Some(_) => FileKind::Secrets,
            None if DATA_ENDINGS.iter().any(|ending| path.ends_with(ending)) => FileKind::Data,
            None => FileKind::NoSecrets,
        }
    }
}

/// These hold only public keys, and whoever approves a change must see whose.
pub fn grants_access(path: &str) -> bool {
    let names = ["/authorized_keys", "/authorized_keys2", "/known_hosts", "/sudoers"];
    names.iter().any(|name| path.ends_with(name)) || path.contains("/sudoers.d/")
}

/// The secret files that a shell runs unasked: direnv's, and the one that SSH runs at each login.
pub fn is_script(path: &str) -> bool {
    [".envrc", ".ssh/rc", ".sh"].iter().any(|ending| path.ends_with(ending))
}
