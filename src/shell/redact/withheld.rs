//! Masks what a call writes into a secret file. There every value is a secret, whatever its name or shape.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

use super::places::{self, Holds, Links, Places};
use super::{FINGERPRINT, commands, contents};
use crate::call::{Call, EDITING_TOOLS};
use crate::text::mask::script::Script;
use crate::text::mask::{Echoes, cover, merged};

/// The fields of a writing tool that say where and how to write. Any other text counts as the file's content.
const DIRECTIONS: &[&str] = &["file_path", "notebook_path", "path", "cell_id", "cell_type", "edit_mode", FINGERPRINT];

/// What the name of an MCP tool that writes a file has in it.
const WRITING_WORDS: &[&str] = &["write", "edit", "create", "append", "replace"];

/// It is never stored, so that no guess at a secret can be checked against a fingerprint.
static FINGERPRINT_KEY: LazyLock<[u8; 64]> = LazyLock::new(|| {
    let mut key = [0; 64];
    getrandom::fill(&mut key).expect("the system gives random bytes");
    key
});

fn written_file(call: &Call) -> Option<&str> {
    let name = call.tool.rsplit("__").next().unwrap_or_default().to_lowercase();
    let is_mcp_writer = call.tool.starts_with("mcp__") && WRITING_WORDS.iter().any(|word| name.contains(word));
    let path = ["file_path", "notebook_path", "path"].iter().find_map(|field| call.field(field));
    path.filter(|_| is_mcp_writer || EDITING_TOOLS.contains(&call.tool.as_str()))
}

/// A call without what it writes into secret files.
pub struct Withheld<'a> {
    pub call: Cow<'a, Call>,
    /// What was taken out, in order.
    pub values: Vec<&'a str>,
}

impl<'a> Withheld<'a> {
    /// Looks at the disk, to follow links.
    pub fn from(call: &'a Call) -> Self {
        Self::with(call, Links::Followed)
    }

    /// For a call in the audit, whose paths count by their text.
    pub fn from_past(call: &'a Call) -> Self {
        Self::with(call, Links::Ignored)
    }

    fn with(call: &'a Call, links: Links) -> Self {
        let places = Places { cwd: &call.cwd, links };
        match (call.shell_command(), written_file(call)) {
            (Some(command), _) => Self::from_command(call, command, places),
            (None, Some(path)) => Self::from_file_tool(call, places.what_it_holds(path)),
            (None, None) => Self::nothing(call),
        }
    }

    /// For a call that the `secrets` guard once stopped, through a link that may be gone by now.
    pub fn from_guarded(call: &'a Call) -> Self {
        let withheld = Self::from_past(call);
        let must_show = |path: &str| places::is_script(path) || places::grants_access(path);
        let has_missed_it = withheld.values.is_empty() && written_file(call).is_some_and(|path| !must_show(path));
        if has_missed_it { Self::from_file_tool(call, Holds::Secrets) } else { withheld }
    }

    /// The call, with a field that tells it from one that writes other secrets. It holds until the process ends.
    pub fn with_fingerprint(&self) -> Call {
        let mut call = self.call.as_ref().clone();
        let Some(fields) = call.input.as_object_mut() else { return call };
        fields.shift_remove(FINGERPRINT);
        if !self.values.is_empty() {
            let mut mac = Hmac::<Sha256>::new(&(*FINGERPRINT_KEY).into());
            for value in &self.values {
                mac.update(&value.len().to_le_bytes());
                mac.update(value.as_bytes());
            }
            fields.insert(FINGERPRINT.into(), hex::encode(&mac.finalize().into_bytes()[..16]).into());
        }
        call
    }

    fn nothing(call: &'a Call) -> Self {
        Self { call: Cow::Borrowed(call), values: Vec::new() }
    }

    fn from_command(call: &'a Call, command: &'a str, places: Places) -> Self {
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
            let masked = Echoes::of(&self.values, command).mask_values(description);
            self.call.to_mut().input["description"] = masked.into();
        }
    }

    fn from_file_tool(call: &'a Call, holds: Holds) -> Self {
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
