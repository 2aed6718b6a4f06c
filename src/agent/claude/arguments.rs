//! Reads Claude Code's command line, as far as cube must understand it to add its hooks and to resume.

use crate::call::PermissionMode;
use crate::text::Named;

/// Flags that never take a value. Any other flag takes the word after it, unless that is a flag.
const SWITCHES: &str = "-c --continue -p --print --bare --safe-mode --restricted --verbose --ide --chrome --no-chrome \
    --fork-session --strict-mcp-config --disable-slash-commands --tmux --brief --dangerously-skip-permissions \
    --allow-dangerously-skip-permissions --no-session-persistence --allow-account-switch --ax-screen-reader --bg \
    --background --desktop --exclude-dynamic-system-prompt-sections";
/// Flags that take every word up to the next flag.
const LISTS: &str =
    "--add-dir --allowedTools --allowed-tools --disallowedTools --disallowed-tools --tools --mcp-config --betas --file";
/// Flags that take one value, and hold for a later launch too. The word after an unknown flag may be a prompt, so such
/// a flag is not carried over.
const LASTING: &str = "--agent --agents --append-system-prompt --append-system-prompt-file --autocompact -d --debug \
    --debug-file --effort --fallback-model --model -n --name --permission-mode --plugin-dir --plugin-url \
    --prompt-suggestions --remote-control --remote-control-session-name-prefix --setting-sources --settings \
    --system-prompt --system-prompt-file --system-prompt-snapshot";
const FIRST_LAUNCH_ONLY: &str =
    "-c --continue -r --resume --from-pr --session-id --fork-session -w --worktree --tmux --teleport --cloud";
/// Subcommands, which take none of the flags that cube adds.
const SUBCOMMANDS: &str = "accept-program agents attach auth auto-mode config doctor gateway import install kill logs mcp \
    plugin plugins purge respawn rm setup-token stop ultrareview update upgrade";

const SKIP_PERMISSIONS: &str = "--dangerously-skip-permissions";

/// Whether the word is in a list that is separated by spaces.
fn among(names: &str, word: &str) -> bool {
    names.split_whitespace().any(|name| name == word)
}

#[derive(Debug, Clone, PartialEq)]
struct Flag {
    /// The flag as it was typed, which may be `--name=value`.
    word: String,
    /// The words after it that belong to it.
    values: Vec<String>,
}

impl Flag {
    fn without_values(word: &str) -> Self {
        Self { word: word.to_owned(), values: Vec::new() }
    }

    fn name(&self) -> &str {
        match self.word.split_once('=') {
            Some((name, _)) => name,
            None => &self.word,
        }
    }

    /// The value after `=` if there is one, and then the words that follow.
    fn all_values(&self) -> impl Iterator<Item = &str> {
        let attached = self.word.split_once('=').map(|(_, value)| value);
        attached.into_iter().chain(self.values.iter().map(String::as_str))
    }

    /// How many of the following words can belong to it.
    fn max_values(&self) -> usize {
        let has_attached_value = self.word.starts_with("--") && self.word.contains('=');
        if has_attached_value || among(SWITCHES, &self.word) {
            0
        } else if among(LISTS, &self.word) {
            usize::MAX
        } else {
            1
        }
    }

