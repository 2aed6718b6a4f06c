//! Where cube keeps its files, and how it writes them privately.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};

const PRIVATE_FOLDER_MODE: u32 = 0o700;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Paths {
    pub home: PathBuf,
    pub config: PathBuf,
    pub data: PathBuf,
    pub state: PathBuf,
    pub socket: PathBuf,
    /// Claude Code's own folder of settings.
    pub claude: PathBuf,
}

impl Paths {
    pub fn from_environment() -> Result<Self> {
        let home = env::home_dir().context("HOME is not set")?;
        Ok(Self::resolve(&home, absolute_path_in_variable))
    }

    /// The default places under a home folder.
    pub fn under(home: &Path) -> Self {
        Self::resolve(home, |_| None)
    }

    fn resolve(home: &Path, variable: impl Fn(&str) -> Option<PathBuf>) -> Self {
        let folder = |name, default| variable(name).unwrap_or_else(|| home.join(default));
        let state = folder("XDG_STATE_HOME", ".local/state").join("cube");
        Self {
            home: home.to_owned(),
            config: folder("XDG_CONFIG_HOME", ".config").join("cube"),
            data: folder("XDG_DATA_HOME", ".local/share").join("cube"),
            socket: variable("CUBE_SOCKET").unwrap_or_else(|| state.join("socket")),
            claude: folder("CLAUDE_CONFIG_DIR", ".claude"),
            state,
        }
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// The user's rules, under both endings that people give the file.
    pub fn rules_files(&self) -> [PathBuf; 2] {
        ["rules.yaml", "rules.yml"].map(|name| self.config.join(name))
    }

    /// The one of those that cube adds rules to.
    pub fn rules_file(&self) -> PathBuf {
        let [usual, other] = self.rules_files();
        usual_or_existing(usual, other)
    }

    /// `policies.yml` will do, if there is no `policies.yaml`.
    pub fn policies_file(&self) -> PathBuf {
        let usual = self.config.join("policies.yaml");
        let short = usual.with_extension("yml");
        usual_or_existing(usual, short)
    }

    pub fn hosts_file(&self) -> PathBuf {
        self.config.join("hosts.toml")
    }

    /// The deny and ask rules that other machines have brought with their links, in a file for each.
    pub fn linked_rules(&self) -> PathBuf {
        self.data.join("linked-rules")
    }

    pub fn themes(&self) -> PathBuf {
        self.config.join("themes")
    }

    /// Credentials, one a file. They stay out of the environment, and out of a config folder that may be in git.
    pub fn tokens(&self) -> PathBuf {
        self.data.join("tokens")
    }

    /// The undo store, which has copies of the user's files.
    pub fn undo(&self) -> PathBuf {
        self.data.join("undo")
    }

    /// The folders that confined calls have in place of home, one for each project.
    pub fn private_homes(&self) -> PathBuf {
        self.data.join("homes")
    }

    /// This exists once the user has been offered the `confined` pack.
    pub fn told_of_confinement(&self) -> PathBuf {
        self.state.join("told-of-confinement")
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("server.log")
    }

    /// A path from the settings: `~` is home, and a relative path starts at the config folder.
    pub fn expand(&self, path: &Path) -> PathBuf {
        match path.strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => self.config.join(path),
        }
    }

    /// A path as people write it, with `~` for home.
    pub fn abbreviate(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(rest) if rest.as_os_str().is_empty() => "~".into(),
            Ok(rest) => format!("~/{}", rest.display()),
            Err(_) => path.display().to_string(),
        }
    }
}

fn absolute_path_in_variable(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(name)?);
    path.is_absolute().then_some(path)
}

/// The usual file, unless only the other one is there. A broken link counts as being there.
fn usual_or_existing(usual: PathBuf, other: PathBuf) -> PathBuf {
    let is_there = |file: &Path| file.symlink_metadata().is_ok();
    if !is_there(&usual) && is_there(&other) { other } else { usual }
}

pub fn create_private_folder(folder: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(PRIVATE_FOLDER_MODE).create(folder);
    created.with_context(|| format!("cannot create {}", folder.display()))
}

/// Replaces a file in one step, through a symlink and keeping its mode. A new file is 0600, in a 0700 folder.
pub fn write_atomically(file: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let target = fs::canonicalize(file).unwrap_or_else(|_| file.to_owned());
    let folder = target.parent().context("a file needs a folder")?;
    create_private_folder(folder)?;
    let replace = || -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(contents.as_ref())?;
        if let Ok(old) = fs::metadata(&target) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.as_file().sync_all()?;
        draft.persist(&target)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", file.display()))
}
