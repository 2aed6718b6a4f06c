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

#[derive(Default)]
pub struct Excerpt {
    used: usize,
    cut: bool,
}

impl Excerpt {
    pub fn was_cut(&self) -> bool {
        self.cut
    }

    pub fn call(&mut self, call: &Call) -> Call {
        let input = self.value("", &call.input, 0);
        Call { tool: self.text(&call.tool, TEXT_LIMIT).into_owned(), input, cwd: call.cwd.clone() }
    }

    /// As many of the parts as fit.
    pub fn parts(&mut self, parts: &[PartVerdict], remarks: &Remarks) -> Vec<PartVerdict> {
        let mut kept = Vec::new();
        for part in parts {
            if self.used >= TOTAL_LIMIT {
                break;
            }
            let mut part = remarks.part(part);
            for text in [&mut part.text, &mut part.reason].into_iter().chain(&mut part.rule) {
                *text = self.shorten(text, TEXT_LIMIT, Cow::Borrowed).into_owned();
            }
            kept.push(part);
        }
        kept
    }

    pub fn text<'a>(&mut self, text: &'a str, limit: usize) -> Cow<'a, str> {
        self.shorten(text, limit, mask)
    }

    fn shorten<'a>(&mut self, text: &'a str, limit: usize, mask: impl Fn(&'a str) -> Cow<'a, str>) -> Cow<'a, str> {
        self.used += text.len().min(limit) + OVERHEAD;
        let masked = mask(&text[..text.floor_char_boundary(limit + LOOKAHEAD)]);
        if text.len() <= limit {
            return masked;
        }
        self.cut = true;
        format!("{}‹cut: {} bytes in all›", &masked[..masked.floor_char_boundary(limit)], text.len()).into()
    }

    fn value(&mut self, key: &str, value: &Value, depth: usize) -> Value {
        self.used += OVERHEAD;
        match value {
            Value::String(text) if (key, depth) == ("command", 1) => self.text(text, COMMAND_LIMIT).into(),
            Value::String(text) => self.shorten(text, FIELD_LIMIT, |text| mask_field(key, text)).into(),
            Value::Array(_) | Value::Object(_) if depth == DEPTH_LIMIT => self.note_cut(),
            Value::Array(items) => {
                let mut kept = Vec::new();
                for (name, item) in named_items(key, items) {
                    if self.used > TOTAL_LIMIT {
                        kept.push(self.note_cut());
                        break;
                    }
                    kept.push(self.value(name, item, depth + 1));
                }
                kept.into()
            }
            Value::Object(fields) => {
                let mut kept = Map::new();
                for (index, (key, name, field)) in named_fields(fields).enumerate() {
                    // The first few fields are always kept, as the path may well come after the content.
                    if self.used > TOTAL_LIMIT && (depth > 0 || index >= 16) {
                        kept.insert("…".into(), self.note_cut());
                        break;
                    }
                    kept.insert(self.text(key, TEXT_LIMIT).into_owned(), self.value(name, field, depth + 1));
                }
                kept.into()
            }
            plain => plain.clone(),
        }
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