    fn holds_for_relaunch(&self) -> bool {
        let is_understood = self.values.is_empty() || among(LASTING, &self.word) || among(LISTS, &self.word);
        is_understood && !among(FIRST_LAUNCH_ONLY, self.name())
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Arguments {
    flags: Vec<Flag>,
    /// The first prompt, or a subcommand.
    operands: Vec<String>,
}

impl Arguments {
    pub fn parse(words: &[String]) -> Self {
        let mut parsed = Self::default();
        let mut words = words.iter().cloned().peekable();
        while let Some(word) = words.next() {
            if word == "--" {
                parsed.operands.extend(words.by_ref());
            } else if word.starts_with('-') {
                let mut flag = Flag::without_values(&word);
                let max_values = flag.max_values();
                while flag.values.len() < max_values
                    && let Some(value) = words.next_if(|next| !next.starts_with('-'))
                {
                    flag.values.push(value);
                }
                parsed.flags.push(flag);
            } else {
                parsed.operands.push(word);
            }
        }
        parsed
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.flags.iter().any(|flag| names.contains(&flag.name()))
    }

    /// The value of the last flag of this name, which is the one that Claude Code heeds.
    pub fn value(&self, name: &str) -> Option<&str> {
        let flag = self.flags.iter().rfind(|flag| flag.name() == name)?;
        flag.all_values().next()
    }

    /// The entries of every `--disallowedTools`.
    pub fn disallowed_tools(&self) -> Vec<String> {
        let mut entries = Vec::new();
        for flag in &self.flags {
            if matches!(flag.name(), "--disallowedTools" | "--disallowed-tools") {
                entries.extend(flag.all_values().flat_map(split_entries));
            }
        }
        entries
    }

    /// The mode that the flags start it in, if they choose one.
    pub fn mode(&self) -> Option<PermissionMode> {
        if self.has(&[SKIP_PERMISSIONS]) {
            return Some(PermissionMode::Bypass);
        }
        match self.value("--permission-mode")? {
            "manual" => Some(PermissionMode::Manual),
            other => other.parse().ok(),
        }
    }

    pub fn drops_hooks(&self) -> bool {
        self.has(&["--bare", "--safe-mode"])
    }

    pub fn prompt(&self) -> Option<&str> {
        self.operands.first().filter(|_| !self.is_subcommand()).map(String::as_str)
    }

    pub fn is_subcommand(&self) -> bool {
        self.operands.first().is_some_and(|operand| among(SUBCOMMANDS, operand))
    }

    /// The flags that carry over to a later launch in the same folder, in the mode that the session was left in.
    pub fn for_relaunch(&self, conversation: Option<&str>, mode: Option<PermissionMode>) -> Vec<String> {
        let mut relaunch = self.clone();
        relaunch.flags.retain(Flag::holds_for_relaunch);
        if let Some(mode) = mode {
            // That flag would override the mode. The one that replaces it only keeps bypass mode within reach.
            if relaunch.has(&[SKIP_PERMISSIONS]) {
                relaunch.remove(SKIP_PERMISSIONS);
                relaunch.flags.push(Flag::without_values("--allow-dangerously-skip-permissions"));
            }
            relaunch.set("--permission-mode", mode.name());
        }
        if let Some(conversation) = conversation {
            relaunch.set("--resume", conversation);
        }

        let mut words = Vec::new();
        for flag in relaunch.flags {
            words.push(flag.word);
            words.extend(flag.values);
        }
        words
    }

    fn remove(&mut self, name: &str) {
        self.flags.retain(|flag| flag.name() != name);
    }

    fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.flags.push(Flag { word: name.into(), values: vec![value.into()] });
    }
}

/// Splits a list such as `Read,Bash(git push) Edit` at the commas and spaces outside its parentheses.
fn split_entries(list: &str) -> Vec<String> {
    let mut entries = Vec::new();
    let mut entry = String::new();
    let mut in_parentheses = false;
    for character in list.chars() {
        match character {
            '(' => in_parentheses = true,
            ')' => in_parentheses = false,
            _ => {}
        }
        if !in_parentheses && matches!(character, ',' | ' ') {
            entries.push(std::mem::take(&mut entry));
        } else {
            entry.push(character);
        }
    }
    entries.push(entry);
    entries.retain(|entry| !entry.is_empty());
    entries
}

/// `words` with flags put first, and without the `--settings` that these replace. All else stays as it was typed.
pub fn with_flags(added: Vec<String>, words: &[String]) -> Vec<String> {
    let mut kept = added;
    let mut words = words.iter().cloned();
    while let Some(word) = words.next() {
        if word == "--" {
            kept.push(word);
            kept.extend(words.by_ref());
        } else if word == "--settings" {
            let _its_value = words.next();
        } else if !word.starts_with("--settings=") {
            kept.push(word);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        shlex::split(line).unwrap()
    }

    #[test]
    fn a_relaunch_keeps_the_flags_and_repeats_no_prompt() {
        let launch = Arguments::parse(&words(
            "--verbose 'delete it all' --model opus --new-switch 'and this' -w side --add-dir a b -c -- more",
        ));
        assert_eq!(
            launch.for_relaunch(Some("id"), Some(PermissionMode::Plan)),
            words("--verbose --model opus --add-dir a b --permission-mode plan --resume id")
        );
    }

    #[test]
    fn a_session_that_left_bypass_mode_does_not_return_to_it() {
        let launch = Arguments::parse(&words("--dangerously-skip-permissions --resume=old"));
        assert_eq!(
            launch.for_relaunch(None, Some(PermissionMode::Manual)),
            words("--allow-dangerously-skip-permissions --permission-mode default")
        );
    }

    #[test]
    fn the_last_settings_flag_counts_and_all_are_replaced() {
        let typed = words("--settings a --model m --settings=b -- --settings");
        assert_eq!(Arguments::parse(&typed).value("--settings"), Some("b"));
        assert_eq!(with_flags(words("--settings ours"), &typed), words("--settings ours --model m -- --settings"));
    }
}
