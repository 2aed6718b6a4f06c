//! Describes Codex's tools and files, and finds where its user has told it to ask.

use std::fs;
use std::path::{Path, PathBuf};

use crate::agent::plain_rules::PlainRules;
use crate::call::{AgentFiles, AgentKind, Call};
use crate::config::parse;
use crate::shell::Part;

pub const FOLDER: &str = ".codex";

pub const RULES: PlainRules = PlainRules {
    kind: AgentKind::Codex,
    files,
    // A hook gets a tool's name with its namespace run into it.
    steering: &[
        "clockcurr_time",
        "clocksleep",
        "collaborationfollowup_task",
        "collaborationinterrupt_agent",
        "collaborationlist_agents",
        "collaborationsend_message",
        "collaborationspawn_agent",
        "collaborationwait_agent",
        "create_goal",
        "get_goal",
        "list_agent_models",
        "list_mcp_resource_templates",
        "list_mcp_resources",
        "message_userrequest_user_input",
        "request_user_input",
        "request_user_input_async",
        "send_message_to_user_async",
        "update_goal",
        "update_plan",
    ],
    find_restriction,
    can_ask_by_itself: true,
};

fn files(user_folder: PathBuf) -> AgentFiles {
    AgentFiles {
        user_folder,
        project_folder: FOLDER,
        reloads_settings: false,
        worktrees: None,
        scratch: None,
        settings: &["config.toml", "hooks.json", "rules"],
        readable: &["AGENTS.md", "skills", "prompts", "plugins", "memories"],
        working_files: &[],
    }
}

/// It goes by the text, and so may find too much. Such a call is then left to Codex, which knows.
fn find_restriction(folders: &[PathBuf], part: &Part, call: &Call) -> Option<String> {
    let asks_about = |file: &PathBuf, subject: &str| {
        let text = parse::read(file).ok().flatten().unwrap_or_default();
        (text.contains("\"prompt\"") || text.contains("'prompt'")) && text.contains(subject)
    };
    let found = match call.tool.strip_prefix("mcp__") {
        Some(_) => {
            folders.iter().map(|folder| folder.join("config.toml")).find(|file| asks_about(file, "approval_mode"))
        }
        None => {
            let program = part.words.first()?.text.rsplit('/').next()?;
            folders.iter().flat_map(|folder| rule_files(folder)).find(|file| asks_about(file, program))
        }
    };
    Some(format!("a `prompt` rule of {}", found?.file_name()?.display()))
}

fn rule_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder.join("rules")).into_iter().flatten().flatten().map(|entry| entry.path())
}
