//! Reads the `permissions` of Claude Code's settings, to tell which calls cube must leave to Claude Code.
//!
//! Claude Code still judges each of them, so a match here never approves anything.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::call::Class;
use crate::gate::{
    CommandPattern, Fit, FurtherWords, MatchContext, PathPattern, Stance, is_same_tool, spelling, wildcard,
};
use crate::shell::{Part, PartKind};

#[cfg(target_os = "macos")]
pub const MANAGED_SETTINGS: &str = "/Library/Application Support/ClaudeCode/managed-settings.json";
#[cfg(not(target_os = "macos"))]
pub const MANAGED_SETTINGS: &str = "/etc/claude-code/managed-settings.json";

/// The files of settings in a folder that Claude Code starts in.
pub const PROJECT_SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];

#[derive(Debug, Clone, Default)]
pub struct Permissions {
    pub allow: Vec<Entry>,
    pub deny: Vec<Entry>,
    /// The entries of `deny` and of `ask`, read widely.
    pub restrictions: Vec<Entry>,
    /// The same file switches Claude Code's own sandbox on.
    pub has_sandbox: bool,
}

/// `Tool` or `Tool(specifier)`.
#[derive(Debug, Clone)]
pub struct Entry {
    pub text: String,
    tool: String,
    specifier: Specifier,
}

#[derive(Debug, Clone)]
enum Specifier {
    Everything,
    Command(String),
    Path(PathPattern),
}

/// The managed settings, and the files that add to them.
pub fn managed_files() -> Vec<PathBuf> {
    let main_file = PathBuf::from(MANAGED_SETTINGS);
    let mut files = Vec::new();
    if let Ok(entries) = fs::read_dir(main_file.with_extension("d")) {
        let paths = entries.flatten().map(|entry| entry.path());
        files.extend(paths.filter(|file| file.extension().is_some_and(|extension| extension == "json")));
    }
    files.push(main_file);
    files
}

impl Permissions {
    /// For a file that cannot be read, and so could restrict any call.
    pub fn unknown() -> Self {
        let text = "a file that cube cannot read".to_owned();
        let anything = Entry { text, tool: "*".into(), specifier: Specifier::Everything };
        Self { restrictions: vec![anything], ..Self::default() }
    }

    /// `user_folder` is given for the user's own file, in which `/x` starts at that folder and not at the project.
    pub fn parse(text: &str, user_folder: Option<&Path>) -> Result<Self> {
        let settings = Value::Object(super::settings::parse(text)?);
        let entries = |key: &str, stance: Stance| -> Vec<Entry> {
            let texts = settings["permissions"][key].as_array().into_iter().flatten().filter_map(Value::as_str);
            texts.filter_map(|text| Entry::parse(text, user_folder, stance)).collect()
        };
        Ok(Self {
            has_sandbox: settings["sandbox"]["enabled"] == true,
            allow: entries("allow", Stance::Loosen),
            deny: entries("deny", Stance::Loosen),
            restrictions: [entries("deny", Stance::Tighten), entries("ask", Stance::Tighten)].concat(),
        })
    }
}

impl Entry {
    /// `None` for a form that bears on no call that cube would ask about.
    pub fn parse(text: &str, user_folder: Option<&Path>, stance: Stance) -> Option<Self> {
        let (tool, inside) = split_at_parenthesis(text).unwrap_or((text.trim(), "*"));
        let specifier = match (tool, inside) {
            (_, "*" | "") => Specifier::Everything,
            ("Bash", command) => Specifier::Command(command_pattern(command)),
            ("Read" | "Grep" | "Edit" | "Write" | "MultiEdit" | "NotebookEdit", path) => {
                let pattern = PathPattern::new(&path_pattern(path, user_folder), stance).ok()?;
                Specifier::Path(pattern)
            }
            _ => return None,
        };
        Some(Self { text: text.to_owned(), tool: tool.to_owned(), specifier })
    }

