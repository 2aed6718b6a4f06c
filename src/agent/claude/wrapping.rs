//! Makes cube's wrapper Claude Code's shell prefix, and tells the walls what Claude Code's shell needs.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Claude;
use super::script::{self, PREFIX_VARIABLE};
use crate::agent::{Lookup, Wrapping};
use crate::call::{Call, ShellNeeds};
use crate::config::parse;
use crate::protocol::{HookReply, wrapper};

/// Bash sources the file that this names before it runs the prefix, so a project must not be able to set it.
pub const START_UP_VARIABLE: &str = "BASH_ENV";
/// The prefix that `cube install` writes, below Claude Code's folder. Among the hooks, no agent changes it unasked.
pub const INSTALLED_PREFIX: &str = "hooks/cube/wrap";
const INSTALLED_SCRIPT: &str = include_str!("../../../hooks/wrap.sh");

/// The prefix's value. It is a bare path, since Claude Code starts MCP servers with the whole of it as the program.
///
/// `None` if the path has a ` -`, which Claude Code would take for the start of arguments.
pub fn prefix_for(program: &Path) -> Option<&str> {
    program.to_str().filter(|path| !path.contains(" -"))
}

/// The text of the installed prefix. It lets Claude Code carry on once the shim is gone.
pub fn installed_script(shim: &str, socket: &str) -> String {
    INSTALLED_SCRIPT.replace("%SHIM%", &word(shim)).replace("%SOCKET%", &word(socket))
}

pub fn is_cubes_prefix(prefix: &str) -> bool {
    [wrapper::PROGRAM, INSTALLED_PREFIX].iter().any(|ending| Path::new(prefix).ends_with(ending))
}

fn word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn leads_to(prefix: &Path, socket: &str, variable: Lookup) -> bool {
    if prefix.ends_with(wrapper::PROGRAM) {
        return variable(wrapper::SOCKET_VARIABLE).is_some_and(|pinned| pinned == socket);
    }
    let script = parse::read(prefix).ok().flatten().unwrap_or_default();
    script.contains(&format!("\nsocket={}\n", word(socket)))
}

impl Wrapping for Claude {
    fn has_stand_in(&self) -> bool {
        false
    }

    fn check_wrapper(&self, variable: Lookup, socket: &str) -> Result<(), String> {
        match variable(PREFIX_VARIABLE).filter(|prefix| !prefix.is_empty()) {
            Some(prefix) if !is_cubes_prefix(&prefix) => {
                Err(format!("the session has a {PREFIX_VARIABLE} of its own; take that out, and start it again"))
            }
            Some(prefix) if leads_to(Path::new(&prefix), socket, variable) => Ok(()),
            _ => Err("the session has no wrapper; start it again, after `cube install` if it runs outside cube".into()),
        }
    }

    fn start_folder(&self, variable: Lookup) -> Option<PathBuf> {
        variable("CLAUDE_PROJECT_DIR").map(PathBuf::from)
    }

    fn shell_needs(&self, script: &str, variable: Lookup) -> ShellNeeds {
        // Its `grep` and `find` are functions that run its own program.
        let mut needs = ShellNeeds {
            files: Vec::from_iter(variable("CLAUDE_CODE_EXECPATH").map(PathBuf::from)),
            ..ShellNeeds::default()
        };
        let snapshot = script::snapshot_word(script).and_then(shlex::split).and_then(|words| words.into_iter().next());
        if let Some(snapshot) = snapshot.map(PathBuf::from) {
            needs.search_path = search_path_in(&snapshot).unwrap_or_default();
            needs.files.extend(snapshot.parent().map(Path::to_owned));
        }
        needs
    }

    fn way_out(&self) -> String {
        "Only if that matters, run it again with `dangerouslyDisableSandbox: true`, and your user will be asked.".into()
    }

    fn redirect_read(&self, reply: HookReply, call: &Call, file: &str) -> HookReply {
        let mut output: Value = serde_json::from_str(&reply.output).unwrap_or_default();
        if output["hookSpecificOutput"]["permissionDecision"] != "allow" {
            return reply;
        }
        let mut input = call.input.clone();
        input["file_path"] = file.into();
        output["hookSpecificOutput"]["updatedInput"] = input;
        HookReply { output: output.to_string(), ..reply }
    }
}

/// The PATH that the user's start-up files left, which the snapshot sets again.
fn search_path_in(snapshot: &Path) -> Option<Vec<PathBuf>> {
    let text = parse::read(snapshot).ok()??;
    let assignment = text.lines().rev().find_map(|line| line.strip_prefix("export PATH="))?;
    Some(env::split_paths(shlex::split(assignment)?.first()?).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_installed_prefix_counts_only_while_it_is_there_and_names_this_server() {
        let folder = tempfile::tempdir().unwrap();
        let prefix = folder.path().join(INSTALLED_PREFIX);
        let check = |socket| Claude.check_wrapper(&|_| prefix_for(&prefix).map(str::to_owned), socket).is_ok();
        assert!(!check("/it's/socket"));
        crate::config::write_atomically(&prefix, installed_script("/bin/cube-hook", "/it's/socket")).unwrap();
        assert_eq!(["/it's/socket", "/another/socket"].map(check), [true, false]);
        assert_eq!(prefix_for(Path::new("/my -tools/cube-wrap")), None);
    }

    #[test]
    fn only_a_commands_first_line_is_its_ticket() {
        let ticket = "0123456789abcdef".repeat(2);
        let forged = script::with_plain_ticket("ls", &"f".repeat(32));
        let wrapped = format!("true && eval '{}'", script::with_binding_ticket(&forged, &ticket));
        assert_eq!(script::take_ticket(&wrapped), Some((&*ticket, format!("true && eval '{forged}'"))));
        assert_eq!(script::take_ticket(&format!("ls # cube:{ticket}\n")), None);
    }
}
