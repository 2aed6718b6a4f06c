//! Describes the tools and files that only Claude Code has.

use std::path::{Path, PathBuf};

use crate::call::{AgentFiles, Call, Class, Operation};
use crate::gate::{MatchContext, ToolEffect};
use crate::shell::{Part, PartKind};

pub const PROJECT_FOLDER: &str = ".claude";
pub const WORKTREES: &str = ".claude/worktrees";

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

pub fn files(user_folder: PathBuf) -> AgentFiles {
    AgentFiles {
        user_folder,
        project_folder: PROJECT_FOLDER,
        reloads_settings: true,
        worktrees: Some(WORKTREES),
        scratch: Some("*/claude-*/*/scratchpad"),
        settings: &["settings.json", "settings.local.json", "hooks", "agents", "commands", "skills"],
        readable: &[
            "CLAUDE.md",
            "commands",
            "skills",
            "agents",
            "rules",
            "output-styles",
            "hooks",
            "plans",
            "plugins",
            "todos",
            "tasks",
            "keybindings.json",
            "projects/*/memory",
            "projects/*/*/tool-results",
        ],
        working_files: &["plans", "todos", "tasks", "projects/*/memory"],
    }
}

pub fn describe(call: &Call) -> Option<ToolEffect> {
    let (class, reason) = match call.tool.as_str() {
        "Monitor" if !call.input["ws"].is_null() => (Class::Exec, "opens a WebSocket"),
        "EnterWorktree" => (Class::Create, "makes or enters a worktree"),
        "ExitWorktree" if keeps_worktree(call) => (Class::Read, "leaves a worktree"),
        "ExitWorktree" => (Class::Delete, "removes a worktree and its branch"),
        tool if STEERING.contains(&tool) => (Class::Read, "only steers Claude"),
        _ => return None,
    };
    Some(ToolEffect { class, reason })
}

fn keeps_worktree(call: &Call) -> bool {
    call.tool == "ExitWorktree" && call.field("action") == Some("keep")
}

/// Why Claude Code's own permissions are the better judge of this call, whatever the mode.
pub fn reason_to_defer(context: &MatchContext, user_folder: &Path) -> Option<&'static str> {
    let call = context.call;
    if matches!(call.operation(), Operation::Fetch { .. } | Operation::WebSearch { .. }) {
        return Some("Claude Code has its own permissions for the web");
    }
    if keeps_worktree(call) || STEERING.contains(&call.tool.as_str()) {
        return Some("only steers Claude");
    }
    if context.parts.iter().all(|part| touches_only_claudes_files(part, context, user_folder)) {
        return Some("one of Claude's own plan, memory or scratch files");
    }
    None
}

fn touches_only_claudes_files(part: &Part, context: &MatchContext, user_folder: &Path) -> bool {
    if part.kind != PartKind::FileTool {
        return false;
    }
    let paths: Vec<_> = part.reads.iter().chain(&part.writes).chain(&part.deletes).collect();
    if paths.is_empty() {
        return false;
    }
    let claude_folder = context.surroundings.resolve(user_folder);
    paths.iter().all(|path| is_claudes_file(path, &claude_folder))
}

fn names(path: &Path) -> Vec<&str> {
    path.iter().map(|name| name.to_str().unwrap_or_default()).collect()
}

fn is_claudes_file(path: &Path, claude_folder: &Path) -> bool {
    if let Ok(own) = path.strip_prefix(claude_folder) {
        return matches!(
            names(own)[..],
            ["plans" | "todos" | "agent-memory", _, ..]
                | ["projects", _, "memory", _, ..]
                | ["projects", _, _, "tool-results", _, ..]
        );
    }
    // Its scratch files are in `/tmp/claude-UID`, which on macOS resolves to a folder under `/private`.
    match names(path)[..] {
        ["/", "tmp", folder, _, ..] | ["/", "private", "tmp", folder, _, ..] => {
            folder.strip_prefix("claude-").is_some_and(|user| user.parse::<u32>().is_ok())
        }
        _ => false,
    }
}
