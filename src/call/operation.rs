//! What a call does, read from its tool's name and input.
//!
//! The names here are the ones that rule files and the audit use. An agent whose tools have other names translates
//! them as it decodes a hook, so that one rule holds for every agent.

use serde_json::Value;

use super::{Call, Endpoint};

pub const SHELL_TOOL: &str = "Bash";
/// No agent has this tool. cube's proxy makes its calls.
pub const NETWORK_TOOL: &str = "Network";
/// Changes several files. Each item of its `files` has a `file_path`, and a `content`, a `diff` or `deleted`.
pub const PATCH_TOOL: &str = "Patch";
/// The tools that edit one file.
pub const EDITING_TOOLS: [&str; 4] = ["Write", "Edit", "MultiEdit", "NotebookEdit"];

#[derive(Debug, Clone, PartialEq)]
pub enum Operation<'a> {
    Shell {
        command: &'a str,
        /// It asks to run outside the agent's own sandbox, and so outside cube's walls too.
        leaves_sandbox: bool,
    },
    Read {
        path: &'a str,
    },
    Edit(Vec<FileEdit<'a>>),
    /// Lists the names of files.
    List {
        folder: &'a str,
        pattern: Option<&'a str>,
    },
    Search(Search<'a>),
    Fetch {
        url: Option<&'a str>,
    },
    WebSearch {
        query: Option<&'a str>,
    },
    /// A confined command connects to a host, or to a port of the user's.
    Connect(Endpoint),
    /// The agent asks its user to choose. [`Call::questions`] has what it asks.
    Question,
    /// The agent asks its user to accept a plan.
    Plan {
        text: Option<&'a str>,
    },
    /// A known tool without the field that says what it would act on.
    Incomplete {
        missing: &'static str,
    },
    /// A tool of an MCP server, or one that only its agent knows.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FileEdit<'a> {
    pub path: &'a str,
    pub change: FileChange<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FileChange<'a> {
    /// The whole of the file's new text.
    Contents(&'a str),
    Replace {
        old: &'a str,
        new: &'a str,
        every_match: bool,
    },
    /// Lines that start with `+`, `-` or a space, in groups that start with `@@`.
    Hunks(&'a str),
    Removal,
    /// Only the call's input describes it.
    Other,
}

/// A search through the contents of files.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Search<'a> {
    pub path: &'a str,
    pub pattern: &'a str,
    /// Narrows the files.
    pub glob: Option<&'a str>,
    pub ignores_case: bool,
    /// False when only names or counts come back.
    pub prints_lines: bool,
    /// The lines around a match come back too.
    pub shows_context: bool,
}

impl<'a> Operation<'a> {
    pub(super) fn of(call: &'a Call) -> Self {
        Self::read(call).unwrap_or_else(|missing| Self::Incomplete { missing })
    }

    /// The error is the name of a field that is missing.
    fn read(call: &'a Call) -> Result<Self, &'static str> {
        let required = |name| call.field(name).ok_or(name);
        let edit = |path_field, change| required(path_field).map(|path| Self::Edit(vec![FileEdit { path, change }]));
        let folder = || call.field("path").filter(|path| !path.is_empty()).unwrap_or(".");
        Ok(match call.tool.as_str() {
            SHELL_TOOL | "Monitor" => {
                Self::Shell { command: required("command")?, leaves_sandbox: call.is_set("dangerouslyDisableSandbox") }
            }
            "Read" => Self::Read { path: required("file_path")? },
            "Write" => edit("file_path", call.field("content").map_or(FileChange::Other, FileChange::Contents))?,
            "Edit" => edit("file_path", replacement(call))?,
            "MultiEdit" => edit("file_path", FileChange::Other)?,
            "NotebookEdit" => edit("notebook_path", FileChange::Other)?,
            PATCH_TOOL => Self::Edit(patched_files(call).ok_or("files")?),
            "Glob" => Self::List { folder: folder(), pattern: call.field("pattern") },
            "Grep" => Self::Search(Search {
                path: folder(),
                pattern: required("pattern")?,
                glob: call.field("glob"),
                ignores_case: call.is_set("-i"),
                prints_lines: !matches!(call.field("output_mode"), None | Some("files_with_matches" | "count")),
                shows_context: ["-A", "-B", "-C", "context", "multiline"].iter().any(|name| call.is_set(name)),
            }),
            "WebFetch" => Self::Fetch { url: call.field("url") },
            "WebSearch" => Self::WebSearch { query: call.field("query") },
            NETWORK_TOOL => Self::Connect(Endpoint::parse(required("address")?, None).ok_or("address")?),
            "AskUserQuestion" => Self::Question,
            "ExitPlanMode" => Self::Plan { text: call.field("plan") },
            _ => Self::Other,
        })
    }
}

fn patched_files(call: &Call) -> Option<Vec<FileEdit<'_>>> {
    let files = call.input["files"].as_array().filter(|files| !files.is_empty())?;
    files.iter().map(patched_file).collect()
}

fn patched_file(file: &Value) -> Option<FileEdit<'_>> {
    let change = match (file["content"].as_str(), file["diff"].as_str()) {
        _ if file["deleted"] == true => FileChange::Removal,
        (Some(contents), _) => FileChange::Contents(contents),
        (_, Some(hunks)) => FileChange::Hunks(hunks),
        (None, None) => FileChange::Other,
    };
    Some(FileEdit { path: file["file_path"].as_str()?, change })
}

fn replacement(call: &Call) -> FileChange<'_> {
    let (Some(old), Some(new)) = (call.field("old_string"), call.field("new_string")) else {
        return FileChange::Other;
    };
    FileChange::Replace { old, new, every_match: call.input["replace_all"] == true }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn call(tool: &str, input: Value) -> Call {
        Call { tool: tool.into(), input, cwd: "/".into() }
    }

    #[test]
    fn a_tool_without_its_subject_is_incomplete() {
        assert_eq!(call("Bash", json!({ "command": 7 })).operation(), Operation::Incomplete { missing: "command" });
        assert_eq!(call("Write", json!([])).operation(), Operation::Incomplete { missing: "file_path" });
        assert_eq!(call("mcp__notes__add", json!({ "command": "ls" })).operation(), Operation::Other);
    }

    #[test]
    fn a_flag_counts_however_a_model_spells_it() {
        let spellings = [json!(true), json!("true"), json!(1), json!(false), json!("false"), json!(0), json!(null)];
        let leaves = spellings.map(|flag| {
            let call = call("Bash", json!({ "command": "make", "dangerouslyDisableSandbox": flag }));
            call.operation() == Operation::Shell { command: "make", leaves_sandbox: true }
        });
        assert_eq!(leaves, [true, true, true, false, false, false, false]);
    }
}
