//! Secrets in a tool's input, which are known by the name that they stand under.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::vocabulary::{
    TAKES_FILES, WRAPPERS, is_name_label, is_value_label, names_header, names_secret, takes_secret,
};
use super::{MASK, mask, text_before};

/// A name is judged by this many bytes at its end, so a huge one costs no more than another.
const NAME_END: usize = 64;

/// A field of an object.
pub struct NamedField<'a> {
    pub key: &'a str,
    /// What the value is called: the key itself, but `API_KEY` for `"x"` in `{"name": "API_KEY", "value": "x"}`.
    pub name: &'a str,
    pub value: &'a Value,
}

/// Masks the secrets in every string, and the whole of a string whose name is that of a secret.
pub fn mask_json(value: &Value) -> Value {
    mask_named("", value)
}

fn mask_named(name: &str, value: &Value) -> Value {
    match value {
        Value::String(text) => mask_field(name, text).into(),
        Value::Array(items) => named_items(name, items).map(|(name, item)| mask_named(name, item)).collect(),
        Value::Object(fields) => {
            named_fields(fields).map(|field| (mask(field.key), mask_named(field.name, field.value))).collect()
        }
        plain => plain.clone(),
    }
}

pub fn mask_field<'a>(name: &str, text: &'a str) -> Cow<'a, str> {
    let is_reference = text.starts_with(['$', '`']) || text.contains("$(");
    let is_literal = !text.is_empty() && !is_reference;
    if is_literal && is_secret_name(name) { Cow::Borrowed(MASK) } else { mask(text) }
}

pub fn named_fields(fields: &Map<String, Value>) -> impl Iterator<Item = NamedField<'_>> {
    let name_fields = fields.iter().filter(|(key, _)| is_name_label(key));
    let secret_name = name_fields.filter_map(|(_, name)| name.as_str()).find(|name| is_secret_name(name));
    fields.iter().map(move |(key, value)| {
        let name = match secret_name {
            Some(name) if is_value_label(key) => name,
            _ => key.as_str(),
        };
        NamedField { key, name, value }
    })
}

/// Each item, with its name: that of the list, or a flag such as `--password` that comes before it.
pub fn named_items<'a>(list_name: &'a str, items: &'a [Value]) -> impl Iterator<Item = (&'a str, &'a Value)> {
    let word = |index: usize| items.get(index).and_then(Value::as_str).unwrap_or_default();
    let program = word(0);
    let takes_values = !WRAPPERS.contains(&program) && !TAKES_FILES.contains(&program);
    items.iter().enumerate().map(move |(index, item)| {
        let previous = index.checked_sub(1).map_or("", word);
        let is_flag = word(index).starts_with('-');
        let is_secret_value = takes_values && awaits_secret(previous) && !is_flag;
        let name = if is_secret_value { previous } else { list_name };
        (name, item)
    })
}

/// Whether a word is a long flag whose value, a secret, is the next word.
fn awaits_secret(word: &str) -> bool {
    word.starts_with("--") && !word.contains(['=', ' ']) && takes_secret(word)
}

fn is_secret_name(name: &str) -> bool {
    names_secret(text_before(name, name.len(), NAME_END)) || names_header(name)
}
