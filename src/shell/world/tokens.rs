//! Tells whether a file of settings holds a token. Most do not, so such a file is secret only by what is in it.

use std::ops::Range;

use super::{LISTS, Place, Search, World, below, file_name, text_of};
use crate::text::mask::secrets;

const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_SCRIPT_BYTES: usize = 128 << 10;
const SHORTEST_PASSWORD: usize = 6;
const SHORTEST_TOKEN: usize = 16;
/// What people write where a token is to go.
const PLACEHOLDERS: [&str; 8] = ["insecure", "your", "example", "xxxx", "changeme", "placeholder", "<", "..."];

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
        let is_in_address = text[place.end..].starts_with('@');
        // Git's `signingkey` only names a key.
        let key = text[..place.start].trim_end_matches([' ', '\t', '=', '"']);
        let names_a_key = key.ends_with("signingkey") || key.ends_with("signingKey");
        (value.len() >= shortest || is_in_address && shortest < SHORTEST_TOKEN)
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

/// As `.git/config`, `.bundle/config` and `~/.config/git/config` are. The name is in lower case.
fn is_config_of_a_tool(path: &str, name: &str) -> bool {
    let folder = file_name(super::parent(path));
    let is_in_git_folder = folder.ends_with(".git") || path.contains("/.git/") || path.contains("/.config/git/");
    let is_gits = is_in_git_folder && (name.starts_with("config") || name.starts_with("cred"));
    is_gits || name == "config" && folder.starts_with('.')
}

impl World<'_> {
    /// By its name alone.
    pub fn may_hold_tokens(&self, path: &str) -> bool {
        let name = file_name(path).to_lowercase();
        let is_listed = LISTS.token_files.has(&name) || LISTS.general_settings.has(&name);
        is_listed && !LISTS.is_template(&name) || is_config_of_a_tool(path, &name)
    }

    /// A small text file among the hidden ones in home, such as an editor's set-up or a script in `~/.local/bin`.
    pub fn is_users_own_script(&self, place: &Place) -> bool {
        let is_hidden = below(&place.written, &self.home).is_some_and(|rest| rest.starts_with('.'));
        let is_own = is_hidden && !self.is_in_project(&place.real) && !self.is_package_cache(&place.real);
        is_own && self.read(&place.real, MAX_SCRIPT_BYTES).is_some_and(|text| !text.contains('\0'))
    }

    /// Whether any literal value under a secret's name counts in this file, or only one that looks random.
    pub fn counts_any_literal(&self, file: &str) -> bool {
        let project = text_of(self.context.project);
        let own_names = below(file, &project).or_else(|| below(file, &self.home)).unwrap_or(file);
        let is_hidden = own_names.split('/').any(|name| name.starts_with('.'));
        let name = file_name(file).to_lowercase();
        let is_hidden_json_or_toml = is_hidden && (name.ends_with(".json") || name.ends_with(".toml"));
        LISTS.token_files.has(&name) || is_config_of_a_tool(file, &name) || is_hidden_json_or_toml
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
