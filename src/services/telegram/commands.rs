//! The bot's slash commands.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use super::chat::Chat;
use crate::protocol::{NewPane, Presence, SendAs};
use crate::services::common::sessions;
use crate::shell::redact::mask_call;
use crate::text::{clip, count};

const COMMANDS: [(&str, &str, &str); 6] = [
    ("status", "", "Sessions, and what waits"),
    ("send", " SESSION TEXT", "Prompt a session"),
    ("new", " PROJECT [PROMPT]", "Start Claude in a project or a ~/folder"),
    ("mode", " [away|here|auto]", "Say where you are"),
    ("cost", "", "What has been spent"),
    ("help", "", "This list"),
];
const REPLIES: &str = "Reply to a request with “yes”, “no”, “no: why”, “yes: a message for the session”, “rule” or \
    “policy: a sentence”; with the judge on, in your own words. Reply to a stop with what to do next.";

/// The parameters of `setMyCommands`.
pub fn menu(chat: i64) -> Value {
    let commands = COMMANDS.map(|(command, _, description)| json!({ "command": command, "description": description }));
    json!({ "commands": commands, "scope": { "type": "chat", "chat_id": chat } })
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

/// The command's name and its arguments. A path, which also starts with a slash, is no command.
pub fn parse(text: &str) -> Option<(&str, &str)> {
    let (word, rest) = first_word(text);
    let name = word.strip_prefix('/').filter(|name| !name.contains(['/', '.']))?;
    Some((name, rest))
}

impl Chat {
    pub(super) fn command(&mut self, name: &str, rest: &str) -> Result<()> {
        let reply = match name.split('@').next().unwrap_or(name).to_lowercase().as_str() {
            "status" => self.status(),
            "send" => self.send(rest)?,
            "new" => self.open(rest)?,
            "mode" => self.mode(rest)?,
            "cost" => self.cost()?,
            _ => {
                let lines = COMMANDS.map(|(command, arguments, what)| format!("/{command}{arguments} – {what}"));
                format!("{}\n\n{REPLIES}", lines.join("\n"))
            }
        };
        self.say(&reply, None);
        Ok(())
    }

    /// Only to Claude Code: a shell would run the text.
    pub(super) fn prompt(&self, name: &str, text: &str) -> Result<()> {
        let session = sessions::named(&*self.server, name)
            .with_context(|| format!("no session is called {name}; /status lists them"))?;
        ensure!(session.has_agent, "{name} does not run Claude Code");
        self.server.send(name, text, SendAs::Prompt)
    }

    fn status(&self) -> String {
        let (status, sessions, pending) = (self.server.status(), self.server.sessions(), self.server.pending());
        let mut lines = vec![format!("{}, {} waiting.", count(sessions.len(), "session"), pending.len())];
        // Before the lists, whose end a message may have no room for.
        lines.push(self.whereabouts());
        lines.extend(status.problems);
        lines.extend(sessions.iter().map(|session| {
            format!("• {}: {}, in {}", session.name, session.state, self.server.paths().abbreviate(&session.cwd))
        }));
        lines.extend(pending.iter().map(|request| {
            format!(
                "{} {}: {}",
                request.verdict.class.sign(),
                request.session,
                clip(&mask_call(&request.call).summary(), 60)
            )
        }));
        lines.join("\n")
    }

    fn send(&self, arguments: &str) -> Result<String> {
        let names = self.server.sessions().into_iter().map(|session| session.name);
        // A name may have spaces, and a phone may have given it a capital.
        let starts = |name: &String| {
            let (start, rest) = arguments.split_at_checked(name.len()).unwrap_or_default();
            start.eq_ignore_ascii_case(name) && rest.starts_with(char::is_whitespace)
        };
        let name = names.filter(starts).max_by_key(|name| (name.len(), arguments.starts_with(name.as_str())));
        let name = name.context("write /send SESSION TEXT; /status lists the sessions")?;
        self.prompt(&name, arguments[name.len()..].trim())?;
        Ok(format!("Sent to {name}."))
    }

    fn open(&self, arguments: &str) -> Result<String> {
        let (place, prompt) = first_word(arguments);
        ensure!(!place.is_empty(), "write /new PROJECT PROMPT");
        ensure!(!prompt.starts_with(['!', '/', '-']), "a prompt cannot start with !, / or -");
        let cwd = self.folder(place)?;
        let shown = self.server.paths().abbreviate(&cwd);
        let prompt = Some(prompt.to_owned()).filter(|prompt| !prompt.is_empty());
        Ok(format!("Opened {} in {shown}.", self.server.open(NewPane { cwd, prompt, ..NewPane::default() })?))
    }

    /// The project of an open session, by its folder's name; or a path, from home.
    fn folder(&self, place: &str) -> Result<PathBuf> {
        let is_named = |root: &PathBuf| root.file_name().is_some_and(|name| name.eq_ignore_ascii_case(place));
        let mut roots: Vec<_> = self.server.sessions().into_iter().map(|it| it.project).filter(is_named).collect();
        roots.dedup();
        ensure!(roots.len() < 2, "several projects are called {place}; give its path");
        let path = Path::new(place);
        let folder =
            roots.pop().unwrap_or_else(|| self.server.paths().home.join(path.strip_prefix("~").unwrap_or(path)));
        ensure!(folder.is_dir(), "{place} is neither an open project nor a folder");
        Ok(folder)
    }

    fn mode(&self, argument: &str) -> Result<String> {
        if !argument.is_empty() {
            self.server.set_presence(argument.parse::<Presence>().map_err(|cause| anyhow!(cause))?);
        }
        Ok(self.whereabouts())
    }

    fn whereabouts(&self) -> String {
        let status = self.server.status();
        let effect = if status.away { "requests come to this chat" } else { "requests stay at the keyboard" };
        format!("Mode {}: {effect}.", status.presence)
    }

    fn cost(&self) -> Result<String> {
        let report = self.server.audit().cost_report()?;
        let periods = [("Today", report.today_usd), ("7 days", report.last_7_days_usd), ("In all", report.total_usd)];
        let mut lines = Vec::from(periods.map(|(period, usd)| format!("{period}: ${usd:.2}")));
        let sessions = self.server.sessions().into_iter();
        lines.extend(sessions.filter_map(|it| Some(format!("• {}: ${:.2}", it.name, it.cost_usd?))));
        Ok(lines.join("\n"))
    }
}
