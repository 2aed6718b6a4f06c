//! Checks the manual's page on configuration against the code.

use std::path::Path;

use super::{Config, parse};
use crate::ui::actions::{COMMANDS, OVERLAY_COMMANDS};
use crate::ui::keys::Keymap;

const PAGE: &str = include_str!("../../docs/configuration.md");

#[test]
fn its_table_has_every_key_with_its_default_and_no_other() {
    let defaults = serde_json::to_value(Config::default()).unwrap();
    let mut in_code = Vec::new();
    for (section, keys) in defaults.as_object().unwrap() {
        for (key, default) in keys.as_object().unwrap() {
            let default = if default.is_null() { "unset".into() } else { format!("`{default}`") };
            in_code.push(format!("`{section}.{key}` | {default}"));
        }
    }

    let from_heading = PAGE.lines().skip_while(|line| !line.starts_with("| key |"));
    let rows = from_heading.skip(2).take_while(|line| !line.is_empty());
    let mut on_page = Vec::new();
    for row in rows {
        let key_and_default: Vec<_> = row["| ".len()..].split(" | ").take(2).collect();
        on_page.push(key_and_default.join(" | "));
    }
    assert_eq!(on_page, in_code);
}

#[test]
fn it_names_every_action() {
    for name in COMMANDS.iter().map(|binding| binding.name).chain(OVERLAY_COMMANDS.iter().map(|binding| binding.name)) {
        assert!(PAGE.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn its_examples_load_and_change_something() {
    for example in PAGE.split("```toml\n").skip(1) {
        let config: Config = parse::toml(example.split("```").next().unwrap(), Path::new("example")).unwrap();
        Keymap::new(&config.keys).unwrap();
        assert_ne!(config, Config::default());
    }
}
