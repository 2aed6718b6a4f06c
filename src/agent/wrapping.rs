//! How an agent's shell calls come to run through cube's wrapper, which confines them.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::Result;

use super::Wiring;
use super::translate::LEAVES_WALLS;
use crate::call::{Call, ShellNeeds};
use crate::config::write_atomically;
use crate::protocol::{HookReply, wrapper};

/// Looks up a variable in the environment of one of the agent's hooks, or of one of its shell calls.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The defaults are for an agent that has a [`StandIn`] for its shell.
pub trait Wrapping {
    /// A stand-in finds a call's ticket by the text of its command, and cannot read what the command prints.
    fn has_stand_in(&self) -> bool {
        true
    }

    /// Fails, with the cause, unless the agent that runs this hook has the wrapper of the server on this socket.
    fn check_wrapper(&self, variable: Lookup, socket: &str) -> Result<(), String> {
        let is_wrapped = variable(wrapper::SOCKET_VARIABLE).is_some_and(|pinned| pinned == socket);
        if is_wrapped { Ok(()) } else { Err("the agent's settings give it a shell or a sandbox of its own".into()) }
    }

    /// The folder whose settings the agent that runs this hook obeys.
    fn start_folder(&self, _variable: Lookup) -> Option<PathBuf> {
        None
    }

    fn shell_needs(&self, _script: &str, _variable: Lookup) -> ShellNeeds {
        ShellNeeds::default()
    }

    /// A sentence that tells the model how to ask for a call to run unconfined.
    fn way_out(&self) -> String {
        format!(
            "Only if that matters, run it again with `{LEAVES_WALLS}` as its first line, and your user will be asked."
        )
    }

    /// Changes the reply that allows a read of a file, so that another file is read in its place.
    fn redirect_read(&self, reply: HookReply, _call: &Call, _file: &str) -> HookReply {
        reply
    }
}

/// A script that the agent runs in place of its shell. No command is rewritten, so the agent's own rules still match.
pub(super) struct StandIn<'a> {
    /// With `%SHIM%`, `%SOCKET%`, `%PANE%`, `%SHELL%` and `%RESTORE%` to fill in.
    pub template: &'a str,
    /// The real one.
    pub shell: &'a str,
    /// The variables that cube changes for the agent. Its commands get them back as the user had them.
    pub changed_variables: &'a [&'a str],
}

impl StandIn<'_> {
    /// Writes it to the launch's folder, under the real shell's name.
    pub fn write(&self, wiring: &Wiring) -> Result<PathBuf> {
        let quote = |text: &str| shlex::try_quote(text).map(|word| word.into_owned());
        let mut restoring = Vec::new();
        for name in self.changed_variables {
            restoring.push(match (wiring.variable)(name) {
                Some(value) => format!("export {name}={}", quote(&value)?),
                None => format!("unset {name}"),
            });
        }
        let script = self.template.replace("%SHIM%", &quote(&wiring.shim.to_string_lossy())?);
        let script = script.replace("%SOCKET%", &quote(wiring.socket)?).replace("%PANE%", &quote(wiring.key)?);
        let script = script.replace("%SHELL%", &quote(self.shell)?).replace("%RESTORE%", &restoring.join("\n"));

        let file = wiring.folder.join(self.shell.rsplit('/').next().unwrap_or(self.shell));
        write_atomically(&file, script)?;
        fs::set_permissions(&file, Permissions::from_mode(0o700))?;
        Ok(file)
    }
}
