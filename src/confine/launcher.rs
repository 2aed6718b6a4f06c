//! The program that puts the walls up on this system.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::policy::{Exposure, Policy};
use super::private::Private;
use super::{bubblewrap, seatbelt};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Launcher {
    Bubblewrap(PathBuf),
    Seatbelt,
}

impl Launcher {
    pub(super) fn find(home: &Path) -> Result<Self> {
        if cfg!(target_os = "macos") { Ok(Self::Seatbelt) } else { bubblewrap::find(home).map(Self::Bubblewrap) }
    }

    pub fn program(&self) -> &Path {
        match self {
            Self::Bubblewrap(program) => program,
            Self::Seatbelt => Path::new(seatbelt::PROGRAM),
        }
    }

    /// Where the shim is found from inside the walls.
    pub(super) fn shim_inside<'a>(&self, shim: &'a Path) -> &'a Path {
        match self {
            Self::Bubblewrap(_) => Path::new(bubblewrap::SHIM_INSIDE),
            Self::Seatbelt => shim,
        }
    }

    pub(super) fn command(&self, policy: &Policy, has_network: bool, shim: &Path, folder: &Path) -> Vec<OsString> {
        match self {
            Self::Bubblewrap(program) => bubblewrap::command(program, policy, shim, folder),
            Self::Seatbelt => seatbelt::command(policy, has_network, shim),
        }
    }

    /// Where the call keeps temporary files. Even a read needs that, for a long `sort` or a heredoc.
    pub(super) fn temporary_folder(&self, policy: &mut Policy, temporary: &Private, is_read: bool) -> PathBuf {
        match self {
            // Each call has one of its own, in memory.
            Self::Bubblewrap(_) if is_read => "/dev/shm".into(),
            Self::Bubblewrap(_) => temporary.real.clone(),
            Self::Seatbelt => {
                policy.set(&temporary.store, Exposure::Writable);
                temporary.store.clone()
            }
        }
    }
}
