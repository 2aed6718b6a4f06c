//! Claude Code's prompt: what its screen says of it, and the keystrokes that submit text there.

use super::Claude;
use crate::agent::ScreenReader;
use crate::call::PermissionMode;
use crate::protocol::{Draft, Message, Screen, SendAs};

/// A longer paste reaches the model wrapped in tags, as does one of several lines.
const PLAIN_PASTE_CHARACTERS: usize = 700;
const STASH_KEY: &[u8] = b"\x13";

impl ScreenReader for Claude {
    fn read_screen(&self, text: &str) -> Screen {
        Screen {
            shows_dialog: shows_dialog(text),
            shows_input_box: input_box(text).is_some(),
            in_shell_mode: in_shell_mode(text),
            draft: draft(text),
            mode: mode_shown(text),
        }
    }

    fn keystrokes(&self, message: &Message, draft: Draft) -> Vec<u8> {
        let mut keys = if draft == Draft::None { Vec::new() } else { STASH_KEY.to_vec() };
        keys.extend(match message.send_as {
            SendAs::Typed => as_typed(&message.text),
            SendAs::Prompt => as_prompt(&message.text),
        });
        keys
    }

    fn lost_its_conversation(&self, text: &str) -> bool {
        text.contains("No conversation found")
    }
}

fn paste(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

fn without_controls(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|character: char| character.is_control() && !"\n\t".contains(character), " ")
}

/// Submits the text as if the user had typed it: a leading `!` or `/` means what it would from them.
fn as_typed(text: &str) -> Vec<u8> {
    let pastes = |line: &str| {
        let characters: Vec<char> = line.chars().collect();
        characters.chunks(PLAIN_PASTE_CHARACTERS).map(|chunk| paste(&String::from_iter(chunk))).collect::<String>()
    };
    (without_controls(text).split('\n').map(pastes).collect::<Vec<_>>().join("\n") + "\r").into_bytes()
}

/// Submits the text so that it can only be a prompt: one paste, which starts with a letter or a digit.
fn as_prompt(text: &str) -> Vec<u8> {
    (paste(&plain(text)) + "\r").into_bytes()
}

/// Whether the screen ends in a dialog, which Enter would answer. The trust dialog raises no hook to tell by.
fn shows_dialog(screen: &str) -> bool {
    let mut footer = screen.lines().rev().filter(|line| !line.trim().is_empty()).take(2).map(str::to_lowercase);
    footer.any(|line| line.contains("enter to confirm") || line.contains("esc to cancel"))
        // The top edge of those that slash commands open.
        || screen.lines().any(|line| line.starts_with("▔▔"))
}

/// The rows of the input box, and those below it. Nothing that an agent prints starts in the first column.
fn input_box(screen: &str) -> Option<(Vec<&str>, Vec<&str>)> {
    let mut rows: Vec<_> = screen.lines().collect();
    let top = rows.windows(2).rposition(|pair| pair[0].starts_with('─') && pair[1].starts_with(['❯', '!']))?;
    let mut inside = rows.split_off(top + 1);
    let below = inside.split_off(inside.iter().position(|row| row.starts_with('─')).unwrap_or(inside.len()));
    Some((inside, below))
}

/// Whether a `!` was left in the input box, so that what is typed next would run as a command.
fn in_shell_mode(screen: &str) -> bool {
    input_box(screen).is_some_and(|(inside, _)| inside[0].starts_with('!'))
}

/// Claude Code keeps only one draft aside.
fn draft(screen: &str) -> Draft {
    let Some((inside, _)) = input_box(screen) else { return Draft::None };
    let holds_only_its_sign = inside.concat().trim().chars().count() <= 1;
    if holds_only_its_sign {
        Draft::None
    } else if screen.contains("draft stashed") {
        Draft::InTheWay
    } else {
        Draft::CanBePutAside
    }
}

/// The mode that Shift-Tab has chosen, which no hook tells of until the next prompt.
fn mode_shown(screen: &str) -> Option<PermissionMode> {
    use PermissionMode::{AcceptEdits, Auto, Bypass, Manual, Plan};
    let footer = input_box(screen)?.1.concat();
    // The strictest first, as the user's own status line is down there too and could say anything.
    let signs = [
        ("⏸ manual mode on", Manual),
        ("⏸ plan mode on", Plan),
        ("⏵ accept edits on", AcceptEdits),
        ("⏵ auto mode on", Auto),
        ("⏵ bypass permissions on", Bypass),
    ];
    signs.into_iter().find_map(|(sign, mode)| footer.contains(sign).then_some(mode))
}

/// The text, led in where its first character could make it a command.
fn plain(text: &str) -> String {
    let text = without_controls(text);
    let lead = if text.trim_start().starts_with(char::is_alphanumeric) { "" } else { "Message: " };
    format!("{lead}{}", text.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_cannot_end_its_paste_or_start_a_command() {
        assert_eq!(as_prompt(" \n!ls\x1b[201~\r1"), b"\x1b[200~Message: !ls [201~ 1\x1b[201~\r");
        assert_eq!(as_prompt("go on"), b"\x1b[200~go on\x1b[201~\r");
    }

    #[test]
    fn the_input_box_is_told_from_the_conversation() {
        assert!(in_shell_mode("───\n! \n───\n") && !in_shell_mode("! ls\n───\n❯ \n───\n"));
        assert!(shows_dialog("❯ 1. Yes\n\n Enter to confirm · Esc to cancel\n\n"));
        assert!(!shows_dialog("● Press Enter to confirm.\n───\n❯ \n───\n"));
    }

    #[test]
    fn typed_text_goes_a_line_at_a_time() {
        assert_eq!(as_typed("/clear\r\ntwo"), b"\x1b[200~/clear\x1b[201~\n\x1b[200~two\x1b[201~\r");
    }

    #[test]
    fn a_draft_is_put_aside_unless_another_would_be_lost() {
        let screen =
            |hint, draft| format!("❯ an earlier prompt\n  {hint}\n────\n❯\u{a0}{draft}\n────\n  ⏸ plan mode on\n");
        assert_eq!(draft(&screen("", "")), Draft::None);
        assert_eq!(draft(&screen("draft stashed", "")), Draft::None);
        assert_eq!(draft(&screen("", "\n  a second line")), Draft::CanBePutAside);
        assert_eq!(draft(&screen("draft stashed", "x")), Draft::InTheWay);
    }

    #[test]
    fn only_the_footer_tells_the_mode() {
        assert_eq!(
            mode_shown("  ⏵⏵ auto mode on\n────\n❯ ⏸ manual mode on\n────\n  ⏸ plan mode on"),
            Some(PermissionMode::Plan)
        );
        assert_eq!(mode_shown("────\n Bash command\n  ⏵⏵ auto mode on\n ❯ 1. Yes"), None);
    }
}
