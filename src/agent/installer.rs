//! Registers cube's hooks in an agent's own settings, for the sessions that cube does not start.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::Paths;

/// How one file of settings stands, for `cube doctor`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum InstallState {
    Absent,
    Installed {
        settings: PathBuf,
    },
    /// Registered, but not gating: `fault` says why, and what to do.
    Broken {
        settings: PathBuf,
        fault: String,
    },
}

/// Whether the agent is also told how approvals work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guidance {
    Included,
    Omitted,
}

/// What one file is to become. `None` stands for no file.
pub struct Edit {
    pub file: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
    /// Pieces of the file that may be keys, and are not to be shown.
    pub private: Vec<String>,
    /// The text to keep for uninstalling, where that cannot work it out.
    pub(super) original: Option<String>,
}

/// Each method is about the user's files or, given any folder of a project, about that project's.
pub trait Installer {
    fn install_state(&self, paths: &Paths, project: Option<&Path>) -> Result<InstallState>;

    /// Works out every edit before any is made, so that one bad file leaves all of them alone.
    fn installation(&self, paths: &Paths, project: Option<&Path>, guidance: Guidance) -> Result<Vec<Edit>>;

    fn removal(&self, paths: &Paths, project: Option<&Path>) -> Result<Vec<Edit>>;

    fn apply(&self, paths: &Paths, project: Option<&Path>, edit: &Edit) -> Result<()>;
}
