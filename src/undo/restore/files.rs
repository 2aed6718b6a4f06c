//! Changes one name in one folder, in one step, without following any link on the way.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};
use nix::fcntl::{AT_FDCWD, OFlag, openat, renameat};
use nix::sys::stat::{Mode, mkdirat};
use nix::unistd::{UnlinkatFlags, symlinkat, unlinkat};

use crate::undo::entry::Entry;
use crate::undo::stamp::{Kind, Stamp};
use crate::undo::store::Contents;

/// Opens a folder only to pass through it, which needs no leave to read it.
#[cfg(target_os = "linux")]
const PASSING: OFlag = OFlag::O_PATH;
#[cfg(not(target_os = "linux"))]
const PASSING: OFlag = OFlag::O_SEARCH;
const NO_LINK: OFlag = OFlag::O_NOFOLLOW.union(OFlag::O_CLOEXEC);

/// A name in a folder that is held open, so that swapping the folder for a link changes nothing.
pub struct Place<'a> {
    folder: OwnedFd,
    name: &'a OsStr,
}

impl<'a> Place<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let (above, name) = path.parent().zip(path.file_name()).context("it has no folder")?;
        let flags = PASSING | OFlag::O_DIRECTORY | NO_LINK;
        let mut folder = openat(AT_FDCWD, "/", flags, Mode::empty())?;
        for component in above.components().skip(1) {
            let Component::Normal(inner) = component else { bail!("its path is not plain") };
            folder = openat(&folder, inner, flags, Mode::empty()).context("a folder above it has changed")?;
        }
        Ok(Self { folder, name })
    }

    /// Fails unless the place still holds what the plan found there.
    fn expect(&self, found: Option<Stamp>) -> Result<()> {
        let is_the_same = match (Stamp::in_folder(&self.folder, self.name.as_ref())?, found) {
            (Some(now), Some(found)) if found.kind == Kind::Folder => now.kind == Kind::Folder,
            (Some(now), Some(found)) => now.has_same_contents(&found),
            (now, found) => now.is_none() && found.is_none(),
        };
        ensure!(is_the_same, "it changed while the undo ran");
        Ok(())
    }

    /// A folder must be empty.
    pub fn remove(&self, found: Stamp) -> Result<()> {
        self.expect(Some(found))?;
        let flag = if found.kind == Kind::Folder { UnlinkatFlags::RemoveDir } else { UnlinkatFlags::NoRemoveDir };
        Ok(unlinkat(&self.folder, self.name, flag)?)
    }

    /// It is private until it is given its mode.
    pub fn make_folder(&self) -> Result<()> {
        Ok(mkdirat(&self.folder, self.name, Mode::S_IRWXU)?)
    }

    pub fn set_folder_mode(&self, mode: u32) -> Result<()> {
        let folder = File::from(openat(&self.folder, self.name, OFlag::O_DIRECTORY | NO_LINK, Mode::empty())?);
        Ok(folder.set_permissions(Permissions::from_mode(mode))?)
    }

    /// Writes a file or a link under the name `draft`, and then renames it over what was `found`.
    pub fn put(&self, entry: Entry, found: Option<Stamp>, draft: &str, contents: Contents) -> Result<()> {
        let put = || {
            self.write_draft(entry, draft, contents)?;
            self.expect(found)?;
            Ok(renameat(&self.folder, draft, &self.folder, self.name)?)
        };
        put().inspect_err(|_| self.remove_draft(draft))
    }

    pub fn remove_draft(&self, draft: &str) {
        // There is usually none.
        _ = unlinkat(&self.folder, draft, UnlinkatFlags::NoRemoveDir);
    }

    fn write_draft(&self, entry: Entry, draft: &str, contents: Contents) -> Result<()> {
        let (mode, content) = match entry {
            Entry::File { mode, content, .. } => (mode, content),
            Entry::Link { target } => return Ok(symlinkat(&contents.read(target)?[..], &self.folder, draft)?),
            Entry::Folder { .. } | Entry::Skipped { .. } => bail!("it is neither a file nor a link"),
        };
        let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | NO_LINK;
        let mut file = File::from(openat(&self.folder, draft, flags, Mode::S_IRUSR | Mode::S_IWUSR)?);
        match contents.open_large(content)? {
            // The kernel shares the blocks, where the disk can.
            Some(mut copy) => _ = io::copy(&mut copy, &mut file)?,
            None => file.write_all(&contents.read(content)?)?,
        }
        Ok(file.set_permissions(Permissions::from_mode(mode))?)
    }
}
