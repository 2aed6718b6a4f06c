//! The help text, made from the keys as they are bound now.

use ratatui::style::Style;

use super::actions::{COMMANDS, Command, OVERLAY_COMMANDS};
use super::frame::BOX_COLUMNS;
use super::keys::{Binding, Bindings, Key, Keymap};
use super::pager::Pager;
use super::theme::Theme;
use crate::text::clip;

const COLUMN_WIDTH: usize = 60;
/// The part of a column that names the keys.
const KEYS_WIDTH: usize = 13;
const MOUSE_HELP: &str = "Mouse: click a tab, session, pane or button; drag a border; wheel to scroll; drag to copy.";

pub fn help(keymap: &Keymap, theme: &Theme, screen_width: u16) -> Pager {
    let room = usize::from(screen_width.saturating_sub(BOX_COLUMNS));
    let columns = if room >= 2 * COLUMN_WIDTH { 2 } else { 1 };
    let mut pager = Pager::default();

    pager.push(theme.heading(), format!("When a request shows, press {}, then:", keymap.enter_overlay));
    push_in_columns(&mut pager, &entries(OVERLAY_COMMANDS, &keymap.overlay_commands), columns);

    let prefixes: Vec<_> = keymap.prefixes.iter().map(ToString::to_string).collect();
    pager.push(theme.heading(), format!("Press {}, then:", prefixes.join(" or ")));
    let own = keymap.commands.all().filter(|(_, command)| matches!(command, Command::Run(_)));
    let mut after_prefix: Vec<_> = own.map(|(key, command)| users_entry(keymap, key, command)).collect();
    after_prefix.extend(entries(COMMANDS, &keymap.commands));
    push_in_columns(&mut pager, &after_prefix, columns);

    let direct: Vec<_> = keymap.direct.all().map(|(key, command)| users_entry(keymap, key, command)).collect();
    if !direct.is_empty() {
        pager.push(theme.heading(), "With no prefix:");
        push_in_columns(&mut pager, &direct, columns);
    }

    pager.push(theme.muted(), MOUSE_HELP);
    pager
}

fn users_entry(keymap: &Keymap, key: Key, command: Command) -> String {
    let what = match command {
        Command::Run(index) => &keymap.own_commands[index].run,
        _ => COMMANDS.iter().find(|binding| binding.action == command).map_or("", |binding| binding.name),
    };
    clip(&format!("  {:KEYS_WIDTH$}{what}", key.to_string()), COLUMN_WIDTH - 1)
}

/// Adds the entries in one column or two, and then a blank line.
fn push_in_columns(pager: &mut Pager, entries: &[String], columns: usize) {
    let (left_column, right_column) = entries.split_at(entries.len().div_ceil(columns));
    for (index, left) in left_column.iter().enumerate() {
        let line = match right_column.get(index) {
            Some(right) => format!("{left:COLUMN_WIDTH$}{right}"),
            None => left.clone(),
        };
        pager.push(Style::new(), line);
    }
    pager.push(Style::new(), "");
}

/// One entry for each binding that has help. It takes in the bindings without help that follow it.
fn entries<T: Copy + PartialEq>(table: &[Binding<T>], bound: &Bindings<T>) -> Vec<String> {
    let mut entries = Vec::new();
    for group in table.chunk_by(|_, next| next.help.is_empty()) {
        let keys: Vec<_> = group.iter().map(|binding| bound.label(binding.action)).collect();
        entries.push(format!("  {:KEYS_WIDTH$}{}", abbreviate(&keys), group[0].help));
    }
    entries
}

/// Names four or more keys in short: "0-9", "Ctrl-arrows" or "Down Up …".
fn abbreviate(keys: &[String]) -> String {
    match keys {
        [first, .., last] if keys.len() > 4 && first.len() == 1 => format!("{first}-{last}"),
        [first, second, _, _] if first.ends_with("Left") && second.ends_with("Right") => {
            first.replace("Left", "arrows")
        }
        [first, second, _, _, ..] => format!("{first} {second} …"),
        _ => keys.join(" "),
    }
}
