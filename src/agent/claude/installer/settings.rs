//! Adds cube's entries to the text of a settings file and takes them out, leaving the rest as it was written.

use anyhow::{Context, Result, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::handlers::{Shim, Wrapper, own_status_line};

const BYTE_ORDER_MARK: &str = "\u{feff}";

fn parse(text: &str) -> Result<Value> {
    crate::agent::claude::settings::parse(text).map(Value::Object)
}

/// The table of only those hooks that cube installed.
pub fn installed_hooks(settings: &Value) -> Value {
    let has_shim = |group: &&Value| {
        group["hooks"].as_array().into_iter().flatten().any(|handler| Shim::of_handler(handler).is_some())
    };
    let events = settings["hooks"].as_object().into_iter().flatten().filter_map(|(event, groups)| {
        let groups: Vec<_> = groups.as_array()?.iter().filter(has_shim).cloned().collect();
        (!groups.is_empty()).then(|| (event.clone(), Value::Array(groups)))
    });
    Value::Object(events.collect())
}

/// `inherited` is the status line that would show if this file named none.
pub fn add(text: &str, shim: &Shim, inherited: Option<&Value>) -> Result<String> {
    let (settings, wanted) = (parse(text)?, shim.hooks());
    let added = edit(text, |root| {
        if installed_hooks(&settings) != wanted {
            remove_hooks(root);
            add_hooks(root, &wanted)?;
        }
        wrap_status_line(root, &settings["statusLine"], shim, inherited)
    })?;
    // Of a repeated key the editor changes the first, and Claude Code reads the last.
    ensure!(installed_hooks(&parse(&added)?) == wanted, "a key of its hooks appears twice");
    Ok(added)
}

/// `None` if the file held nothing but cube's entries.
pub fn remove(text: &str) -> Result<Option<String>> {
    let settings = parse(text)?;
    let wrapper = settings["statusLine"]["command"].as_str().and_then(Wrapper::parse);
    if wrapper.is_none() && installed_hooks(&settings) == json!({}) {
        return Ok(Some(text.to_owned()));
    }
    let removed = edit(text, |root| {
        remove_hooks(root);
        match wrapper {
            Some(Wrapper { inner: Some(own), borrowed: false }) => set_status_command(root, own)?,
            Some(_) => root.get("statusLine").context("its status line is missing")?.remove(),
            None => {}
        }
        Ok(())
    })?;
    let left = parse(&removed)?;
    ensure!(installed_hooks(&left) == json!({}), "a key of its hooks appears twice");
    Ok((left != json!({})).then_some(removed))
}

fn edit(text: &str, change: impl FnOnce(&CstObject) -> Result<()>) -> Result<String> {
    let body = text.trim_start_matches(BYTE_ORDER_MARK);
    let tree = CstRootNode::parse(if body.trim().is_empty() { "{}\n" } else { body }, &ParseOptions::default())?;
    change(&tree.object_value_or_set())?;
    Ok(format!("{}{tree}", &text[..text.len() - body.len()]))
}

fn add_hooks(root: &CstObject, table: &Value) -> Result<()> {
    let hooks = root.object_value_or_create("hooks").context("`hooks` is not an object")?;
    for (event, groups) in table.as_object().into_iter().flatten() {
        let list = hooks.array_value_or_create(event).with_context(|| format!("`hooks.{event}` is not a list"))?;
        list.ensure_multiline();
        list.append(to_input(&groups[0]));
    }
    Ok(())
}

/// A list or table goes too, if it was cube's handler that kept it from being empty.
fn remove_hooks(root: &CstObject) {
    let Some(table) = root.get("hooks") else { return };
    let events = table.object_value().map(|events| events.properties()).unwrap_or_default();
    let emptied = remove_where(
        events,
        |event| {
            let groups = event.array_value().map(|groups| groups.elements()).unwrap_or_default();
            remove_where(groups, |group| group.as_object().is_some_and(|group| empties(&group)), |group| group.remove())
        },
        |event| event.remove(),
    );
    if emptied {
        table.remove();
    }
}

/// Takes cube's handlers out of a group, and says whether they were all that it had.
fn empties(group: &CstObject) -> bool {
    let handlers = group.array_value("hooks").map(|handlers| handlers.elements()).unwrap_or_default();
    remove_where(
        handlers,
        |handler| handler.to_serde_value().is_some_and(|handler| Shim::of_handler(&handler).is_some()),
        |handler| handler.remove(),
    )
}

/// Says whether there were items, and none is left.
fn remove_where<T>(items: Vec<T>, goes: impl FnMut(&T) -> bool, remove: impl FnMut(T)) -> bool {
    let total = items.len();
    let going: Vec<T> = items.into_iter().filter(goes).collect();
    let emptied = total > 0 && going.len() == total;
    going.into_iter().for_each(remove);
    emptied
}

fn wrap_status_line(root: &CstObject, current: &Value, shim: &Shim, inherited: Option<&Value>) -> Result<()> {
    let command = current["command"].as_str();
    let borrowed = current.is_null() || command.and_then(Wrapper::parse).is_some_and(|wrapper| wrapper.borrowed);
    let source = if borrowed { inherited } else { Some(current) };
    let inner = source.and_then(|line| line["command"].as_str()).and_then(own_status_line);
    let wrapped = shim.status_line(&Wrapper { inner, borrowed })?;
    if root.get("statusLine").is_none() {
        let mut line = inherited.cloned().unwrap_or_else(|| json!({ "type": "command" }));
        line["command"] = wrapped.into();
        root.append("statusLine", to_input(&line));
    } else if command != Some(&wrapped) {
        set_status_command(root, wrapped)?;
    }
    Ok(())
}

fn set_status_command(root: &CstObject, command: String) -> Result<()> {
    let entry = root.object_value("statusLine").and_then(|line| line.get("command"));
    entry.context("`statusLine` has no `command`")?.set_value(command.into());
    Ok(())
}

fn to_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_input).collect()),
        Value::Object(entries) => {
            CstInputValue::Object(entries.iter().map(|(key, value)| (key.clone(), to_input(value))).collect())
        }
    }
}
