//! Reads a file of Claude Code's settings.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

use crate::config;

pub const BYTE_ORDER_MARK: char = '\u{feff}';

pub type Settings = Map<String, Value>;

/// Strict JSON, as Claude Code reads it. An empty file holds no settings.
pub fn parse(text: &str) -> Result<Settings> {
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    if text.trim().is_empty() {
        return Ok(Settings::new());
    }
    match crate::agent::json::parse(text.as_bytes()).context("not JSON")? {
        Value::Object(settings) => Ok(settings),
        _ => bail!("not a JSON object"),
    }
}

/// `None` if there is no such file.
pub fn read(file: &Path) -> Result<Option<Settings>> {
    let Some(text) = config::parse::read(file)? else { return Ok(None) };
    let settings = parse(&text).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(Some(settings))
}
