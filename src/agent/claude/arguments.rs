//! Claude Code's command line, as far as cube must understand it to add its hooks and to resume.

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

fn among(names: &str, word: &str) -> bool {
    names.split_whitespace().any(|name| name == word)
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Arguments {
    /// Each flag, followed by its values.
    flags: Vec<Vec<String>>,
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
            } else if !word.starts_with('-') {
                parsed.operands.push(word);
            } else if word.starts_with("--") && word.contains('=') || among(SWITCHES, &word) {
                parsed.flags.push(vec![word]);
            } else {
                let most = if among(LISTS, &word) { usize::MAX } else { 1 };
                let values = std::iter::from_fn(|| words.next_if(|next| !next.starts_with('-'))).take(most);
                parsed.flags.push(std::iter::once(word).chain(values).collect());
            }
        }
        parsed
    }

    fn name(flag: &[String]) -> &str {
        flag[0].split_once('=').map_or(&flag[0], |(name, _)| name)
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.flags.iter().any(|flag| names.contains(&Self::name(flag)))
    }

    /// The value of the last flag of this name, which is the one that Claude Code heeds.
    pub fn value(&self, name: &str) -> Option<&str> {
        let flag = self.flags.iter().rfind(|flag| Self::name(flag) == name)?;
        flag[0].split_once('=').map(|(_, value)| value).or(flag.get(1).map(String::as_str))
    }

    /// The entries of `--disallowedTools`, which may be parted by commas or spaces outside their parentheses.
    pub fn disallowed_tools(&self) -> Vec<String> {
        let is_it = |flag: &&Vec<String>| matches!(Self::name(flag), "--disallowedTools" | "--disallowed-tools");
        let mut entries = Vec::new();
        for flag in self.flags.iter().filter(is_it) {
            let attached = flag[0].split_once('=').map(|(_, value)| value);
            for list in attached.into_iter().chain(flag[1..].iter().map(String::as_str)) {
                let mut is_inside = false;
                let parts_entries = |letter: char| {
                    is_inside = letter == '(' || is_inside && letter != ')';
                    !is_inside && matches!(letter, ',' | ' ')
                };
                entries.extend(list.split(parts_entries).filter(|entry| !entry.is_empty()).map(str::to_owned));
            }
        }
        entries
    }

    /// The mode that the flags start it in, if they choose one.
    pub fn mode(&self) -> Option<PermissionMode> {
        match self.value("--permission-mode") {
            _ if self.has(&["--dangerously-skip-permissions"]) => Some(PermissionMode::Bypass),
            Some("manual") => Some(PermissionMode::Manual),
            other => other?.parse().ok(),
        }
    }

    pub fn drops_hooks(&self) -> bool {
        self.has(&["--bare", "--safe-mode"])
    }

    pub fn is_subcommand(&self) -> bool {
        self.operands.first().is_some_and(|operand| among(SUBCOMMANDS, operand))
    }

    /// The flags that carry over to a later launch in the same folder, in the mode that the session was left in.
    pub fn for_relaunch(&self, conversation: Option<&str>, mode: Option<PermissionMode>) -> Vec<String> {
        let mut flags = self.clone();
        let is_understood = |flag: &[String]| flag.len() == 1 || among(LASTING, &flag[0]) || among(LISTS, &flag[0]);
        flags.flags.retain(|flag| is_understood(flag) && !among(FIRST_LAUNCH_ONLY, Self::name(flag)));
        if let Some(mode) = mode {
            if flags.has(&["--dangerously-skip-permissions"]) {
                flags.remove(&["--dangerously-skip-permissions"]);
                flags.flags.push(vec!["--allow-dangerously-skip-permissions".into()]);
            }
            flags.set("--permission-mode", mode.name());
        }
        conversation.inspect(|conversation| flags.set("--resume", conversation));
        flags.flags.concat()
    }

    fn remove(&mut self, names: &[&str]) {
        self.flags.retain(|flag| !names.contains(&Self::name(flag)));
    }

    fn set(&mut self, name: &str, value: &str) {
        self.remove(&[name]);
        self.flags.push(vec![name.into(), value.into()]);
    }
}

/// `words` with flags put first, and without the `--settings` that these replace. All else stays as it was typed.
pub fn with_flags(added: Vec<String>, words: &[String]) -> Vec<String> {
    let mut kept = added;
    let mut words = words.iter().cloned();
    while let Some(word) = words.next() {
        match word.as_str() {
            "--" => kept.extend(std::iter::once(word).chain(words.by_ref())),
            "--settings" => drop(words.next()),
            _ if word.starts_with("--settings=") => {}
            _ => kept.push(word),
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
