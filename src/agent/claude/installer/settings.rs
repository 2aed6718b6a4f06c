//! Adds cube's entries to the text of a settings file and takes them out, leaving the rest as it was written.

use anyhow::{Context, Result, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::{Map, Value, json};

use super::handlers::{Shim, Wrapper, own_status_line};
use crate::agent::claude::script::PREFIX_VARIABLE;
use crate::agent::claude::settings::BYTE_ORDER_MARK;
use crate::agent::claude::wrapping::{START_UP_VARIABLE, is_cubes_prefix};

fn parse(text: &str) -> Result<Value> {
    crate::agent::claude::settings::parse(text).map(Value::Object)
}

/// The table of only those hooks that cube installed.
pub fn installed_hooks(settings: &Value) -> Value {
    let mut table = Map::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        let Some(groups) = groups.as_array() else { continue };
        let cubes_groups: Vec<_> = groups.iter().filter(|group| runs_shim(group)).cloned().collect();
        if !cubes_groups.is_empty() {
            table.insert(event.clone(), Value::Array(cubes_groups));
        }
    }
    Value::Object(table)
}

fn runs_shim(group: &Value) -> bool {
    group["hooks"].as_array().is_some_and(|handlers| handlers.iter().any(is_cubes_handler))
}

fn is_cubes_handler(handler: &Value) -> bool {
    Shim::of_handler(handler).is_some()
}

/// The user's own values in `env`, each as it is written in JSON.
pub fn values_of_variables(text: &str) -> Vec<String> {
    let settings = parse(text).unwrap_or_default();
    let variables = settings["env"].as_object().into_iter().flatten();
    let own = variables.filter(|(name, value)| *name != PREFIX_VARIABLE && *value != "");
    own.map(|(_, value)| value).filter(|value| value.is_string()).map(Value::to_string).collect()
}

/// What would hold if this file said nothing of it.
pub struct Inherited {
    pub status_line: Option<Value>,
    pub has_start_up_file: bool,
}

/// `prefix` is the path of the installed shell prefix, if the settings are to name one.
pub fn add(text: &str, shim: &Shim, prefix: Option<&str>, inherited: &Inherited) -> Result<String> {
    let settings = parse(text)?;
    let wanted = shim.hooks();
    let added = edit(text, |root| {
        if installed_hooks(&settings) != wanted {
            remove_hooks(root);
            add_hooks(root, &wanted)?;
        }
        if let Some(prefix) = prefix {
            add_prefix(root, &settings["env"], prefix, inherited)?;
        }
        wrap_status_line(root, &settings["statusLine"], shim, inherited.status_line.as_ref())
    })?;
    // Of a repeated key the editor changes the first, and Claude Code reads the last.
    ensure!(installed_hooks(&parse(&added)?) == wanted, "a key of its hooks appears twice");
    Ok(added)
}

/// `None` if the file held nothing but cube's entries.
pub fn remove(text: &str) -> Result<Option<String>> {
    let settings = parse(text)?;
    let wrapper = settings["statusLine"]["command"].as_str().and_then(Wrapper::parse);
    let has_prefix = settings["env"][PREFIX_VARIABLE].as_str().is_some_and(is_cubes_prefix);
    if wrapper.is_none() && !has_prefix && installed_hooks(&settings) == json!({}) {
        return Ok(Some(text.to_owned()));
    }
    let removed = edit(text, |root| {
        remove_hooks(root);
        if has_prefix {
            remove_prefix(root, &settings["env"]);
        }
        match wrapper {
            Some(Wrapper { inner: Some(own), borrowed: false }) => set_status_command(root, own)?,
            Some(_) => root.get("statusLine").context("its status line is missing")?.remove(),
            None => {}
        }
        Ok(())
    })?;
    let remaining = parse(&removed)?;
    ensure!(installed_hooks(&remaining) == json!({}), "a key of its hooks appears twice");
    if remaining == json!({}) {
        return Ok(None);
    }
    Ok(Some(removed))
}

