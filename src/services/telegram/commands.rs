//! The bot's slash commands.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use super::answers;
use crate::protocol::{NewPane, Presence};
use crate::services::api::{ServerApi, ServerHandles};
use crate::shell::redact::mask_call;
use crate::text::{clip, count};

const MAX_SUMMARY_LENGTH: usize = 60;

/// Each command's name, arguments and description.
const COMMANDS: [(&str, &str, &str); 6] = [
    ("status", "", "Sessions, and what waits"),
    ("send", " SESSION TEXT", "Prompt a session"),
    ("new", " PROJECT [PROMPT]", "Start an agent in a project or a ~/folder"),
    ("mode", " [away|here|auto]", "Say where you are"),
    ("cost", "", "What has been spent"),
    ("help", "", "This list"),
];
const HOW_TO_REPLY: &str = "Reply to a request with “yes”, “no”, “no: why”, “yes: a message for the session”, “rule” or \
    “policy: a sentence”; with the judge on, in your own words. Reply to a stop with what to do next.";

/// The parameters of `setMyCommands`.
pub fn menu(chat: i64) -> Value {
    let commands = COMMANDS.map(|(command, _, description)| json!({ "command": command, "description": description }));
    json!({ "commands": commands, "scope": { "type": "chat", "chat_id": chat } })
}

/// The first word, and the rest.
fn split_first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim())
}

/// The command's name and its arguments. A path, which also starts with a slash, is no command.
pub fn parse(text: &str) -> Option<(&str, &str)> {
    let (word, arguments) = split_first_word(text);
    let name = word.strip_prefix('/')?;
    let is_path = name.contains(['/', '.']);
    if is_path { None } else { Some((name, arguments)) }
}

/// Returns the reply.
pub fn run(server: &ServerHandles, name: &str, arguments: &str) -> Result<String> {
    let api = &*server.api;
    // A command may name its bot, as in `/status@my_bot`.
    let name = name.split('@').next().unwrap_or(name);
    match name.to_lowercase().as_str() {
        "status" => Ok(status(api)),
        "send" => send(api, arguments),
        "new" => open_session(api, arguments),
        "mode" => mode(api, arguments),
        "cost" => cost(server),
        _ => Ok(help()),
    }
}

fn help() -> String {
    let lines = COMMANDS.map(|(command, arguments, description)| format!("/{command}{arguments} – {description}"));
    format!("{}\n\n{HOW_TO_REPLY}", lines.join("\n"))
}

fn status(api: &dyn ServerApi) -> String {
    let status = api.status();
    let sessions = api.sessions();
    let pending = api.pending();
    let mut lines = vec![format!("{}, {} waiting.", count(sessions.len(), "session"), pending.len())];
    // These come before the lists, because a long message is cut at its end.
    lines.push(describe_mode(api));
    lines.extend(status.problems);
    for session in &sessions {
        let folder = api.paths().abbreviate(&session.cwd);
        lines.push(format!("• {}: {}, in {folder}", session.name, session.state));
    }
    for request in &pending {
        let summary = clip(&mask_call(&request.call).summary(), MAX_SUMMARY_LENGTH);
        lines.push(format!("{} {}: {summary}", request.verdict.class.sign(), request.session));
    }
    lines.join("\n")
}

fn send(api: &dyn ServerApi, arguments: &str) -> Result<String> {
    let name = session_at_start(api, arguments).context("write /send SESSION TEXT; /status lists the sessions")?;
    let text = arguments[name.len()..].trim();
    answers::send_prompt(api, &name, text)?;
    Ok(format!("Sent to {name}."))
}

/// A name may have spaces, so the longest that fits wins.
/// A phone may have given it a capital, so case only breaks ties.
fn session_at_start(api: &dyn ServerApi, arguments: &str) -> Option<String> {
    let fits = |name: &String| {
        let Some((start, rest)) = arguments.split_at_checked(name.len()) else { return false };
        start.eq_ignore_ascii_case(name) && rest.starts_with(char::is_whitespace)
    };
    let names = api.sessions().into_iter().map(|session| session.name);
    names.filter(fits).max_by_key(|name| {
        let has_same_case = arguments.starts_with(name.as_str());
        (name.len(), has_same_case)
    })
}

fn open_session(api: &dyn ServerApi, arguments: &str) -> Result<String> {
    let (place, prompt) = split_first_word(arguments);
    ensure!(!place.is_empty(), "write /new PROJECT PROMPT");
    ensure!(!prompt.starts_with(['!', '/', '-']), "a prompt cannot start with !, / or -");
    let cwd = find_folder(api, place)?;
    let shown_folder = api.paths().abbreviate(&cwd);
    let prompt = if prompt.is_empty() { None } else { Some(prompt.to_owned()) };
    let name = api.open(NewPane { cwd, prompt, ..NewPane::default() })?;
    Ok(format!("Opened {name} in {shown_folder}."))
}

/// `place` is the name of an open session's project folder, or else a path from home.
fn find_folder(api: &dyn ServerApi, place: &str) -> Result<PathBuf> {
    let has_that_name = |root: &PathBuf| root.file_name().is_some_and(|name| name.eq_ignore_ascii_case(place));
    let open_projects =
        api.sessions().into_iter().filter(|session| session.host.is_none()).map(|session| session.project);
    let mut roots: Vec<_> = open_projects.filter(has_that_name).collect();
    roots.dedup();
    ensure!(roots.len() <= 1, "several projects are called {place}; give its path");
    let folder = match roots.pop() {
        Some(root) => root,
        None => {
            let path = Path::new(place);
            api.paths().home.join(path.strip_prefix("~").unwrap_or(path))
        }
    };
    ensure!(folder.is_dir(), "{place} is neither an open project nor a folder");
    Ok(folder)
}

fn mode(api: &dyn ServerApi, argument: &str) -> Result<String> {
    if !argument.is_empty() {
        let presence = argument.parse::<Presence>().map_err(|cause| anyhow!(cause))?;
        api.set_presence(presence);
    }
    Ok(describe_mode(api))
}

fn describe_mode(api: &dyn ServerApi) -> String {
    let status = api.status();
    let effect = if status.away { "requests come to this chat" } else { "requests stay at the keyboard" };
    format!("Mode {}: {effect}.", status.presence)
}

fn cost(server: &ServerHandles) -> Result<String> {
    let report = server.audit.cost_report()?;
    let mut lines = vec![
        format!("Today: ${:.2}", report.today_usd),
        format!("7 days: ${:.2}", report.last_7_days_usd),
        format!("In all: ${:.2}", report.total_usd),
    ];
    for session in server.api.sessions() {
        if let Some(usd) = session.cost_usd {
            lines.push(format!("• {}: ${usd:.2}", session.name));
        }
    }
    Ok(lines.join("\n"))
}
