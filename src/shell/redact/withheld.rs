//! Masks what a call writes into a secret file. There every value is a secret, whatever its name or shape.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Map, Value};
use sha2::Sha256;

use super::places::{self, FileKind, Links, Places};
use super::{FINGERPRINT, commands, contents};
use crate::call::{Call, EDITING_TOOLS, PATCH_TOOL};
use crate::text::mask::script::Script;
use crate::text::mask::{Echoes, cover, merged};

/// The fields of a writing tool that say where and how to write. Any other text counts as the file's content.
const NON_CONTENT_FIELDS: &[&str] =
    &["file_path", "notebook_path", "path", "cell_id", "cell_type", "edit_mode", FINGERPRINT];

/// What the name of an MCP tool that writes a file has in it.
const WRITING_WORDS: &[&str] = &["write", "edit", "create", "append", "replace"];

/// How many bytes of the HMAC make a fingerprint.
const FINGERPRINT_LENGTH: usize = 16;

/// It is never stored, so that no guess at a secret can be checked against a fingerprint.
static FINGERPRINT_KEY: LazyLock<[u8; 64]> = LazyLock::new(|| {
    let mut key = [0; 64];
    getrandom::fill(&mut key).expect("the system gives random bytes");
    key
});

/// The path that a call writes to, if its tool is one that writes files.
fn written_file(call: &Call) -> Option<&str> {
    let name = call.tool.rsplit("__").next().unwrap_or_default().to_lowercase();
    let is_mcp_writer = call.tool.starts_with("mcp__") && WRITING_WORDS.iter().any(|word| name.contains(word));
    if !is_mcp_writer && !EDITING_TOOLS.contains(&call.tool.as_str()) {
        return None;
    }
    ["file_path", "notebook_path", "path"].iter().find_map(|field| call.field(field))
}

/// A diff as the lines of a file, with every byte in its place.
fn without_signs(diff: &str) -> String {
    let unsigned = |line: &str| {
        let text = line.strip_prefix("@@").or_else(|| line.strip_prefix(['+', '-'])).unwrap_or(line);
        " ".repeat(line.len() - text.len()) + text
    };
    diff.split_inclusive('\n').map(unsigned).collect()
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
        Self::new(call, Links::Followed)
    }

    /// For a call in the audit, whose paths count by their text.
    pub fn from_past(call: &'a Call) -> Self {
        Self::new(call, Links::Ignored)
    }

    fn new(call: &'a Call, links: Links) -> Self {
        let places = Places { cwd: &call.cwd, links };
        if let Some(command) = call.shell_command() {
            return Self::from_command(call, command, places);
        }
        if call.tool == PATCH_TOOL {
            return Self::from_patch(call, |path| places.kind_of(path));
        }
        match written_file(call) {
            Some(path) => Self::from_file_tool(call, places.kind_of(path)),
            None => Self::nothing(call),
        }
    }

    /// For a call that the `secrets` guard once stopped, through a link that may be gone by now.
    pub fn from_guarded(call: &'a Call) -> Self {
        let withheld = Self::from_past(call);
        let must_show = |path: &str| places::is_script(path) || places::grants_access(path);
        if withheld.values.is_empty() && call.tool == PATCH_TOOL {
            return Self::from_patch(
                call,
                |path| if must_show(path) { FileKind::NoSecrets } else { FileKind::Secrets },
            );
        }
        let has_missed_it = withheld.values.is_empty() && written_file(call).is_some_and(|path| !must_show(path));
        if has_missed_it { Self::from_file_tool(call, FileKind::Secrets) } else { withheld }
    }

    /// The call, with a field that tells it from one that writes other secrets. The same secrets give the same
    /// fingerprint only until the process ends.
    pub fn with_fingerprint(&self) -> Call {
        let mut call = self.call.as_ref().clone();
        let Some(fields) = call.input.as_object_mut() else { return call };
        fields.shift_remove(FINGERPRINT);
        if !self.values.is_empty() {
            fields.insert(FINGERPRINT.into(), self.fingerprint().into());
        }
        call
    }

    fn fingerprint(&self) -> String {
        let mut mac = Hmac::<Sha256>::new(&(*FINGERPRINT_KEY).into());
        for value in &self.values {
            mac.update(&value.len().to_le_bytes());
            mac.update(value.as_bytes());
        }
        let digest = mac.finalize().into_bytes();
        hex::encode(&digest[..FINGERPRINT_LENGTH])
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

    fn from_file_tool(call: &'a Call, kind: FileKind) -> Self {
        let mut withheld = Self::nothing(call);
        if kind == FileKind::NoSecrets {
            return withheld;
        }
        let Some(fields) = call.input.as_object() else { return withheld };
        for (name, field) in fields {
            if NON_CONTENT_FIELDS.contains(&name.as_str()) {
                continue;
            }
            let masked = withheld.take_from_field(field, kind);
            if masked != *field {
                withheld.call.to_mut().input[name] = masked;
            }
        }
        withheld
    }

    fn from_patch(call: &'a Call, kind_of: impl Fn(&str) -> FileKind) -> Self {
        let mut withheld = Self::nothing(call);
        for (index, file) in call.input["files"].as_array().into_iter().flatten().enumerate() {
            // The lines of a file that is moved are as secret as they were.
            let paths = ["moved_from", "file_path"].into_iter().filter_map(|name| file[name].as_str());
            let Some(kind) = paths.map(&kind_of).find(|kind| *kind != FileKind::NoSecrets) else { continue };
            for name in ["content", "diff"] {
                let Some(text) = file[name].as_str() else { continue };
                let lines = if name == "diff" { without_signs(text).into() } else { Cow::Borrowed(text) };
                if let Some(masked) = withheld.take(text, contents::secrets(&lines, kind)) {
                    withheld.call.to_mut().input["files"][index][name] = masked;
                }
            }
        }
        withheld
    }

    fn take_from_field(&mut self, field: &'a Value, kind: FileKind) -> Value {
        match field {
            Value::String(text) => {
                let secrets = contents::secrets(text, kind);
                self.take(text, secrets).unwrap_or_else(|| field.clone())
            }
            Value::Array(items) => items.iter().map(|item| self.take_from_field(item, kind)).collect(),
            Value::Object(fields) => {
                let mut masked = Map::new();
                for (name, field) in fields {
                    masked.insert(name.clone(), self.take_from_field(field, kind));
                }
                masked.into()
            }
            plain => plain.clone(),
        }
    }

    /// Notes the secrets as taken out, and returns the text without them. `None` means that there were none.
    fn take(&mut self, text: &'a str, secrets: Vec<Range<usize>>) -> Option<Value> {
        let secrets = merged(text, secrets);
        if secrets.is_empty() {
            return None;
        }
        self.values.extend(secrets.iter().map(|secret| &text[secret.clone()]));
        Some(cover(text, &secrets).into())
    }
}