fn edit(text: &str, change: impl FnOnce(&CstObject) -> Result<()>) -> Result<String> {
    let body = text.trim_start_matches(BYTE_ORDER_MARK);
    let byte_order_mark = &text[..text.len() - body.len()];
    let json = if body.trim().is_empty() { "{}\n" } else { body };
    let tree = CstRootNode::parse(json, &ParseOptions::default())?;
    change(&tree.object_value_or_set())?;
    Ok(format!("{byte_order_mark}{tree}"))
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

/// New entries go first, so that no line with a key of the user's has to gain a comma.
fn add_prefix(root: &CstObject, present: &Value, prefix: &str, inherited: &Inherited) -> Result<()> {
    if present[PREFIX_VARIABLE] == prefix {
        return Ok(());
    }
    let variables = root.object_value_or_create("env").context("`env` is not an object")?;
    if present[START_UP_VARIABLE].is_null() && !inherited.has_start_up_file {
        variables.insert(0, START_UP_VARIABLE, "".into());
    }
    match variables.get(PREFIX_VARIABLE) {
        Some(entry) => entry.set_value(prefix.into()),
        None => _ = variables.insert(0, PREFIX_VARIABLE, prefix.into()),
    }
    Ok(())
}

fn remove_prefix(root: &CstObject, present: &Value) {
    let Some((table, variables)) = root.get("env").zip(root.object_value("env")) else { return };
    let start_up = (present[START_UP_VARIABLE] == "").then_some(START_UP_VARIABLE);
    for entry in [PREFIX_VARIABLE].into_iter().chain(start_up).filter_map(|name| variables.get(name)) {
        entry.remove();
    }
    if variables.properties().is_empty() {
        table.remove();
    }
}

/// What taking cube's handlers out did to a list or a table.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Container {
    /// It held something, and all of that was cube's. So it goes too.
    Emptied,
    /// It holds something of the user's, or the user had left it empty.
    Stays,
}

impl Container {
    fn after_removing(removed: usize, total: usize) -> Self {
        if total > 0 && removed == total { Self::Emptied } else { Self::Stays }
    }
}

fn remove_hooks(root: &CstObject) {
    let Some(table) = root.get("hooks") else { return };
    let events = table.object_value().map(|events| events.properties()).unwrap_or_default();
    let total = events.len();
    let mut emptied = Vec::new();
    for event in events {
        if remove_from_event(&event) == Container::Emptied {
            emptied.push(event);
        }
    }
    let container = Container::after_removing(emptied.len(), total);
    for event in emptied {
        event.remove();
    }
    if container == Container::Emptied {
        table.remove();
    }
}

fn remove_from_event(event: &CstObjectProp) -> Container {
    let groups = event.array_value().map(|groups| groups.elements()).unwrap_or_default();
    let total = groups.len();
    let mut emptied = Vec::new();
    for group in groups {
        let Some(object) = group.as_object() else { continue };
        if remove_from_group(&object) == Container::Emptied {
            emptied.push(group);
        }
    }
    let container = Container::after_removing(emptied.len(), total);
    for group in emptied {
        group.remove();
    }
    container
}

fn remove_from_group(group: &CstObject) -> Container {
    let handlers = group.array_value("hooks").map(|handlers| handlers.elements()).unwrap_or_default();
    let total = handlers.len();
    let mut removed = 0;
    for handler in handlers {
        if handler.to_serde_value().is_some_and(|value| is_cubes_handler(&value)) {
            handler.remove();
            removed += 1;
        }
    }
    Container::after_removing(removed, total)
}

fn wrap_status_line(root: &CstObject, current: &Value, shim: &Shim, inherited: Option<&Value>) -> Result<()> {
    let command = current["command"].as_str();
    let was_borrowed = command.and_then(Wrapper::parse).is_some_and(|wrapper| wrapper.borrowed);
    let borrowed = current.is_null() || was_borrowed;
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
