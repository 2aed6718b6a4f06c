//! Masks what a call writes into a secret file. There every value is a secret, whatever its name or shape.

mod commands;
mod contents;
mod places;
mod sed;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

use self::places::{Holds, Links, Places};
use super::script::Script;
use super::{cover, merged};
use crate::gate::ToolCall;

const WRITING_TOOLS: &[&str] = &["Write", "Edit", "MultiEdit", "NotebookEdit"];
/// The fields of those tools that say where and how to write. Any other text counts as the file's content.
const DIRECTIONS: &[&str] =
    &["file_path", "notebook_path", "path", "cell_id", "cell_type", "edit_mode", super::FINGERPRINT];

/// What the name of an MCP tool that writes a file has in it.
const WRITING_WORDS: &[&str] = &["write", "edit", "create", "append", "replace"];

fn written_file(call: &ToolCall) -> Option<&str> {
    let name = call.tool.rsplit("__").next().unwrap_or_default().to_lowercase();
    let is_mcp_writer = call.tool.starts_with("mcp__") && WRITING_WORDS.iter().any(|word| name.contains(word));
    let path = ["file_path", "notebook_path", "path"].iter().find_map(|field| call.field(field));
    path.filter(|_| is_mcp_writer || WRITING_TOOLS.contains(&call.tool.as_str()))
}

/// A call without what it writes into secret files.
pub struct Withheld<'a> {
    pub call: Cow<'a, ToolCall>,
    /// What was taken out, in order.
    pub values: Vec<&'a str>,
}

impl<'a> Withheld<'a> {
    /// Looks at the disk, to follow links.
    pub fn from(call: &'a ToolCall) -> Self {
        Self::with(call, Links::Followed)
    }

    /// For a call in the audit, whose paths count by their text.
    pub fn from_past(call: &'a ToolCall) -> Self {
        Self::with(call, Links::Ignored)
    }

    fn with(call: &'a ToolCall, links: Links) -> Self {
        let places = Places { cwd: &call.cwd, links };
        match (call.shell_command(), written_file(call)) {
            (Some(command), _) => Self::from_command(call, command, places),
            (None, Some(path)) => Self::from_file_tool(call, places.what_it_holds(path)),
            (None, None) => Self::nothing(call),
        }
    }

    /// For a call that the `secrets` guard once stopped, through a link that may be gone by now.
    pub fn from_guarded(call: &'a ToolCall) -> Self {
        let withheld = Self::from_past(call);
        let must_show = |path: &str| places::is_script(path) || places::grants_access(path);
        let has_missed_it = withheld.values.is_empty() && written_file(call).is_some_and(|path| !must_show(path));
        if has_missed_it { Self::from_file_tool(call, Holds::Secrets) } else { withheld }
    }

    fn nothing(call: &'a ToolCall) -> Self {
        Self { call: Cow::Borrowed(call), values: Vec::new() }
    }

    fn from_command(call: &'a ToolCall, command: &'a str, places: Places) -> Self {
        let mut withheld = Self::nothing(call);
        let secrets = commands::secrets(&Script::read(command), places);
        if let Some(masked) = withheld.take(command, secrets) {
            withheld.call.to_mut().input["command"] = masked;
            withheld.mask_description();
        }
        withheld
    }

    /// An agent's words about its command may well repeat the values.
    fn mask_description(&mut self) {
        if let Some(description) = self.call.field("description") {
            let command = self.call.shell_command().unwrap_or_default();
            let masked = super::Echoes::of(&self.values, command).mask_values(description);
            self.call.to_mut().input["description"] = masked.into();
        }
    }

    fn from_file_tool(call: &'a ToolCall, holds: Holds) -> Self {
        let mut withheld = Self::nothing(call);
        if holds == Holds::NoSecrets {
            return withheld;
        }
        for (name, field) in call.input.as_object().into_iter().flatten() {
            if !DIRECTIONS.contains(&name.as_str()) {
                let masked = withheld.take_from_field(field, holds);
                if masked != *field {
                    withheld.call.to_mut().input[name] = masked;
                }
            }
        }
        withheld
    }

    fn take_from_field(&mut self, field: &'a Value, holds: Holds) -> Value {
        match field {
            Value::String(text) => self.take(text, contents::secrets(text, holds)).unwrap_or_else(|| field.clone()),
            Value::Array(items) => items.iter().map(|item| self.take_from_field(item, holds)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(name, field)| (name.clone(), self.take_from_field(field, holds))).collect()
            }
            plain => plain.clone(),
        }
    }

    /// The text without its secrets, if it has any.
    fn take(&mut self, text: &'a str, secrets: Vec<Range<usize>>) -> Option<Value> {
        let secrets = merged(text, secrets);
        self.values.extend(secrets.iter().map(|secret| &text[secret.clone()]));
        (!secrets.is_empty()).then(|| cover(text, &secrets).into())
    }
}
