//! The server's own files: its lock, its socket, its copy of the shim, and what gates `claude` typed in a shell.

use std::env;
use std::fs::{self, File, OpenOptions, Permissions, TryLockError};
use std::io::{self, Read, Seek};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::config::{Paths, create_private_folder};

pub const WRAPPER_FOLDER: &str = "claude-wrapper";

pub struct Home {
    pub folder: PathBuf,
    pub socket: PathBuf,
    /// The shim that was beside the program at start. Open, it outlives an upgrade or a `cargo clean`.
    shim: Option<Mutex<File>>,
    /// The lock that makes this the only server, and the inode of the socket that it bound.
    claim: Mutex<Option<(File, u64)>>,
}

impl Home {
    pub fn new(paths: &Paths) -> Self {
        let folder = match paths.socket == paths.state.join("socket") {
            true => paths.state.clone(),
            false => paths.state.join(hex::encode(&Sha256::digest(paths.socket.as_os_str().as_encoded_bytes())[..6])),
        };
        let beside = env::current_exe().and_then(fs::canonicalize).map(|cube| cube.with_file_name("cube-hook"));
        let shim = beside.and_then(File::open).ok().map(Mutex::new);
        Self { folder, socket: paths.socket.clone(), shim, claim: Mutex::new(None) }
    }

    pub fn layout(&self) -> PathBuf {
        self.folder.join("layout.json")
    }

    pub fn launch_settings(&self, key: &str) -> PathBuf {
        self.folder.join("launch").join(format!("{key}.json"))
    }

    pub fn wrapper(&self) -> PathBuf {
        self.folder.join(WRAPPER_FOLDER).join("claude")
    }

    pub fn owns_socket(&self) -> bool {
        let claim = self.claim.lock();
        claim.as_ref().zip(fs::metadata(&self.socket).ok()).is_some_and(|((_, inode), found)| found.ino() == *inode)
    }

    /// Takes the socket, over any stale one. `None` if another server has it.
    pub fn claim(&self) -> Result<Option<UnixListener>> {
        let mut claim = self.claim.lock();
        create_private_folder(&self.folder)?;
        self.socket.parent().map(create_private_folder).transpose()?;
        let lock_file = self.socket.with_added_extension("lock");
        let inode = |found: io::Result<fs::Metadata>| found.ok().map(|found| found.ino());
        let lock = match claim.as_ref() {
            Some((held, _)) if inode(held.metadata()) == inode(fs::metadata(&lock_file)) => held.try_clone()?,
            _ => private().open(&lock_file).with_context(|| format!("cannot open {}", lock_file.display()))?,
        };
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        if let Ok(found) = fs::symlink_metadata(&self.socket) {
            ensure!(found.file_type().is_socket(), "{} is in the way, and is not a socket", self.socket.display());
            fs::remove_file(&self.socket)?;
        }
        let listener = UnixListener::bind(&self.socket);
        let listener = listener
            .with_context(|| format!("cannot listen on {} (CUBE_SOCKET names another)", self.socket.display()))?;
        fs::set_permissions(&self.socket, Permissions::from_mode(0o600))?;
        *claim = Some((lock, fs::metadata(&self.socket)?.ino()));
        Ok(Some(listener))
    }

    pub fn release(&self) {
        if self.owns_socket() {
            _ = fs::remove_file(&self.socket);
        }
    }

    /// The panes' copy of the shim.
    pub fn shim(&self) -> Result<PathBuf> {
        let copy = self.folder.join("bin/cube-hook");
        ensure!(copy.exists(), "cube-hook is not beside the cube program; install both, with `make install`");
        Ok(copy)
    }

    /// Deletes the launch settings of an earlier server's sessions, which may hold the user's keys.
    pub fn clear_launches(&self) {
        _ = fs::remove_dir_all(self.folder.join("launch"));
    }

    /// Writes the programs and start-up files that panes use.
    pub fn furnish(&self) -> Result<()> {
        let Some(shim) = &self.shim else { return Ok(()) };
        let mut shim = shim.lock();
        shim.rewind()?;
        install(&self.folder.join("bin/cube-hook"), &mut *shim)?;
        let (shim, socket, wrapper) = (quoted(&self.shim()?)?, quoted(&self.socket)?, quoted(&self.wrapper())?);
        let script = format!("#!/bin/sh\nexec {shim} --socket {socket} --pane \"$CUBE_PANE\" --launch \"$@\"\n");
        install(&self.wrapper(), script.as_bytes())?;
        let zshenv = format!(
            "if [[ -n $CUBE_ZDOTDIR ]]; then ZDOTDIR=$CUBE_ZDOTDIR; else unset ZDOTDIR; fi\nunset CUBE_ZDOTDIR\n\
             function claude {{ {wrapper} \"$@\" }}\n\
             if [[ -r ${{ZDOTDIR:-$HOME}}/.zshenv ]]; then source \"${{ZDOTDIR:-$HOME}}/.zshenv\"; fi\n"
        );
        install(&self.folder.join("zsh/.zshenv"), zshenv.as_bytes())
    }
}

pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.create(true).append(true).mode(0o600);
    options
}

pub fn quoted(path: &Path) -> Result<String> {
    Ok(shlex::try_quote(&path.to_string_lossy())?.into_owned())
}

/// Replaces by renaming, as a hook may be running the old file. These are remade at every start, so need no sync.
fn install(file: &Path, mut contents: impl Read) -> Result<()> {
    let folder = file.parent().context("a file needs a folder")?;
    create_private_folder(folder)?;
    let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempfile_in(folder)?;
    io::copy(&mut contents, draft.as_file_mut()).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(draft.into_temp_path().persist(file)?)
}
