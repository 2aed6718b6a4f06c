//! Reads the `permissions` of Claude Code's settings, to tell which calls cube must leave to Claude Code.
//!
//! Claude Code still judges each of them, so a match here never approves anything.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::call::Class;
use crate::gate::{CommandPattern, Fit, MatchContext, PathPattern, Stance, is_same_tool, spelling, wildcard};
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
    let main = PathBuf::from(MANAGED_SETTINGS);
    let added = fs::read_dir(main.with_extension("d")).into_iter().flatten().flatten().map(|found| found.path());
    added.filter(|file| file.extension().is_some_and(|ending| ending == "json")).chain([main.clone()]).collect()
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
            allow: entries("allow", Stance::Loosen),
            deny: entries("deny", Stance::Loosen),
            restrictions: [entries("deny", Stance::Tighten), entries("ask", Stance::Tighten)].concat(),
        })
    }
}

impl Entry {
    /// `None` for a form that bears on no call that cube would ask about.
    pub fn parse(text: &str, user_folder: Option<&Path>, stance: Stance) -> Option<Self> {
        let (tool, inside) = text.trim().strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((text, "*"));
        let specifier = match (tool, inside) {
            (_, "*" | "") => Specifier::Everything,
            ("Bash", command) => {
                Specifier::Command(command.strip_suffix(":*").map_or_else(|| command.into(), |it| format!("{it} *")))
            }
            ("Read" | "Grep" | "Edit" | "Write" | "MultiEdit" | "NotebookEdit", path) => {
                let path = match (path.strip_prefix('/'), user_folder) {
                    (Some(absolute), _) if absolute.starts_with('/') => absolute.to_owned(),
                    (Some(relative), Some(folder)) => folder.join(relative).display().to_string(),
                    (Some(relative), None) => format!("./{relative}"),
                    (None, _) => path.to_owned(),
                };
                Specifier::Path(PathPattern::new(&path, stance).ok()?)
            }
            _ => return None,
        };
        Some(Self { text: text.to_owned(), tool: tool.to_owned(), specifier })
    }

    /// The wide reading, in which `Read` and `Edit` hold for what commands do to files too.
    pub fn may_cover(&self, part: &Part, scene: &MatchContext) -> bool {
        let is_about_reading = matches!(self.tool.as_str(), "Read" | "Grep");
        // A rule of the user's can allow a command whose files are not known.
        let has_unknown_word = part.unlisted_changes && part.words.iter().any(|word| !word.resolved);
        match &self.specifier {
            Specifier::Everything if self.tool == "Read" => !part.reads.is_empty(),
            Specifier::Everything if self.tool == "Edit" => !part.writes.is_empty() || !part.deletes.is_empty(),
            Specifier::Everything => self.covers(part, scene),
            Specifier::Command(pattern) => {
                let by_words =
                    CommandPattern::all_in(pattern, !pattern.contains('*'), Stance::Tighten).unwrap_or_default();
                self.covers(part, scene)
                    || !part.words.is_empty() && wildcard(pattern, &spelling(&part.words))
                    || by_words.iter().any(|words| words.catches(part, scene.home) > Fit::No)
            }
            Specifier::Path(path) if is_about_reading => {
                path.is_read_by(part, scene) > Fit::No || has_unknown_word && part.class == Class::Read
            }
            Specifier::Path(path) => path.is_changed_by(part, scene) > Fit::No,
        }
    }

    pub fn covers(&self, part: &Part, scene: &MatchContext) -> bool {
        let is_file = part.kind == PartKind::FileTool;
        let is_our_tool = match self.tool.as_str() {
            "Read" => is_file && part.class == Class::Read,
            "Edit" => is_file && part.class != Class::Read,
            // `mcp__server` stands for all of that server's tools.
            tool => {
                is_same_tool(tool, scene.call)
                    || (tool.starts_with("mcp__") && wildcard(&format!("{tool}__*"), &scene.call.tool))
            }
        };
        is_our_tool
            && match &self.specifier {
                Specifier::Everything => true,
                Specifier::Command(pattern) => {
                    // An entry that Claude Code saved for one command holds all of it, redirects too.
                    scene.call.shell_command().is_some_and(|whole| whole.trim() == pattern)
                        || (part.kind == PartKind::Command
                            && part.altered_by.iter().all(|prelude| part.text.contains(prelude))
                            && (wildcard(pattern, &part.text) || pattern.strip_suffix(" *") == Some(&part.text)))
                }
                Specifier::Path(pattern) => part.reads.iter().chain(&part.writes).any(|it| pattern.matches(it, scene)),
            }
    }
}
