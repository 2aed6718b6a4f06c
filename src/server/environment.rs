//! The environment of a pane's program: what it keeps of its client's, its SSH agent, and which agent it finds.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use nix::unistd::{AccessFlags, access};

use super::home::{Home, WRAPPER_FOLDER, quoted};
use crate::agent;

pub const USUAL_PATH: &str = "/usr/bin:/bin";

pub type Environment = Vec<(OsString, OsString)>;

/// Of the terminal that the client ran under, and so untrue in a pane.
const TERMINAL_VARIABLES: &[&str] = &[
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
    "TMUX_PANE",
    "TERM_PROGRAM_VERSION",
];

pub fn variable<'a>(environment: &'a Environment, name: &str) -> Option<&'a str> {
    environment.iter().find(|(key, _)| key == name)?.1.to_str().filter(|value| !value.is_empty())
}

/// The command that starts the user's shell.
pub fn shell(environment: &Environment) -> Vec<String> {
    vec![variable(environment, "SHELL").unwrap_or("/bin/sh").to_owned()]
}

/// Points the panes' `SSH_AUTH_SOCK` at this client's SSH agent.
pub fn follow_ssh_agent(home: &Home, client: &Environment) {
    let link = home.ssh_agent_link();
    let Some(socket) = variable(client, "SSH_AUTH_SOCK") else { return };
    if Path::new(socket) == link {
        return;
    }
    let draft = link.with_extension("new");
    _ = fs::remove_file(&draft);
    _ = symlink(socket, &draft).and_then(|()| fs::rename(&draft, &link));
}

/// Whether a variable describes the terminal or the agent that the client ran under.
fn is_stale(name: &OsString) -> bool {
    let of_agents = agent::all().flat_map(|agent| agent.profile().session_variables);
    TERMINAL_VARIABLES.iter().chain(of_agents).any(|stale| name == stale)
}

pub fn for_pane(home: &Home, client: &Environment, key: &str, cwd: &Path) -> Environment {
    let mut environment: Environment = client.iter().filter(|(name, _)| !is_stale(name)).cloned().collect();
    let mut set = |name: &str, value: OsString| environment.push((name.into(), value));
    set("TERM", "xterm-256color".into());
    set("COLORTERM", "truecolor".into());
    set("CUBE_PANE", key.into());
    set("CUBE_SOCKET", home.socket.clone().into());
    set("PWD", cwd.into());
    if variable(client, "SSH_AUTH_SOCK").is_some() {
        if !home.ssh_agent_link().exists() {
            follow_ssh_agent(home, client);
        }
        set("SSH_AUTH_SOCK", home.ssh_agent_link().into());
    }
    environment
}

/// Makes an agent's command go through the shim when it is typed in a shell: first on the PATH, and as a function
/// where start-up files reorder that.
pub fn gate_typed_agent(home: &Home, command: &mut Vec<String>, environment: &mut Environment) -> Result<()> {
    let wrappers = home.folder.join(WRAPPER_FOLDER);
    if !wrappers.exists() {
        return Ok(());
    }
    let mut folders = vec![wrappers.clone()];
    folders.extend(env::split_paths(variable(environment, "PATH").unwrap_or(USUAL_PATH)));
    environment.push(("PATH".into(), env::join_paths(folders)?));

    for agent in agent::all().map(|agent| agent.profile().kind) {
        let function = format!("BASH_FUNC_{}%%", agent.command());
        environment.push((function.into(), format!("() {{ {} \"$@\"\n}}", quoted(&home.wrapper(agent))?).into()));
    }
    match Path::new(&command[0]).file_name().and_then(|name| name.to_str()) {
        Some("zsh") => {
            let users_folder = variable(environment, "ZDOTDIR").unwrap_or_default().into();
            environment.push(("CUBE_ZDOTDIR".into(), users_folder));
            environment.push(("ZDOTDIR".into(), home.folder.join("zsh").into()));
        }
        Some("fish") => command.insert(1, format!("--init-command=set --prepend PATH {}", quoted(&wrappers)?)),
        _ => {}
    }
    Ok(())
}

/// The program that a shell would run for this name, looking past cube's own stand-in for an agent.
pub fn find_program(name: &str, search_path: &str, cwd: &Path) -> Result<PathBuf> {
    let can_run = |path: &PathBuf| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    let found = if name.contains('/') {
        Some(cwd.join(name)).filter(can_run)
    } else {
        let folders = env::split_paths(search_path).filter(|folder| !folder.ends_with(WRAPPER_FOLDER));
        folders.map(|folder| cwd.join(folder).join(name)).find(can_run)
    };
    found.with_context(|| format!("there is no program `{name}` to run"))
}