    /// The wide reading, in which `Read` and `Edit` hold for what commands do to files too.
    pub fn may_cover(&self, part: &Part, context: &MatchContext) -> bool {
        let is_about_reading = matches!(self.tool.as_str(), "Read" | "Grep");
        match &self.specifier {
            Specifier::Everything if self.tool == "Read" => !part.reads.is_empty(),
            Specifier::Everything if self.tool == "Edit" => !part.writes.is_empty() || !part.deletes.is_empty(),
            Specifier::Everything => self.covers(part, context),
            Specifier::Command(pattern) => self.covers(part, context) || may_match_words(pattern, part, context),
            Specifier::Path(path) if is_about_reading => {
                path.is_read_by(part, context) > Fit::No || may_read_any_file(part)
            }
            Specifier::Path(path) => path.is_changed_by(part, context) > Fit::No,
        }
    }

    /// The narrow reading, in which an entry holds only for calls of its own tool.
    pub fn covers(&self, part: &Part, context: &MatchContext) -> bool {
        if !self.names_tool_of(part, context) {
            return false;
        }
        match &self.specifier {
            Specifier::Everything => true,
            Specifier::Command(pattern) => matches_command(pattern, part, context),
            Specifier::Path(pattern) => {
                part.reads.iter().chain(&part.writes).any(|path| pattern.matches(path, context))
            }
        }
    }

    fn names_tool_of(&self, part: &Part, context: &MatchContext) -> bool {
        let is_file_tool = part.kind == PartKind::FileTool;
        match self.tool.as_str() {
            "Read" => is_file_tool && part.class == Class::Read,
            "Edit" => is_file_tool && part.class != Class::Read,
            tool if is_same_tool(tool, context.call) => true,
            // `mcp__server` stands for all of that server's tools.
            tool => tool.starts_with("mcp__") && wildcard(&format!("{tool}__*"), &context.call.tool),
        }
    }
}

/// Splits `Tool(specifier)` into the tool and the specifier.
fn split_at_parenthesis(text: &str) -> Option<(&str, &str)> {
    text.trim().strip_suffix(')')?.split_once('(')
}

/// `make:*` is another way to write `make *`.
fn command_pattern(written: &str) -> String {
    match written.strip_suffix(":*") {
        Some(start) => format!("{start} *"),
        None => written.to_owned(),
    }
}

/// To Claude Code, `//x` is an absolute path, and `/x` starts at the user's folder or else at the project.
fn path_pattern(written: &str, user_folder: Option<&Path>) -> String {
    let Some(after_slash) = written.strip_prefix('/') else { return written.to_owned() };
    if after_slash.starts_with('/') {
        return after_slash.to_owned();
    }
    match user_folder {
        Some(folder) => folder.join(after_slash).display().to_string(),
        None => format!("./{after_slash}"),
    }
}

fn matches_command(pattern: &str, part: &Part, context: &MatchContext) -> bool {
    // An entry that Claude Code saved for one command holds all of it, redirects too.
    let is_whole_call = context.call.shell_command().is_some_and(|whole| whole.trim() == pattern);
    if is_whole_call {
        return true;
    }
    let text_shows_all = part.altered_by.iter().all(|prelude| part.text.contains(prelude));
    if part.kind != PartKind::Command || !text_shows_all {
        return false;
    }
    // `make *` also takes in `make` alone.
    wildcard(pattern, &part.text) || pattern.strip_suffix(" *") == Some(&part.text)
}

/// Compares the pattern with the command's words, however those were quoted or wrapped.
fn may_match_words(pattern: &str, part: &Part, context: &MatchContext) -> bool {
    if !part.words.is_empty() && wildcard(pattern, &spelling(&part.words)) {
        return true;
    }
    let further_words = if pattern.contains('*') { FurtherWords::Allowed } else { FurtherWords::Forbidden };
    let patterns = CommandPattern::all_in(pattern, further_words, Stance::Tighten).unwrap_or_default();
    patterns.iter().any(|pattern| pattern.catches(part, context.home) > Fit::No)
}

/// This matters because a rule of the user's can allow a command whose files are not known.
fn may_read_any_file(part: &Part) -> bool {
    let has_unknown_word = part.words.iter().any(|word| !word.resolved);
    part.class == Class::Read && part.unlisted_changes && has_unknown_word
}
