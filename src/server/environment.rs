//! The environment of a pane's program: what it keeps of its client's, its SSH agent, and which `claude` it finds.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, bail};
use nix::unistd::{AccessFlags, access};

use super::home::{Home, WRAPPER_FOLDER, quoted};

pub type Environment = Vec<(OsString, OsString)>;

/// Of the terminal or the agent that the client ran under, and so untrue in a pane.
const STALE_VARIABLES: &[&str] = &[
    "TMUX",
    "STY",
    "ZELLIJ",
    "TERM_PROGRAM",
    "TERM_SESSION_ID",
    "TERMCAP",
    "LC_TERMINAL",
    "KITTY_WINDOW_ID",
    "KITTY_PID",
    "WEZTERM_PANE",
    "VTE_VERSION",
    "ITERM_SESSION_ID",
    "COLUMNS",
    "LINES",
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_CODE_SESSION_ID",
    "TMUX_PANE",
    "TERM_PROGRAM_VERSION",
];

pub fn variable<'a>(environment: &'a Environment, name: &str) -> Option<&'a str> {
    environment.iter().find(|(key, _)| key == name)?.1.to_str().filter(|value| !value.is_empty())
}

impl Home {
    /// Points the panes' `SSH_AUTH_SOCK` at this client's agent.
    pub fn follow_ssh_agent(&self, client: &Environment) {
        let link = self.folder.join("ssh-agent");
        if let Some(agent) = variable(client, "SSH_AUTH_SOCK").filter(|agent| Path::new(agent) != link) {
            let draft = link.with_extension("new");
            _ = fs::remove_file(&draft);
            _ = symlink(agent, &draft).and_then(|()| fs::rename(&draft, &link));
        }
    }

    pub fn pane_environment(&self, client: &Environment, key: &str, cwd: &Path) -> Environment {
        let is_kept = |(name, _): &&(OsString, OsString)| !STALE_VARIABLES.iter().any(|stale| name == stale);
        let mut environment: Environment = client.iter().filter(is_kept).cloned().collect();
        let mut set = |name: &str, value: OsString| environment.push((name.into(), value));
        set("TERM", "xterm-256color".into());
        set("COLORTERM", "truecolor".into());
        set("CUBE_PANE", key.into());
        set("CUBE_SOCKET", self.socket.clone().into());
        set("PWD", cwd.into());
        if variable(client, "SSH_AUTH_SOCK").is_some() {
            if !self.folder.join("ssh-agent").exists() {
                self.follow_ssh_agent(client);
            }
            set("SSH_AUTH_SOCK", self.folder.join("ssh-agent").into());
        }
        environment
    }

    /// Makes `claude` go through the shim: first on the PATH, and as a function where start-up files reorder that.
    pub fn gate_typed_claude(&self, command: &mut Vec<String>, environment: &mut Environment) -> Result<()> {
        if !self.wrapper().exists() {
            return Ok(());
        }
        let wrapper = quoted(&self.wrapper())?;
        let path = env::split_paths(variable(environment, "PATH").unwrap_or("/usr/bin:/bin")).collect::<Vec<_>>();
        environment.push(("PATH".into(), env::join_paths([self.folder.join(WRAPPER_FOLDER)].into_iter().chain(path))?));
        environment.push(("BASH_FUNC_claude%%".into(), format!("() {{ {wrapper} \"$@\"\n}}").into()));
        match Path::new(&command[0]).file_name().and_then(|name| name.to_str()) {
            Some("zsh") => {
                environment.push(("CUBE_ZDOTDIR".into(), variable(environment, "ZDOTDIR").unwrap_or_default().into()));
                environment.push(("ZDOTDIR".into(), self.folder.join("zsh").into()));
            }
            Some("fish") => command.insert(1, format!("--init-command=set --prepend PATH (dirname {wrapper})")),
            _ => {}
        }
        Ok(())
    }
}

/// The program that a shell would run for this name, looking past cube's own stand-in for `claude`.
pub fn find_program(name: &str, search_path: &str, cwd: &Path) -> Result<PathBuf> {
    let runs = |path: &PathBuf| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    let folders = env::split_paths(search_path).filter(|folder| !folder.ends_with(WRAPPER_FOLDER));
    let found = match name.contains('/') {
        true => Some(cwd.join(name)).filter(runs),
        false => folders.map(|folder| cwd.join(folder).join(name)).find(runs),
    };
    let Some(found) = found else { bail!("there is no program `{name}` to run") };
    Ok(found)
}
