//! Describes Gemini's tools and files, and puts its calls into cube's names.
//!
//! Gemini tidies what a model sends before it acts on it. A call that it might take for something else than cube would
//! is refused, with words that tell the model how to send it plainly.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::agent::plain_rules::PlainRules;
use crate::agent::translate::Native;
use crate::call::{AgentFiles, AgentKind, Call};
use crate::config::parse;
use crate::shell::Part;

pub const FOLDER: &str = ".gemini";

pub const RULES: PlainRules = PlainRules {
    kind: AgentKind::Gemini,
    files,
    steering: &[
        "Agent",
        "activate_skill",
        "ask_user",
        "complete_task",
        "enter_plan_mode",
        "exit_plan_mode",
        "get_internal_docs",
        "list_background_processes",
        "list_mcp_resources",
        "read_background_output",
        "tracker_add_dependency",
        "tracker_create_task",
        "tracker_get_task",
        "tracker_list_tasks",
        "tracker_update_task",
        "tracker_visualize",
        "update_topic",
        "write_todos",
    ],
    find_restriction,
    can_ask_by_itself: false,
};

fn files(home: PathBuf) -> AgentFiles {
    AgentFiles {
        user_folder: home.join(FOLDER),
        project_folder: FOLDER,
        reloads_settings: false,
        worktrees: Some(".gemini/worktrees"),
        scratch: None,
        settings: &["settings.json", "policies", "extensions"],
        readable: &["GEMINI.md", "skills", "commands", "tmp/*/*/plans", "tmp/*/tool-outputs", "tmp/*/memory"],
        working_files: &["tmp/*/*/plans", "tmp/*/memory"],
    }
}

/// With its prompts off, Gemini runs an MCP tool that a policy says to ask about. This goes by the text, and so may find
/// too much.
fn find_restriction(folders: &[PathBuf], _: &Part, call: &Call) -> Option<String> {
    let server = call.tool.strip_prefix("mcp__")?.split("__").next()?;
    let asks_about_server = |file: &PathBuf| {
        let text = parse::read(file).ok().flatten().unwrap_or_default();
        text.contains("ask_user") && (text.contains(server) || text.contains('*'))
    };
    let entries = folders.iter().flat_map(|folder| fs::read_dir(folder.join("policies"))).flatten().flatten();
    let file = entries.map(|entry| entry.path()).find(asks_about_server)?;
    Some(format!("an `ask_user` rule of {}", file.file_name()?.display()))
}

pub fn translate(native: Native) -> Result<Call> {
    let path = ("file_path", "file_path");
    let folder = ("dir_path", "path");
    let mut call = match native.tool {
        "run_shell_command" => command(native)?,
        "read_file" => native.translated("Read", &[path, ("start_line", "offset")])?,
        "write_file" => native.translated("Write", &[path, ("content", "content")])?,
        "replace" => {
            let fields = ["file_path", "old_string", "new_string"].map(|name| (name, name));
            native.translated("Edit", &[&fields[..], &[("allow_multiple", "replace_all")]].concat())?
        }
        "list_directory" => native.translated("Glob", &[folder])?,
        "glob" => native.translated("Glob", &[("pattern", "pattern"), folder])?,
        "grep_search" | "search_file_content" => search(native)?,
        "google_web_search" => native.translated("WebSearch", &[("query", "query")])?,
        "web_fetch" => fetch(native)?,
        "invoke_agent" => native.translated("Agent", &[("agent_name", "subagent_type"), ("prompt", "prompt")])?,
        _ => return Ok(native.unknown()),
    };
    for path in ["file_path", "dir_path"].iter().filter_map(|field| native.input[field].as_str()) {
        check_spelling(path)?;
    }
    follow_cubes_home(&mut call);
    Ok(call)
}

/// Gemini decodes a path as if it were a URL, and drops an `@` before it.
fn check_spelling(path: &str) -> Result<()> {
    let has_escape =
        path.as_bytes().windows(3).any(|bytes| bytes[0] == b'%' && bytes[1..].iter().all(u8::is_ascii_hexdigit));
    let is_plain = !has_escape && !path.starts_with('@') && !path.starts_with("file:") && !path.contains('\\');
    ensure!(is_plain, "{path:?} could mean more than one file; give its full path, with no escapes");
    Ok(())
}

