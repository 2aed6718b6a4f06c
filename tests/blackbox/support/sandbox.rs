//! A scratch home and project, with an environment that knows nothing of the real ones.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use cube::config::{Paths, write_atomically};
use tempfile::TempDir;

use super::process::{self, Finished, Running};

/// The built `cube`, or the installed copy that `CUBE_UNDER_TEST` names.
pub fn cube_program() -> PathBuf {
    env::var_os("CUBE_UNDER_TEST").map_or_else(|| env!("CARGO_BIN_EXE_cube").into(), PathBuf::from)
}

pub fn hook_program() -> PathBuf {
    cube_program().with_file_name("cube-hook")
}

pub struct Sandbox {
    pub root: PathBuf,
    pub home: PathBuf,
    /// `~/project`, a git repository on `main` with no commits. Programs start here.
    pub project: PathBuf,
    /// First on the PATH.
    pub bin: PathBuf,
    pub paths: Paths,
    environment: BTreeMap<String, OsString>,
    _folder: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        // Not TMPDIR, which on macOS leaves too little room in a socket's path.
        Self::under("/tmp")
    }

    pub fn under(parent: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("cube").tempdir_in(parent).unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (home, bin, temporary) = (root.join("home"), root.join("bin"), root.join("tmp"));
        let project = home.join("project");
        for made in [&project, &bin, &temporary] {
            cube::config::create_private_folder(made).unwrap();
        }
        let paths = Paths::under(&home);
        let sandbox = Self { root, home, project, bin, paths, environment: BTreeMap::new(), _folder: folder };
        let (home, path) = (sandbox.home.clone(), sandbox.search_path());
        let sandbox = sandbox
            .with_env("HOME", home)
            .with_env("PATH", path)
            .with_env("TMPDIR", &temporary)
            .with_env("TMUX_TMPDIR", &temporary)
            .with_env("XDG_RUNTIME_DIR", &temporary)
            .with_env("USER", "dev")
            .with_env("SHELL", "/bin/sh")
            .with_env("PS1", "$ ")
            .with_env("TERM", "xterm-256color")
            .with_env("LANG", if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" });
        sandbox.write("~/.gitconfig", "[user]\nname = dev\nemail = dev@example.com\n");
        sandbox.write(sandbox.paths.told_of_confinement(), "");
        sandbox.git(&["init", "--quiet", "--template=", "--initial-branch=main"]);
        sandbox.with_config("")
    }

    /// The system's programs, less any agent that the user has installed among them.
    fn search_path(&self) -> OsString {
        let mut folders = vec![self.bin.clone(), cube_program().parent().unwrap().to_owned()];
        let agents = ["claude", "codex", "gemini", "opencode"];
        for folder in ["/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from) {
            if agents.iter().any(|agent| folder.join(agent).exists()) {
                let mirror = self.root.join(format!("bin{}", folders.len()));
                fs::create_dir(&mirror).unwrap();
                let is_other = |entry: &fs::DirEntry| agents.iter().all(|agent| entry.file_name() != *agent);
                for entry in fs::read_dir(&folder).unwrap().flatten().filter(is_other) {
                    symlink(entry.path(), mirror.join(entry.file_name())).unwrap();
                }
                folders.push(mirror);
            } else if folder.exists() {
                folders.push(folder);
            }
        }
        env::join_paths(folders).unwrap()
    }

    pub fn with_env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.insert(name.into(), value.as_ref().into());
        self
    }

    pub fn with_config(self, toml: &str) -> Self {
        self.configure(toml);
        self
    }

    /// Replaces `config.toml`. The model is off unless the text has a `[model]` table.
    pub fn configure(&self, toml: &str) {
        let model = if toml.contains("[model]") { "" } else { "\n[model]\nenabled = false\n" };
        self.write(self.paths.config_file(), format!("{toml}{model}"));
    }

    /// `~` is the scratch home, and a relative path starts at the project.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        path.strip_prefix("~").map_or_else(|_| self.project.join(path), |rest| self.home.join(rest))
    }

    /// Replaces a file in one step, making its folders.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        write_atomically(&path, contents).unwrap();
        path
    }

    /// Empty if there is no such file.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.path(path)).unwrap_or_default()).into_owned()
    }

    /// Puts a shell script on the PATH.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        // Another process writes it: a descriptor that a parallel test's fork inherits would make it "text file busy".
        let path = self.bin.join(name);
        Running::start(self.command("tee").arg(&path), format!("#!/bin/sh\n{body}\n")).finish().success();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o700)).unwrap();
        path
    }

    /// Any program, in the project and the clean environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.environment).current_dir(&self.project);
        command
    }

    pub fn cube_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(cube_program());
        command.args(arguments);
        command
    }

    /// Runs `cube` to its end, with no terminal.
    #[track_caller]
    pub fn cube(&self, arguments: &[&str]) -> Finished {
        self.cube_with_input(arguments, "")
    }

    #[track_caller]
    pub fn cube_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Finished {
        Running::start(&mut self.cube_command(arguments), input).finish()
    }

    /// Starts `cube`, and leaves it running.
    pub fn spawn_cube(&self, arguments: &[&str]) -> Running {
        Running::start(&mut self.cube_command(arguments), "")
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        Running::start(self.command("git").args(arguments), "").finish().success()
    }

    /// Something that the user does, which cube does not hear of.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        Running::start(self.command("sh").args(["-ec", script]), "").finish().success()
    }

    pub fn log(&self) -> String {
        self.read(self.paths.log())
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if thread::panicking() {
            self.print_panes();
            eprintln!("---- server log\n{}", self.log());
        }
        let sockets = [self.paths.socket.clone()].into_iter().chain(self.tmux_sockets());
        sockets.filter_map(|socket| process::listener(&socket)).for_each(process::end_family);
    }
}
