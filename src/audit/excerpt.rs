//! What is stored of a call: masked, and cut to a sensible size with a note where it was cut.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::call::{Call, PartVerdict};
use crate::shell::redact::Remarks;
use crate::text::mask::{mask, mask_field, named_fields, named_items};

/// For reasons, names and the text that lists show and searches read.
pub const TEXT_LIMIT: usize = 8 << 10;
/// For each string in a tool's input, such as the content of a file.
const FIELD_LIMIT: usize = 32 << 10;
/// For a shell command, any part of which may be the one that matters.
const COMMAND_LIMIT: usize = 1 << 20;
/// For one call's input, and again for its parts.
const TOTAL_LIMIT: usize = 256 << 10;
/// Masking reads this far past a cut, so that it knows a secret that the cut goes through.
const LOOKAHEAD: usize = 4 << 10;
/// What a value counts for besides its text, so that a million empty ones are bounded too.
const OVERHEAD: usize = 8;
/// JSON that nests deeper than this might not be read back.
const DEPTH_LIMIT: usize = 64;
/// This many of the input's own fields are always kept, as the path may well come after the content.
const FIELDS_ALWAYS_KEPT: usize = 16;

/// A name or a reason as it is stored: masked, and of a bounded length.
pub fn stored(text: &str) -> Cow<'_, str> {
    Excerpt::default().text(text, TEXT_LIMIT)
}

/// Masks and cuts values, and keeps count of the room that they take.
#[derive(Default)]
pub struct Excerpt {
    /// How much of [`TOTAL_LIMIT`] is taken.
    used: usize,
    cut: bool,
}

impl Excerpt {
    pub fn was_cut(&self) -> bool {
        self.cut
    }

    pub fn call(&mut self, call: &Call) -> Call {
        let input = self.value("", &call.input, 0);
        let tool = self.text(&call.tool, TEXT_LIMIT).into_owned();
        Call { tool, input, cwd: call.cwd.clone() }
    }

    /// As many of the parts as fit.
    pub fn parts(&mut self, parts: &[PartVerdict], remarks: &Remarks) -> Vec<PartVerdict> {
        let mut kept = Vec::new();
        for part in parts {
            if self.used >= TOTAL_LIMIT {
                break;
            }
            let mut part = remarks.part(part);
            part.text = self.already_masked(&part.text);
            part.reason = self.already_masked(&part.reason);
            if let Some(rule) = &mut part.rule {
                *rule = self.already_masked(rule);
            }
            kept.push(part);
        }
        kept
    }

    fn already_masked(&mut self, text: &str) -> String {
        self.shorten(text, TEXT_LIMIT, Cow::Borrowed).into_owned()
    }

    fn text<'a>(&mut self, text: &'a str, limit: usize) -> Cow<'a, str> {
        self.shorten(text, limit, mask)
    }

    fn shorten<'a>(&mut self, text: &'a str, limit: usize, mask: impl Fn(&'a str) -> Cow<'a, str>) -> Cow<'a, str> {
        self.used += text.len().min(limit) + OVERHEAD;
        let masked = mask(&text[..text.floor_char_boundary(limit + LOOKAHEAD)]);
        if text.len() <= limit {
            return masked;
        }
        self.cut = true;
        let kept = &masked[..masked.floor_char_boundary(limit)];
        format!("{kept}‹cut: {} bytes in all›", text.len()).into()
    }

    /// `name` is what the value stands under, which may show that it is a secret.
    fn value(&mut self, name: &str, value: &Value, depth: usize) -> Value {
        self.used += OVERHEAD;
        match value {
            Value::String(text) if name == "command" && depth == 1 => self.text(text, COMMAND_LIMIT).into(),
            Value::String(text) => self.shorten(text, FIELD_LIMIT, |text| mask_field(name, text)).into(),
            Value::Array(_) | Value::Object(_) if depth == DEPTH_LIMIT => self.note_cut(),
            Value::Array(items) => self.array(name, items, depth),
            Value::Object(fields) => self.object(fields, depth),
            plain => plain.clone(),
        }
    }

    fn array(&mut self, array_name: &str, items: &[Value], depth: usize) -> Value {
        let mut kept = Vec::new();
        for (name, item) in named_items(array_name, items) {
            if self.used > TOTAL_LIMIT {
                kept.push(self.note_cut());
                break;
            }
            kept.push(self.value(name, item, depth + 1));
        }
        kept.into()
    }

    fn object(&mut self, fields: &Map<String, Value>, depth: usize) -> Value {
        let mut kept = Map::new();
        for (index, field) in named_fields(fields).enumerate() {
            let is_always_kept = depth == 0 && index < FIELDS_ALWAYS_KEPT;
            if self.used > TOTAL_LIMIT && !is_always_kept {
                kept.insert("…".into(), self.note_cut());
                break;
            }
            let key = self.text(field.key, TEXT_LIMIT).into_owned();
            let value = self.value(field.name, field.value, depth + 1);
            kept.insert(key, value);
        }
        kept.into()
    }

    fn note_cut(&mut self) -> Value {
        self.cut = true;
        "‹cut›".into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::text::mask::MASK;

    #[test]
    fn a_value_is_masked_by_the_name_beside_it() {
        let input = |secret: &str| {
            json!({
                "env": [{"name": "API_KEY", "value": secret}, {"Value": secret, "Key": "db.password"}, {"name": "A", "value": "b"}],
                "args": ["--token", secret, "--with-token", "file", "--password", "--force"],
                "run": ["xargs", "-I", "--token", "reboot"],
            })
        };
        let call = Call { tool: "mcp__deploy".into(), input: input("a b"), cwd: "/".into() };
        assert_eq!(Excerpt::default().call(&call).input, input(MASK));
    }
}
