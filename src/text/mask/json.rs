//! Secrets in a tool's input, which are known by the name that they stand under.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::vocabulary::{
    TAKES_FILES, WRAPPERS, is_name_label, is_value_label, names_header, names_secret, takes_secret,
};
use super::{MASK, mask};

/// Masks every string, and all of one whose name is that of a secret.
pub fn mask_json(value: &Value) -> Value {
    fn under(name: &str, value: &Value) -> Value {
        match value {
            Value::String(text) => mask_field(name, text).into(),
            Value::Array(items) => named_items(name, items).map(|(name, item)| under(name, item)).collect(),
            Value::Object(fields) => {
                named_fields(fields).map(|(key, name, field)| (mask(key), under(name, field))).collect()
            }
            plain => plain.clone(),
        }
    }
    under("", value)
}

pub fn mask_field<'a>(name: &str, text: &'a str) -> Cow<'a, str> {
    let is_reference = text.is_empty() || text.starts_with(['$', '`']) || text.contains("$(");
    if !is_reference && is_telling(name) { Cow::Borrowed(MASK) } else { mask(text) }
}

/// Each key, with the name of its value: the key itself, but `API_KEY` in `{"name": "API_KEY", "value": "x"}`.
pub fn named_fields(fields: &Map<String, Value>) -> impl Iterator<Item = (&str, &str, &Value)> {
    let names = fields.iter().filter(|(key, _)| is_name_label(key));
    let given = names.filter_map(|(_, name)| name.as_str()).find(|name| is_telling(name));
    fields.iter().map(move |(key, value)| (key.as_str(), given.filter(|_| is_value_label(key)).unwrap_or(key), value))
}

/// Each item, with its name: that of the list, or a flag such as `--password` that comes before it.
pub fn named_items<'a>(list: &'a str, items: &'a [Value]) -> impl Iterator<Item = (&'a str, &'a Value)> {
    let word = |index: usize| items.get(index).and_then(Value::as_str).unwrap_or_default();
    let takes_values = !WRAPPERS.contains(&word(0)) && !TAKES_FILES.contains(&word(0));
    items.iter().enumerate().map(move |(index, item)| {
        let flag = index.checked_sub(1).map_or("", word);
        let is_value = takes_values && flag.starts_with("--") && !flag.contains(['=', ' ']) && takes_secret(flag);
        (if is_value && !word(index).starts_with('-') { flag } else { list }, item)
    })
}

/// A name is judged by its end, so a huge one costs no more than another.
fn is_telling(name: &str) -> bool {
    names_secret(&name[name.ceil_char_boundary(name.len().saturating_sub(64))..]) || names_header(name)
}
