//! What each of Claude Code's tools does, as parts that rules can match.

use std::path::Path;

use super::pattern::wildcard_in_any_case;
use super::{Class, Scene, ToolCall, scene};
use crate::shell::{self, Context, FileAccess, Part, PartKind};

/// Tools that only steer Claude. What they lead to arrives as calls of its own.
const STEERING: &[&str] = &[
    "Agent",
    "AskUserQuestion",
    "BashOutput",
    "CronDelete",
    "CronList",
    "EnterPlanMode",
    "ExitPlanMode",
    "KillShell",
    "ListAgents",
    "McpTaskCheck",
    "ReportFindings",
    "ScheduleWakeup",
    "SendMessage",
    "Skill",
    "StructuredOutput",
    "Task",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskOutput",
    "TaskStop",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
];

pub const SHELL_NAMES: [&str; 6] = ["Shell", "sh", "zsh", "Terminal", "Command", "Exec"];

/// Stands before the words of a command that asks to leave Claude Code's sandbox, so that no plain rule covers it.
const UNSANDBOXED: &str = "unsandboxed";

/// Whether a name in a rule means the call's tool. `Bash` and `Edit` stand for their kin too.
pub fn is_same_tool(name: &str, call: &ToolCall) -> bool {
    let kin = match call.tool.as_str() {
        "Monitor" if call.shell_command().is_some() => "Bash",
        "MultiEdit" | "NotebookEdit" => "Edit",
        "Agent" => "Task",
        "Task" => "Agent",
        other => other,
    };
    wildcard_in_any_case(name, &call.tool) || name.eq_ignore_ascii_case(kin)
}

/// What people write for a tool without knowing its name: `Shell`, or an MCP server for all its tools.
pub fn is_other_name_of_tool(name: &str, call: &ToolCall) -> bool {
    let is_shell = SHELL_NAMES.iter().any(|known| known.eq_ignore_ascii_case(name));
    let is_server = name.starts_with("mcp") && wildcard_in_any_case(&format!("{name}__*"), &call.tool);
    let is_edit = name.eq_ignore_ascii_case("MultiEdit") && call.tool == "Edit";
    is_shell && call.shell_command().is_some() || is_server || is_edit
}

/// Never empty, so that a rule about the call always has a part to match.
pub fn analyse_call(call: &ToolCall, context: &Context) -> Vec<Part> {
    let whole = |class, reason: &str| Part {
        class,
        harmless: false,
        harmless_but_for_findings: false,
        reason: reason.into(),
        ..Part::new(PartKind::Syntax, &call.tool)
    };
    let lacks = |field: &str| {
        let doubt = format!("the call has no `{field}`");
        vec![Part { doubt: Some(doubt.clone()), ..whole(Class::Exec, &doubt) }]
    };
    let on_file = |access| shell::analyse_file(access, context).parts;
    let with = |field: &str, parts: &dyn Fn(&str) -> Vec<Part>| call.field(field).map_or_else(|| lacks(field), parts);
    let write = |path: &str| shell::analyse_file(FileAccess::Write(path), context).parts;
    let folder = call.field("path").filter(|path| !path.is_empty()).unwrap_or(".");

    let mut parts = match call.tool.as_str() {
        "Monitor" if !call.input["ws"].is_null() => {
            let mut parts = call.shell_command().map(|text| command_parts(text, call, context)).unwrap_or_default();
            parts.push(whole(Class::Exec, "opens a WebSocket"));
            parts
        }
        "Bash" | "Monitor" => with("command", &|text| command_parts(text, call, context)),
        "Read" => with("file_path", &|path| shell::analyse_file(FileAccess::Read(path), context).parts),
        "Write" | "Edit" | "MultiEdit" => with("file_path", &write),
        "NotebookEdit" => with("notebook_path", &write),
        "Glob" => on_file(FileAccess::List(folder)),
        "Grep" => {
            call.field("pattern").map_or_else(|| lacks("pattern"), |pattern| on_file(search(call, folder, pattern)))
        }
        "WebFetch" | "WebSearch" => vec![whole(Class::Read, "talks to the web")],
        "EnterWorktree" => vec![whole(Class::Create, "makes or enters a worktree")],
        "ExitWorktree" if call.field("action") == Some("keep") => vec![whole(Class::Read, "leaves a worktree")],
        "ExitWorktree" => vec![whole(Class::Delete, "removes a worktree and its branch")],
        steering if STEERING.contains(&steering) => vec![whole(Class::Read, "only steers Claude")],
        _ => vec![whole(Class::Exec, "a tool whose effect cube cannot see")],
    };
    if parts.is_empty() {
        parts.push(Part { reason: "runs nothing".into(), ..Part::new(PartKind::Syntax, call.summary()) });
    }
    parts
}

fn command_parts(command: &str, call: &ToolCall, context: &Context) -> Vec<Part> {
    let mut parts = shell::analyse(command, context).parts;
    if is_set(&call.input["dangerouslyDisableSandbox"]) {
        for part in parts.iter_mut().filter(|part| part.kind == PartKind::Command && !part.harmless) {
            part.altered_by.insert(0, UNSANDBOXED.into());
            part.reason.push_str(", outside Claude Code's sandbox");
        }
    }
    parts
}

fn search<'a>(call: &'a ToolCall, path: &'a str, pattern: &'a str) -> FileAccess<'a> {
    let shows_context = ["-A", "-B", "-C", "context", "multiline"].iter().any(|field| is_set(&call.input[field]));
    let prints_lines = !matches!(call.field("output_mode"), None | Some("files_with_matches" | "count"));
    // The lines around a match can be any lines.
    let pattern = if prints_lines && shows_context { "." } else { pattern };
    FileAccess::Search { path, pattern, glob: call.field("glob"), ignore_case: is_set(&call.input["-i"]), prints_lines }
}

/// Models send `"true"` and `"3"` as well as `true` and `3`.
fn is_set(value: &serde_json::Value) -> bool {
    !matches!(value.to_string().trim_matches('"'), "null" | "false" | "0")
}

/// Why Claude Code's own permissions are the better judge of this call, whatever the mode.
pub fn claudes_own_business(scene: &Scene, claude_folder: &Path) -> Option<&'static str> {
    let is_own = |part: &Part| {
        let mut paths = scene::paths(part).peekable();
        part.kind == PartKind::FileTool
            && paths.peek().is_some()
            && paths.all(|path| is_claudes_file(path, &scene.surroundings.resolve(claude_folder)))
    };
    match scene.call.tool.as_str() {
        "WebFetch" | "WebSearch" => Some("Claude Code has its own permissions for the web"),
        "ExitWorktree" if scene.parts[0].class == Class::Read => Some("only steers Claude"),
        steering if STEERING.contains(&steering) => Some("only steers Claude"),
        _ => scene.parts.iter().all(is_own).then_some("one of Claude's own plan, memory or scratch files"),
    }
}

fn is_claudes_file(path: &Path, claude_folder: &Path) -> bool {
    fn names(path: &Path) -> Vec<&str> {
        path.iter().map(|name| name.to_str().unwrap_or_default()).collect()
    }
    if let Ok(own) = path.strip_prefix(claude_folder) {
        return matches!(
            names(own)[..],
            ["plans" | "todos" | "agent-memory", _, ..]
                | ["projects", _, "memory", _, ..]
                | ["projects", _, _, "tool-results", _, ..]
        );
    }
    match names(path)[..] {
        ["/", "tmp", folder, _, ..] | ["/", "private", "tmp", folder, _, ..] => {
            folder.strip_prefix("claude-").is_some_and(|user| user.parse::<u32>().is_ok())
        }
        _ => false,
    }
}