/// Gemini names its plans and notes by the home that cube gives it, whose `tmp` is a link to the user's.
fn follow_cubes_home(call: &mut Call) {
    let Some((home, rest)) = call.field("file_path").and_then(|path| path.split_once("/.gemini/tmp/")) else { return };
    if let Ok(real) = call.cwd.join(home).join(".gemini/tmp").canonicalize()
        && !rest.starts_with('/')
    {
        call.input["file_path"] = real.join(rest).to_string_lossy().into();
    }
}

/// For an edit of a file that is not there, Gemini would look through the project for one whose path ends so.
pub fn check_edited_file(call: &Call) -> Result<()> {
    let Some(path) = call.field("file_path").filter(|_| call.tool == "Edit") else { return Ok(()) };
    let is_found = path.starts_with('/') || call.field("old_string") == Some("") || call.cwd.join(path).exists();
    ensure!(is_found, "there is no file {path:?}; give its full path");
    Ok(())
}

/// By default Gemini fetches each address in the prompt, and with one of its settings it fetches `url`.
fn fetch(native: Native) -> Result<Call> {
    let mut call = native.translated("WebFetch", &[("url", "url"), ("prompt", "prompt")])?;
    let in_prompt = call.field("prompt").unwrap_or_default().split(is_blank).filter(|word| word.contains("://"));
    let addresses: BTreeSet<_> = in_prompt.chain(call.field("url")).map(str::to_owned).collect();
    ensure!(addresses.len() <= 1, "it names several addresses; fetch one in each call");
    if let Some(address) = addresses.into_iter().next() {
        call.input["url"] = address.into();
    }
    Ok(call)
}

fn search(native: Native) -> Result<Call> {
    let fields = [("pattern", "pattern"), ("dir_path", "path"), ("include_pattern", "glob")];
    let context = [("context", "-C"), ("after", "-A"), ("before", "-B")];
    let mut call = native.translated("Grep", &[fields, context].concat())?;
    call.input["-i"] = true.into();
    if native.input["fixed_strings"] == true {
        call.input["pattern"] = regex::escape(call.field("pattern").unwrap_or_default()).into();
    }
    if native.input["names_only"] != true {
        call.input["output_mode"] = "content".into();
        // With few matches, Gemini adds the lines around them unasked.
        call.input["context"] = 1.into();
    }
    Ok(call)
}

fn command(native: Native) -> Result<Call> {
    let mut call = native.command(native.input["dir_path"].as_str())?;
    if let Some(command) = call.field("command") {
        call.input["command"] = as_it_runs(command)?.into();
    }
    if native.input["is_background"] == true {
        call.input["run_in_background"] = true.into();
    }
    Ok(call)
}

/// Gemini trims a command, and takes away a `bash -c` before it by rules of its own. They are followed only where they
/// leave no doubt: it would run `bash -c sort -o file` with the arguments that bash ignores.
fn as_it_runs(command: &str) -> Result<&str> {
    let command = command.trim_matches(is_blank);
    // Gemini would add a space.
    ensure!(!command.ends_with('\\'), "send the command with no backslash at its end");
    let (program, rest) = command.split_once(is_blank).unwrap_or((command, ""));
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default().trim_matches(['"', '\'']).to_lowercase();
    let without_wrapper = "send the command itself, with no other shell before it";
    ensure!(!matches!(name.trim_end_matches(".exe"), "cmd" | "powershell" | "pwsh"), without_wrapper);

    let (flag, script) = rest.trim_start_matches(is_blank).split_once(is_blank).unwrap_or_default();
    if !matches!(name.as_str(), "sh" | "bash" | "zsh") || !flag.eq_ignore_ascii_case("-c") {
        return Ok(command);
    }
    let script = script.trim_start_matches(is_blank);
    let within = |quote: char| script.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote));
    let inner = within('\'').or(within('"').filter(|inner| !inner.contains(['$', '`', '\\'])));
    let is_plain_program = program.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-".contains(letter));
    match inner {
        Some(inner) if is_plain_program => as_it_runs(inner),
        None if script.starts_with('\'') => Ok(command),
        _ => Err(anyhow::anyhow!(without_wrapper)),
    }
}

/// As JavaScript has it.
fn is_blank(character: char) -> bool {
    (character.is_whitespace() && character != '\u{85}') || character == '\u{feff}'
}
