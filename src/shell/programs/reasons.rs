//! Says what a command does: in the words of `rules/reasons.yaml`, or else by its effect alone.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use super::spec::Ordered;
use super::vocabulary::Effect;
use crate::config::parse;
use crate::shell::wildcard;

static REASONS: LazyLock<HashMap<String, Ordered<String, String>>> = LazyLock::new(|| {
    parse::yaml(include_str!("../../../rules/reasons.yaml"), Path::new("rules/reasons.yaml"))
        .expect("the built-in reasons are checked by the tests")
});

/// A longer title gets the general wording, without being matched against the patterns.
const MAX_TITLE_BYTES: usize = 64;

pub const RUNS_CODE: &str = "runs code whose effect the text does not show";

/// The words that follow `title`, a program with its subcommands. `None` for an effect that is no reason to ask.
pub fn describe(title: &str, effect: Effect) -> Option<&'static str> {
    let (section, general) = match effect {
        Effect::Read | Effect::Secret => return None,
        Effect::Private => return Some("shows something that may be private"),
        Effect::Remote => return Some("talks to another host"),
        Effect::Create => ("create", "makes something new"),
        Effect::Update | Effect::Settings => ("update", "changes something"),
        Effect::Exec | Effect::Cube => ("exec", RUNS_CODE),
        Effect::Delete | Effect::Wipe => ("delete", "removes or discards something"),
    };
    if title.len() > MAX_TITLE_BYTES {
        return Some(general);
    }
    for (patterns, wording) in &REASONS[section].0 {
        if patterns.split(", ").any(|pattern| wildcard::matches(pattern, title)) {
            return Some(wording);
        }
    }
    Some(general)
}

#[cfg(test)]
mod tests {
    use crate::shell::Programs;
    use crate::shell::tests::analyse_example;

    #[test]
    fn a_common_command_says_what_it_does_with_the_flags_that_it_has() {
        for (command, reason) in [
            ("git commit -m x", "`git commit` records a commit"),
            ("git commit --amend", "`git commit` replaces the last commit"),
            ("git reset --hard", "`git reset` discards uncommitted changes"),
            ("pip3 install a", "`pip3 install` installs packages, which can run their own scripts"),
            ("docker compose up -d", "`docker compose up` starts containers"),
            ("git gc", "`git gc` removes or discards something"),
        ] {
            assert_eq!(analyse_example(command, &Programs::default()).parts[0].reason, reason);
        }
    }
}
