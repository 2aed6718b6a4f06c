//! The folders that take the place of home and of `/tmp`.
//!
//! Confined calls write in them, and may plant links there. So the server only touches them through a `Dir`, which
//! follows no link out.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use sha2::{Digest, Sha256};

use super::lists::LISTS;
use crate::config::{Paths, create_private_folder};

/// A larger file is not copied between the two temporary folders.
const MAX_COPIED_BYTES: u64 = 256 << 20;
const MOST_ENTRIES_FOR_STRAYS: usize = 2000;

/// The folder that holds a project's private home. All its worktrees share it.
pub fn folder_of(root: &Path, paths: &Paths) -> PathBuf {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).take(32).collect();
    let hash = Sha256::digest(root.as_os_str().as_encoded_bytes());
    paths.private_homes().join(format!("{name}-{}", hex::encode(&hash[..6])))
}

/// The private home in a project's folder.
pub fn home_in(folder: &Path) -> PathBuf {
    folder.join("home")
}

/// The files in a private home that are no tool's, by their paths in it, with the time at which each was last written.
///
/// Whatever put one there most likely meant it for the user's real home.
pub fn strays_in(home: &Path) -> impl Iterator<Item = (PathBuf, SystemTime)> {
    let is_tools = |entry: &ignore::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 1 && (name.starts_with('.') || LISTS.folders_of_tools.iter().any(|known| known == name))
    };
    let walk =
        ignore::WalkBuilder::new(home).standard_filters(false).filter_entry(move |entry| !is_tools(entry)).build();
    walk.flatten().take(MOST_ENTRIES_FOR_STRAYS).filter_map(move |entry| {
        // An empty file may be only a mount point.
        let file = entry.metadata().ok().filter(|file| file.is_file() && file.len() > 0)?;
        // A moved file keeps its time of modification.
        let written = SystemTime::UNIX_EPOCH + Duration::new(file.ctime() as u64, file.ctime_nsec() as u32);
        Some((entry.path().strip_prefix(home).ok()?.to_owned(), written))
    })
}

/// Where one such file is, in the private home of a project's folder.
pub fn first_stray_in(folder: &Path) -> Option<PathBuf> {
    let home = home_in(folder);
    strays_in(&home).next().map(|(path, _)| home.join(path))
}

pub struct Private {
    /// The folder whose place it takes.
    pub real: PathBuf,
    pub store: PathBuf,
    folder: Dir,
}

impl Private {
    pub fn open(real: &Path, store: PathBuf) -> Result<Self> {
        create_private_folder(&store)?;
        let folder = Dir::open_ambient_dir(&store, ambient_authority());
        let folder = folder.with_context(|| format!("cannot open {}", store.display()))?;
        Ok(Self { real: real.to_owned(), store, folder })
    }

