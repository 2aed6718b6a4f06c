//! Describes OpenCode's tools and files, and puts its calls into cube's names.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use crate::agent::patch;
use crate::agent::plain_rules::PlainRules;
use crate::agent::translate::Native;
use crate::call::{AgentFiles, AgentKind, Call};

pub const RULES: PlainRules = PlainRules {
    kind: AgentKind::OpenCode,
    files,
    steering: &["Agent", "invalid", "plan_enter", "plan_exit", "question", "skill", "todoread", "todowrite"],
    find_restriction: |_, _, _| None,
    can_ask_by_itself: true,
};

fn files(config_home: PathBuf) -> AgentFiles {
    AgentFiles {
        user_folder: config_home.join("opencode"),
        project_folder: ".opencode",
        reloads_settings: false,
        worktrees: None,
        scratch: None,
        settings: &["opencode.json", "plugin", "plugins"],
        readable: &["AGENTS.md", "skill", "skills", "command", "commands"],
        working_files: &[],
    }
}

pub fn translate(native: Native) -> Result<Call> {
    let path = ("filePath", "file_path");
    let search = [("pattern", "pattern"), ("path", "path"), ("include", "glob")];
    match native.tool {
        "bash" => native.command(native.input["workdir"].as_str()),
        "read" => native.translated("Read", &[path, ("offset", "offset"), ("limit", "limit")]),
        "write" => native.translated("Write", &[path, ("content", "content")]),
        "edit" => {
            let texts = [("oldString", "old_string"), ("newString", "new_string"), ("replaceAll", "replace_all")];
            native.translated("Edit", &[&[path][..], &texts].concat())
        }
        "apply_patch" => patch::read(native.input["patchText"].as_str().unwrap_or_default(), native.cwd),
        "glob" | "list" => native.translated("Glob", &search),
        "grep" => {
            let mut call = native.translated("Grep", &search)?;
            call.input["output_mode"] = "content".into();
            Ok(call)
        }
        "webfetch" => native.translated("WebFetch", &[("url", "url")]),
        "websearch" => native.translated("WebSearch", &[("query", "query")]),
        "task" => {
            let prompt = native.input["prompt"].as_str().unwrap_or_default();
            ensure!(
                !mentions_a_file(prompt),
                "a word after @ would be read as a file, unheard; drop the @, or put a backtick directly before it"
            );
            native.translated("Agent", &["description", "subagent_type", "prompt"].map(|name| (name, name)))
        }
        "batch" => bail!("cube would not hear the calls in a batch; make them one by one"),
        _ => Ok(native.unknown()),
    }
}

/// OpenCode puts the file that follows such an `@` into a subagent's prompt, with no call of a tool.
fn mentions_a_file(prompt: &str) -> bool {
    let is_part_of_word = |before: char| before.is_ascii_alphanumeric() || matches!(before, '_' | '`');
    let is_mention =
        |(at, _): (usize, &str)| !prompt[..at].ends_with(is_part_of_word) && !prompt[at + 1..].starts_with([' ', '\n']);
    prompt.match_indices('@').any(is_mention)
}
