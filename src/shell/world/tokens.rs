//! Tells whether a file of settings holds a token. Most do not, so such a file is secret only by what is in it.

use std::ops::Range;

use super::{LISTS, Search, World, below, file_name, text_of};
use crate::audit::secrets;

const MAX_FILE_BYTES: usize = 1 << 20;
const SHORTEST_PASSWORD: usize = 6;
const SHORTEST_TOKEN: usize = 16;
/// What people write where a token is to go.
const PLACEHOLDERS: [&str; 7] = ["your", "example", "xxxx", "changeme", "placeholder", "<", "..."];
/// A file with one of these names may hold anything, such as the label of a form's `password` field.
const GENERAL_NAMES: [&str; 4] = ["settings.json", "config.", "token", "-auth.json"];

/// For one of git's settings, written as `key=value`.
pub fn holds_token(setting: &str) -> bool {
    !tokens_in(setting, SHORTEST_PASSWORD).is_empty()
}

fn tokens_in(text: &str, shortest: usize) -> Vec<Range<usize>> {
    let is_token = |place: &Range<usize>| {
        let value = &text[place.clone()];
        let is_random = value.contains(|letter: char| letter.is_ascii_digit()) && !is_made_of_words(value);
        let is_path = value.starts_with(['~', '.'])
            || value.starts_with('/') && !(is_random && value.contains(char::is_uppercase));
        let is_placeholder = PLACEHOLDERS.iter().any(|mark| value.to_lowercase().contains(mark));
        // Git's `signingkey` only names a key.
        let key = text[..place.start].trim_end_matches([' ', '\t', '=', '"']);
        let names_a_key = key.ends_with("signingkey") || key.ends_with("signingKey");
        value.len() >= shortest
            && (is_random || shortest < SHORTEST_TOKEN)
            && !is_path
            && !is_placeholder
            && !names_a_key
    };
    secrets(text).into_iter().filter(is_token).collect()
}

/// As `brand-primary-500` is.
fn is_made_of_words(value: &str) -> bool {
    let is_word = |piece: &str| piece.bytes().all(|byte| byte.is_ascii_lowercase()) || piece.parse::<u16>().is_ok();
    value.split(['-', '_', '.']).all(is_word)
}

impl World<'_> {
    /// By its name alone.
    pub fn may_hold_tokens(&self, path: &str) -> bool {
        let name = file_name(path).to_lowercase();
        let is_gits = matches!(name.as_str(), "config" | "config.worktree") && path.contains("git/");
        is_gits || LISTS.token_files.has(&name) && !LISTS.is_template(&name)
    }

    /// Whether any literal value under a secret's name counts in this file, or only one that looks random.
    pub fn counts_any_literal(&self, file: &str) -> bool {
        let project = text_of(self.context.project);
        let own_names = below(file, &project).or_else(|| below(file, &self.home)).unwrap_or(file);
        let is_hidden = own_names.split('/').any(|name| name.starts_with('.'));
        let name = file_name(file).to_lowercase();
        let is_general = GENERAL_NAMES.iter().any(|general| name.contains(general)) && !name.starts_with("appsettings");
        // The YAML of a CI service gives its throwaway database a password.
        is_hidden && !name.starts_with("config.y") || !is_general
    }

    fn tokens_of(&self, file: &str, text: &str) -> Vec<Range<usize>> {
        self.budget.spend(text.len() / 4);
        // In JSON, and in a diff of it, a value may stand on the line after its name. Each byte keeps its place.
        let joined = file
            .contains(".json")
            .then(|| text.replace("\n+", "  ").replace("\n-", "  ").replace(['\n', '\r', '\t'], " "));
        let text = joined.as_deref().unwrap_or(text);
        tokens_in(text, if self.counts_any_literal(file) { SHORTEST_PASSWORD } else { SHORTEST_TOKEN })
    }

    /// For text that is, or once was, in the file.
    pub fn holds_token(&self, file: &str, text: &str) -> bool {
        !self.tokens_of(file, text).is_empty()
    }

    /// Whether printing a file, or the lines of it that a search finds, would print a token.
    pub fn prints_token(&self, file: &str, search: Option<&Search>) -> bool {
        let Some(text) = self.read(file, MAX_FILE_BYTES) else { return true };
        let text = text.replace('\0', "");
        let line_of = |token: Range<usize>| {
            let start = text[..token.start].rfind('\n').map_or(0, |end| end + 1);
            let end = text[token.end..].find('\n').map_or(text.len(), |length| token.end + length);
            &text[start..end]
        };
        let mut lines: Vec<&str> = self.tokens_of(file, &text).into_iter().map(line_of).collect();
        lines.dedup_by_key(|line| line.as_ptr());
        match search {
            _ if lines.is_empty() => false,
            Some(search) if search.surrounds => search.may_match(&text, self),
            Some(search) => search.may_match(&lines.join("\n"), self),
            None => true,
        }
    }
}
