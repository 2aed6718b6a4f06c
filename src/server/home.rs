//! The server's own files: its lock, its socket, its copy of the shim, and what gates an agent that is typed in a shell.

use std::env;
use std::fs::{self, File, OpenOptions, Permissions, TryLockError};
use std::io::{self, Read, Seek};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use strum::VariantArray;

use crate::call::AgentKind;
use crate::config::{Paths, create_private_folder};
use crate::platform::handover::{Passed, Passing};
use crate::protocol::wrapper;

/// It holds every agent's wrapper. Running shells have this name on their PATH, so it stays.
pub const WRAPPER_FOLDER: &str = "claude-wrapper";

pub struct Home {
    pub folder: PathBuf,
    pub socket: PathBuf,
    /// The shim that was beside the program at start. Open, it outlives an upgrade or a `cargo clean`.
    shim: Option<Mutex<File>>,
    claim: Mutex<Option<Claim>>,
}

struct Claim {
    /// Makes this the only server on the socket.
    lock: File,
    socket_inode: u64,
}

impl Home {
    pub fn new(paths: &Paths) -> Self {
        let mut folder = paths.state.clone();
        if paths.socket != paths.state.join("socket") {
            let hash = Sha256::digest(paths.socket.as_os_str().as_encoded_bytes());
            folder.push(hex::encode(&hash[..6]));
        }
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

    pub fn launch_folder(&self, key: &str) -> PathBuf {
        self.folder.join("launch").join(key)
    }

    /// What a shell in a pane runs for an agent's command.
    pub fn wrapper(&self, agent: AgentKind) -> PathBuf {
        self.folder.join(WRAPPER_FOLDER).join(agent.command())
    }

    /// Panes reach the SSH agent through this, so that it can follow whichever client is in use.
    pub fn ssh_agent_link(&self) -> PathBuf {
        self.folder.join("ssh-agent")
    }

    pub fn owns_socket(&self) -> bool {
        let claim = self.claim.lock();
        let Some(claim) = claim.as_ref() else { return false };
        fs::metadata(&self.socket).is_ok_and(|found| found.ino() == claim.socket_inode)
    }

    /// Takes the socket, over any stale one. `None` if another server has it.
    pub fn claim(&self) -> Result<Option<UnixListener>> {
        let mut claim = self.claim.lock();
        create_private_folder(&self.folder)?;
        if let Some(folder) = self.socket.parent() {
            create_private_folder(folder)?;
        }
        let lock_file = self.socket.with_added_extension("lock");
        let inode = |found: io::Result<fs::Metadata>| found.ok().map(|found| found.ino());
        let lock = match claim.as_ref() {
            Some(held) if inode(held.lock.metadata()) == inode(fs::metadata(&lock_file)) => held.lock.try_clone()?,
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
        *claim = Some(Claim { lock, socket_inode: fs::metadata(&self.socket)?.ino() });
        Ok(Some(listener))
    }

    pub fn hand_over_lock(&self, passing: &mut Passing) -> Result<Passed> {
        ensure!(self.owns_socket(), "its socket has been deleted");
        Ok(passing.pass(&self.claim.lock().as_ref().context("it has no socket")?.lock))
    }

    pub fn take_over_lock(&self, lock: File) {
        let socket_inode = fs::metadata(&self.socket).map_or(0, |socket| socket.ino());
        *self.claim.lock() = Some(Claim { lock, socket_inode });
    }

    pub fn has_shim(&self) -> bool {
        self.shim.is_some()
    }

    pub fn release(&self) {
        if self.owns_socket() {
            _ = fs::remove_file(&self.socket);
        }
    }

    /// The panes' copy of the shim.
    pub fn shim(&self) -> Result<PathBuf> {
        let copy = self.folder.join("bin/cube-hook");
        ensure!(copy.exists(), "cube-hook is not beside the cube program; install both in one folder");
        Ok(copy)
    }

    /// Deletes the launch settings of an earlier server's sessions, which may hold the user's keys.
    pub fn clear_launches(&self) {
        _ = fs::remove_dir_all(self.folder.join("launch"));
    }

    pub fn forget_launch(&self, key: &str) {
        _ = fs::remove_file(self.launch_settings(key));
        _ = fs::remove_dir_all(self.launch_folder(key));
    }

    /// Writes the programs and start-up files that panes use.
    pub fn furnish(&self) -> Result<()> {
        let Some(shim) = &self.shim else { return Ok(()) };
        let mut shim = shim.lock();
        shim.rewind()?;
        install(&self.folder.join("bin/cube-hook"), &mut *shim)?;
        let prefix = self.folder.join("bin").join(wrapper::PROGRAM);
        if !prefix.is_symlink() {
            symlink("cube-hook", &prefix).with_context(|| format!("cannot make {}", prefix.display()))?;
        }

        let shim = quoted(&self.shim()?)?;
        let socket = quoted(&self.socket)?;
        let mut functions = String::new();
        for &agent in AgentKind::VARIANTS {
            let command = agent.command();
            let script = include_str!("../../hooks/launch.sh").replace("%FOLDER%", WRAPPER_FOLDER);
            let script = script.replace("%AGENT%", command).replace("%SOCKET%", &socket).replace("%SHIM%", &shim);
            install(&self.wrapper(agent), script.as_bytes())?;
            functions += &format!("function {command} {{ {} \"$@\" }}\n", quoted(&self.wrapper(agent))?);
        }

        let zshenv = format!(
            "if [[ -n $CUBE_ZDOTDIR ]]; then ZDOTDIR=$CUBE_ZDOTDIR; else unset ZDOTDIR; fi\nunset CUBE_ZDOTDIR\n\
             {functions}\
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
