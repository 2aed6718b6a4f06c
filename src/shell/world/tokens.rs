//! Tells whether a file of settings holds a token. Most do not, so such a file is secret only by what is in it.

use super::{LISTS, Search, World, below, file_name, text_of};
use crate::audit::{MASK, mask};

const MAX_FILE_BYTES: usize = 1 << 20;
const SHORTEST_PASSWORD: usize = 6;
const SHORTEST_TOKEN: usize = 16;
/// What people write where a token is to go.
const PLACEHOLDERS: [&str; 7] = ["your", "example", "xxxx", "changeme", "placeholder", "<", "..."];

/// Which values count, of those that have a secret's name or shape.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Counting {
    /// In a hidden file, `password` is followed by a password.
    AnyLiteral,
    /// In a file such as `locales/settings.json`, it may be followed by a label.
    OnlyRandom,
}

/// For one of git's settings, written as `key=value`.
pub fn holds_token(setting: &str) -> bool {
    line_holds_token(setting, Counting::AnyLiteral)
}

fn line_holds_token(line: &str, counting: Counting) -> bool {
    // Git's `signingkey` only names a key.
    if line.to_lowercase().contains("signingkey") {
        return false;
    }
    let masked = mask(line);
    let Some((before, after)) = masked.split_once(MASK) else { return false };
    // Where a line has several, the stretch from the first to the last is taken for the value.
    let after = after.rsplit(MASK).next().unwrap_or_default();
    let value = line.get(before.len()..line.len().saturating_sub(after.len())).unwrap_or(line);
    is_token(value, counting)
}

fn is_token(value: &str, counting: Counting) -> bool {
    let lower = value.to_lowercase();
    let is_path = value.starts_with(['/', '~', '.']);
    let is_placeholder = PLACEHOLDERS.iter().any(|mark| lower.contains(mark)) && !value.contains(' ');
    let is_random = value.len() >= SHORTEST_TOKEN && value.contains(|letter: char| letter.is_ascii_digit());
    let is_long_enough = match counting {
        Counting::AnyLiteral => value.len() >= SHORTEST_PASSWORD,
        Counting::OnlyRandom => is_random,
    };
    is_long_enough && !is_path && !is_placeholder
}

impl World<'_> {
    /// By its name alone.
    pub fn may_hold_tokens(&self, path: &str) -> bool {
        let name = file_name(path).to_lowercase();
        let is_gits = matches!(name.as_str(), "config" | "config.worktree") && path.contains("git/");
        is_gits || LISTS.token_files.has(&name) && !LISTS.is_template(&name)
    }

    /// Whether printing a file, or the lines of it that a search finds, would print a token.
    pub fn prints_token(&self, file: &str, search: Option<&Search>) -> bool {
        let Some(text) = self.read(file, MAX_FILE_BYTES) else { return true };
        let project = text_of(self.context.project);
        let own_names = below(file, &project).or_else(|| below(file, &self.home)).unwrap_or(file);
        let is_hidden = own_names.split('/').any(|name| name.starts_with('.')) || own_names.contains("git/");
        let counting = if is_hidden { Counting::AnyLiteral } else { Counting::OnlyRandom };

        let text = text.replace('\0', "");
        self.budget.spend(text.len());
        let lines: Vec<&str> = text.lines().filter(|line| line_holds_token(line, counting)).collect();
        match search {
            _ if lines.is_empty() => false,
            Some(search) if search.surrounds => search.may_match(&text, self),
            Some(search) => search.may_match(&lines.join("\n"), self),
            None => true,
        }
    }
}
