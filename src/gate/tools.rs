//! Turns a call into parts that rules can match, and tells which tools a name in a rule means.

use super::pattern::wildcard_in_any_case;
use super::{AgentRules, ToolEffect};
use crate::call::{AgentKind, Call, Class, FileChange, FileEdit, Operation, PATCH_TOOL, Search};
use crate::shell::{self, Context, FileAccess, Needs, Part, PartKind};

pub const SHELL_NAMES: [&str; 6] = ["Shell", "sh", "zsh", "Terminal", "Command", "Exec"];

/// Stands before the words of a command that asks to leave its agent's sandbox, so that no plain rule covers it.
const UNSANDBOXED: &str = "unsandboxed";

/// Whether a name in a rule means the call's tool. `Bash` and `Edit` also stand for the tools that are like them.
pub fn is_same_tool(name: &str, call: &Call) -> bool {
    let related: &[&str] = match call.tool.as_str() {
        "Monitor" if call.shell_command().is_some() => &["Bash"],
        "MultiEdit" | "NotebookEdit" => &["Edit"],
        PATCH_TOOL => &["Edit", "Write"],
        "Agent" => &["Task"],
        "Task" => &["Agent"],
        _ => &[],
    };
    wildcard_in_any_case(name, &call.tool) || related.iter().any(|tool| name.eq_ignore_ascii_case(tool))
}

/// What people write for a tool without knowing its name: `Shell`, or an MCP server for all its tools.
pub fn is_other_name_of_tool(name: &str, call: &Call) -> bool {
    let names_a_shell = SHELL_NAMES.iter().any(|known| known.eq_ignore_ascii_case(name));
    let is_shell = names_a_shell && call.shell_command().is_some();
    let is_server = name.starts_with("mcp") && wildcard_in_any_case(&format!("{name}__*"), &call.tool);
    let is_edit = name.eq_ignore_ascii_case("MultiEdit") && call.tool == "Edit";
    is_shell || is_server || is_edit
}

/// The parts of a call. There is at least one, so that a rule about the call always has a part to match.
pub fn analyse_call(call: &Call, agent: &dyn AgentRules, context: &Context) -> Vec<Part> {
    let own_effect = agent.describe_tool(call);
    let on_file = |access| shell::analyse_file(access, context).parts;
    let mut parts = match call.operation() {
        Operation::Shell { command, leaves_sandbox } => {
            let mut parts = shell::analyse(command, context).parts;
            if leaves_sandbox {
                mark_unsandboxed(&mut parts, agent.kind());
            }
            parts
        }
        Operation::Read { path } => on_file(FileAccess::Read(path)),
        Operation::Edit(files) => files.iter().flat_map(|file| on_file(changed_file(file))).collect(),
        Operation::List { folder, .. } => on_file(FileAccess::List(folder)),
        Operation::Search(search) => on_file(searched_files(search)),
        Operation::Fetch { .. } | Operation::WebSearch { .. } => {
            vec![whole_call(call, Class::Read, "talks to the web")]
        }
        Operation::Connect(host) => {
            let reason =
                if host.is_this_machine() { "connects to a port of yours" } else { "connects to another host" };
            let needs = Needs { hosts: vec![host], keeps_to_hosts: true, ..Needs::default() };
            vec![Part { needs, ..whole_call(call, Class::Exec, &format!("a confined command {reason}")) }]
        }
        _ if own_effect.is_some() => Vec::new(),
        Operation::Incomplete { missing } => {
            let doubt = format!("the call has no `{missing}`");
            vec![Part { doubt: Some(doubt.clone()), ..whole_call(call, Class::Exec, &doubt) }]
        }
        Operation::Question | Operation::Plan { .. } | Operation::Other => {
            vec![whole_call(call, Class::Exec, "a tool whose effect cube cannot see")]
        }
    };
    if let Some(ToolEffect { class, reason }) = own_effect {
        parts.push(whole_call(call, class, reason));
    }
    if parts.is_empty() {
        parts.push(Part { reason: "runs nothing".into(), ..Part::new(PartKind::Syntax, call.summary()) });
    }
    parts
}

/// A part that stands for the call as a whole, and is never approved as a harmless read.
fn whole_call(call: &Call, class: Class, reason: &str) -> Part {
    Part {
        class,
        harmless: false,
        harmless_but_for_findings: false,
        reason: reason.into(),
        ..Part::new(PartKind::Syntax, &call.tool)
    }
}

fn mark_unsandboxed(parts: &mut [Part], agent: AgentKind) {
    for part in parts {
        if part.kind == PartKind::Command && !part.harmless {
            part.altered_by.insert(0, UNSANDBOXED.into());
            part.reason.push_str(&format!(", outside {agent}'s sandbox"));
        }
    }
}

fn changed_file<'a>(file: &FileEdit<'a>) -> FileAccess<'a> {
    if file.change == FileChange::Removal { FileAccess::Remove(file.path) } else { FileAccess::Write(file.path) }
}

fn searched_files(search: Search) -> FileAccess {
    let Search { path, pattern, glob, ignores_case, prints_lines, shows_context } = search;
    // The lines around a match can be any lines.
    let pattern = if prints_lines && shows_context { "." } else { pattern };
    FileAccess::Search { path, pattern, glob, ignore_case: ignores_case, prints_lines }
}