    fn inner<'p>(&self, path: &'p Path) -> io::Result<&'p Path> {
        path.strip_prefix(&self.real).map_err(io::Error::other)
    }

    /// Makes the real folders on the way to a path, in place of anything else there.
    pub fn make_folder(&self, path: &Path) -> io::Result<()> {
        let mut reached = PathBuf::new();
        for name in self.inner(path)? {
            reached.push(name);
            match self.folder.symlink_metadata(&reached) {
                Ok(entry) if entry.is_dir() => continue,
                Ok(_) => self.folder.remove_file(&reached)?,
                Err(_) => {}
            }
            match self.folder.create_dir(&reached) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// Makes what bubblewrap mounts the real thing on. Left to itself, it would follow a link there.
    pub fn make_mount_point(&self, path: &Path) -> io::Result<()> {
        if !cfg!(target_os = "linux") {
            // With no mounts, a link leads from the private home to the real thing.
            return self.link(path, path);
        }
        if path.is_dir() {
            return self.make_folder(path);
        }
        if self.is_file(path) { Ok(()) } else { self.create(path).map(drop) }
    }

    pub fn link(&self, path: &Path, target: &Path) -> io::Result<()> {
        let inner = self.inner(path)?;
        if self.folder.read_link_contents(inner).is_ok_and(|present| present == target) {
            return Ok(());
        }
        self.clear(path)?;
        self.folder.symlink_contents(target, inner)
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.inner(path).and_then(|inner| self.folder.symlink_metadata(inner)).is_ok_and(|entry| entry.is_file())
    }

    fn clear(&self, path: &Path) -> io::Result<()> {
        self.make_folder(path.parent().unwrap_or(path))?;
        let inner = self.inner(path)?;
        match self.folder.symlink_metadata(inner) {
            Ok(entry) if entry.is_dir() => self.folder.remove_dir_all(inner),
            Ok(_) => self.folder.remove_file(inner),
            Err(_) => Ok(()),
        }
    }

    fn create(&self, path: &Path) -> io::Result<fs::File> {
        self.clear(path)?;
        Ok(self.folder.open_with(self.inner(path)?, OpenOptions::new().write(true).create_new(true))?.into_std())
    }

    /// Fails unless it is an ordinary file. A pipe in its place must not stall the server.
    fn open_file(&self, path: &Path) -> io::Result<fs::File> {
        let file =
            self.folder.open_with(self.inner(path)?, OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK))?;
        if file.metadata()?.is_file() { Ok(file.into_std()) } else { Err(io::ErrorKind::InvalidInput.into()) }
    }

    /// Leaves the file alone if it holds this already, as another call may be reading it.
    pub fn write(&self, path: &Path, text: &str) -> io::Result<()> {
        let mut present = String::new();
        let read = self.open_file(path).and_then(|file| file.take(text.len() as u64 + 1).read_to_string(&mut present));
        if read.is_ok() && present == text {
            return Ok(());
        }
        self.create(path)?.write_all(text.as_bytes())
    }

    /// Copies one of the user's files in, with its time and mode.
    pub fn copy_in(&self, source: &Path, path: &Path) -> io::Result<()> {
        let metadata = fs::metadata(source)?;
        if !metadata.is_file() || metadata.len() > MAX_COPIED_BYTES {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        copy(fs::File::open(source)?, &self.create(path)?)
    }

    /// Copies a file to a new file at its real path.
    pub fn copy_out(&self, path: &Path) -> io::Result<()> {
        let source = self.open_file(path)?;
        if source.metadata()?.len() > MAX_COPIED_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let draft = tempfile::NamedTempFile::new_in(folder)?;
        copy(source, draft.as_file())?;
        Ok(draft.into_temp_path().persist(path)?)
    }

    /// Whether a confined call has made or changed what is at this path since the real one was last changed.
    pub fn is_newer(&self, path: &Path) -> bool {
        let Ok(private) = self.inner(path).and_then(|inner| self.folder.metadata(inner)) else { return false };
        let Ok(real) = fs::metadata(path) else { return true };
        // An empty file may be only a mount point.
        let is_written = private.is_file() && private.len() > 0;
        is_written && private.modified().ok().map(|time| time.into_std()) > real.modified().ok()
    }

    /// Where the file really is, if it is an ordinary one and no link leads out on the way.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        let inner = self.folder.canonicalize(self.inner(path).ok()?).ok()?;
        self.folder.is_file(&inner).then(|| self.store.join(inner))
    }
}

fn copy(mut source: fs::File, mut copy: &fs::File) -> io::Result<()> {
    let metadata = source.metadata()?;
    io::copy(&mut source, &mut copy)?;
    let mode = std::os::unix::fs::PermissionsExt::mode(&metadata.permissions());
    copy.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode & 0o777))?;
    copy.set_modified(metadata.modified()?)
}

/// How much of the disk a folder takes.
pub fn bytes_in(folder: &Path) -> u64 {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).filter(fs::Metadata::is_file).map(|file| file.len()).sum()
}
