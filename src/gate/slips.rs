//! Finds what is well formed in a rule, and yet can never match. The rest of its file stays in force.

use super::format::RuleSpec;
use super::pattern::wildcard_in_any_case;

pub fn slip_in(spec: &RuleSpec) -> Option<String> {
    let runs_commands = |tool: &str| ["Bash", "Monitor"].iter().any(|known| wildcard_in_any_case(tool, known));
    if !spec.command.is_empty() && !spec.tool.is_empty() && !spec.tool.names().any(runs_commands) {
        return Some("`command` needs the tool `Bash`; for another tool's input, use `match`".into());
    }
    if let Some(text) = spec.command.iter().find(|text| text.starts_with('^')) {
        return Some(format!("`{text}` is a regular expression; give plain words, or put it under `match`"));
    }
    spec.path.iter().chain(spec.changes.iter()).find_map(|text| match text.split('/').next() {
        Some("$HOME" | "${HOME}") => Some(format!("`{text}` has a variable in it; write `~` for the home folder")),
        _ => text.starts_with('!').then(|| format!("`{text}` takes no files out of a rule; give them an ask rule")),
    })
}
