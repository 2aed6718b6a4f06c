//! Puts another agent's tool calls into cube's names, so that one rule holds for every agent.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use crate::call::{Call, Operation, SHELL_TOOL};

/// As the first line of a command, this asks for it to run unconfined.
pub const LEAVES_WALLS: &str = "# unconfined";
const PATH_FIELDS: [&str; 2] = ["file_path", "path"];

/// One of the agent's calls, as it was sent.
#[derive(Clone, Copy)]
pub struct Native<'a> {
    pub tool: &'a str,
    pub input: &'a Value,
    pub cwd: &'a Path,
}

impl Native<'_> {
    /// As cube's `tool`. Each pair is one of the agent's fields and cube's name for it, and other fields are left out.
    pub fn translated(&self, tool: &str, fields: &[(&str, &str)]) -> Result<Call> {
        let mut input = Map::new();
        for (theirs, ours) in fields {
            let Some(value) = self.input.get(theirs).filter(|value| !value.is_null()) else { continue };
            if PATH_FIELDS.contains(ours) {
                check_path(self.cwd, value.as_str().unwrap_or_default())?;
            }
            input.insert((*ours).into(), value.clone());
        }
        Ok(Call { tool: tool.into(), input: input.into(), cwd: self.cwd.into() })
    }

    /// `folder` is where the agent is asked to run it.
    pub fn command(&self, folder: Option<&str>) -> Result<Call> {
        let mut call = self.translated(SHELL_TOOL, &[("command", "command"), ("description", "description")])?;
        if let Some(folder) = folder {
            check_path(self.cwd, folder)?;
            call.cwd = folded(&self.cwd.join(folder));
        }
        if call.field("command").and_then(|command| command.lines().next()) == Some(LEAVES_WALLS) {
            call.input["dangerouslyDisableSandbox"] = true.into();
        }
        Ok(call)
    }

    /// For a call in a transcript. One that cannot be translated shows no input, as its secrets could not be found.
    pub fn for_summary(self, translate: fn(Self) -> Result<Call>) -> Call {
        translate(self).unwrap_or_else(|_| Native { input: &Map::new().into(), ..self }.unknown())
    }

    pub fn of_server(&self, server: &str, tool: &str) -> Call {
        Call { tool: format!("mcp__{server}__{tool}"), input: self.input.clone(), cwd: self.cwd.into() }
    }

    /// A tool that cube has no name for. It must not pass for one that happens to be called the same.
    pub fn unknown(&self) -> Call {
        let call = Call { tool: self.tool.into(), input: self.input.clone(), cwd: self.cwd.into() };
        if call.operation() == Operation::Other { call } else { Call { tool: format!("other_{}", self.tool), ..call } }
    }
}

/// Fails for a path that the agent and cube might take for different files.
pub fn check_path(cwd: &Path, path: &str) -> Result<()> {
    let is_odd = |character: char| character.is_control() || character == '\u{feff}';
    let is_plain = !path.starts_with('~') && path.trim() == path && !path.contains(is_odd);
    ensure!(is_plain && !leaves_link(&cwd.join(path)), "{path:?} could mean more than one file; give its full path");
    Ok(())
}

/// After a link, `..` leads to one place by the path's text and to another on the disk.
fn leaves_link(path: &Path) -> bool {
    if path.components().all(|component| component != Component::ParentDir) {
        return false;
    }
    let before_parents = path.ancestors().filter(|above| above.ends_with("..")).filter_map(Path::parent);
    before_parents.map(folded).any(|folder| folder.is_symlink())
}

fn folded(path: &Path) -> PathBuf {
    let mut folded = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            folded.pop();
        } else {
            folded.push(component);
        }
    }
    folded
}
