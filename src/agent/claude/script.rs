//! Puts a ticket in a command, and reads the script that Claude Code makes of it. The shim compiles this file too.
//!
//! Claude Code hands its shell prefix one script. For a shell call that script sources a snapshot of the user's shell,
//! evaluates the command, and ends in `pwd -P >| FILE`. Hooks, MCP servers and the status line come as they were written.

pub const PREFIX_VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// Claude Code's own sandbox sets this for the commands in it.
pub const SANDBOX_VARIABLE: &str = "SANDBOX_RUNTIME";
const MARK: &str = "# cube:";
/// Without the wrapper, which takes the line out, a command that starts with this does nothing.
const STOP: &str = "exit 97 ";
const TICKET_LENGTH: usize = 32;
const SAVES_FOLDER: &str = "pwd -P >| ";
const SNAPSHOTS: &str = "/shell-snapshots/";

/// For a call that cube allows.
pub fn with_binding_ticket(command: &str, ticket: &str) -> String {
    format!("{STOP}{MARK}{ticket}\n{command}")
}

/// For a call that Claude Code still judges. It would ask about an `exit`, but it ignores a comment.
pub fn with_plain_ticket(command: &str, ticket: &str) -> String {
    format!("{MARK}{ticket}\n{command}")
}

/// The first ticket in a command or a script, and the text without that ticket's line.
pub fn take_ticket(text: &str) -> Option<(&str, String)> {
    text.match_indices(MARK).find_map(|(start, _)| {
        let (ticket, rest) = text[start + MARK.len()..].split_at_checked(TICKET_LENGTH)?;
        let rest = rest.strip_prefix('\n')?;
        let before = text[..start].strip_suffix(STOP).unwrap_or(&text[..start]);
        let starts_command = before.is_empty() || before.ends_with(['\'', '"']);
        let is_ticket = starts_command && ticket.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_ticket.then(|| (ticket, format!("{before}{rest}")))
    })
}

/// Any one sign is enough, so that a new form of the script still counts.
pub fn is_shell_call(script: &str) -> bool {
    script.contains(SAVES_FOLDER) || script.contains(SNAPSHOTS) || script.contains("&& eval ")
}

/// The script up to the name of the file in which it saves its folder, and that name as a shell word.
pub fn split_at_folder_file(script: &str) -> Option<(&str, &str)> {
    let start = script.rfind(SAVES_FOLDER)? + SAVES_FOLDER.len();
    Some(script.split_at(start))
}

/// The snapshot that the script starts by sourcing, as a shell word.
pub fn snapshot_word(script: &str) -> Option<&str> {
    let (word, _) = script.strip_prefix("source ")?.split_once(" 2>/dev/null")?;
    word.contains(SNAPSHOTS).then_some(word)
}
