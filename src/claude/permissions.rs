//! Reads the `permissions` of Claude Code's settings, only to tell which calls Claude Code will settle by itself.
//!
//! Claude Code still judges each of them, so a match here never approves anything.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::gate::{Class, PathPattern, Scene, Stance, is_same_tool, wildcard};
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

impl Permissions {
    /// `user_folder` is given for the user's own file, in which `/x` starts at that folder and not at the project.
    pub fn parse(text: &str, user_folder: Option<&Path>) -> Result<Self> {
        let settings = Value::Object(super::settings::parse(text)?);
        let entries = |key: &str| {
            let texts = settings["permissions"][key].as_array().into_iter().flatten().filter_map(Value::as_str);
            texts.filter_map(|text| Entry::parse(text, user_folder)).collect()
        };
        Ok(Self { allow: entries("allow"), deny: entries("deny") })
    }
}

impl Entry {
    /// `None` for a form that bears on no call that cube would ask about.
    fn parse(text: &str, user_folder: Option<&Path>) -> Option<Self> {
        let (tool, inside) = text.trim().strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((text, "*"));
        let specifier = match (tool, inside) {
            (_, "*" | "") => Specifier::Everything,
            ("Bash", command) => {
                Specifier::Command(command.strip_suffix(":*").map_or_else(|| command.into(), |it| format!("{it} *")))
            }
            ("Read" | "Edit" | "Write", path) => {
                let path = match (path.strip_prefix('/'), user_folder) {
                    (Some(absolute), _) if absolute.starts_with('/') => absolute.to_owned(),
                    (Some(relative), Some(folder)) => folder.join(relative).display().to_string(),
                    (Some(relative), None) => format!("./{relative}"),
                    (None, _) => path.to_owned(),
                };
                Specifier::Path(PathPattern::new(&path, Stance::Loosen).ok()?)
            }
            _ => return None,
        };
        Some(Self { text: text.to_owned(), tool: tool.to_owned(), specifier })
    }

    pub fn covers(&self, part: &Part, scene: &Scene) -> bool {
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
