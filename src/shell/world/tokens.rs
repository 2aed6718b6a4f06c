//! Tells whether a file of settings holds a token. Most do not, so such a file is secret only by what is in it.

use std::ops::Range;

use super::{LISTS, Place, Search, World, below, file_name, parent, places, text_of};
use crate::shell::budget::cost;
use crate::text::mask::secrets;

const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_SCRIPT_BYTES: usize = 128 << 10;
const SHORTEST_PASSWORD: usize = 6;
const SHORTEST_TOKEN: usize = 16;
/// What people write where a token is to go.
const PLACEHOLDERS: [&str; 8] = ["insecure", "your", "example", "xxxx", "changeme", "placeholder", "<", "..."];

/// Which values under a secret's name count as tokens.
#[derive(Clone, Copy)]
enum Counting {
    AnyLiteral,
    OnlyRandom,
}

/// For one of git's settings, written as `key=value`.
pub fn holds_token(setting: &str) -> bool {
    !tokens_in(setting, Counting::AnyLiteral).is_empty()
}

fn tokens_in(text: &str, counting: Counting) -> Vec<Range<usize>> {
    secrets(text).into_iter().filter(|range| is_token(text, range, counting)).collect()
}

fn is_token(text: &str, range: &Range<usize>, counting: Counting) -> bool {
    let value = &text[range.clone()];
    let is_random = value.contains(|letter: char| letter.is_ascii_digit()) && !is_made_of_words(value);
    let is_in_address = text[range.end..].starts_with('@');
    let counts = match counting {
        Counting::AnyLiteral => value.len() >= SHORTEST_PASSWORD || is_in_address,
        Counting::OnlyRandom => value.len() >= SHORTEST_TOKEN && is_random,
    };

    let may_be_base64 = is_random && value.contains(char::is_uppercase);
    let is_path = value.starts_with(['~', '.']) || (value.starts_with('/') && !may_be_base64);
    let is_placeholder = PLACEHOLDERS.iter().any(|mark| value.to_lowercase().contains(mark));
    // Git's `signingkey` only names a key.
    let key = text[..range.start].trim_end_matches([' ', '\t', '=', '"']);
    let names_a_key = key.ends_with("signingkey") || key.ends_with("signingKey");
    counts && !is_path && !is_placeholder && !names_a_key
}

/// Whether it is like `brand-primary-500`.
fn is_made_of_words(value: &str) -> bool {
    let is_word = |piece: &str| piece.bytes().all(|byte| byte.is_ascii_lowercase()) || piece.parse::<u16>().is_ok();
    value.split(['-', '_', '.']).all(is_word)
}

/// Whether it is like `.git/config`, `.bundle/config` or `~/.config/git/config`. The name is in lower case.
fn is_config_of_a_tool(path: &str, name: &str) -> bool {
    let folder = file_name(parent(path));
    let is_in_git_folder = folder.ends_with(".git") || path.contains("/.git/") || path.contains("/.config/git/");
    let is_gits = is_in_git_folder && (name.starts_with("config") || name.starts_with("cred"));
    let is_in_hidden_folder = name == "config" && folder.starts_with('.');
    is_gits || is_in_hidden_folder
}

pub fn may_hold_tokens(path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    let is_listed = LISTS.token_files.has(&name) || LISTS.general_settings.has(&name);
    (is_listed && !LISTS.is_template(&name)) || is_config_of_a_tool(path, &name)
}

pub fn is_users_own_script(world: &World, place: &Place) -> bool {
    let is_hidden = below(&place.written, &world.home).is_some_and(|rest| rest.starts_with('.'));
    let is_own = is_hidden && !world.is_in_project(&place.real) && !places::is_package_cache(world, &place.real);
    is_own && world.read(&place.real, MAX_SCRIPT_BYTES).is_some_and(|text| !text.contains('\0'))
}

pub fn counts_any_literal(world: &World, file: &str) -> bool {
    let project = text_of(world.context.project);
    let own_names = below(file, &project).or_else(|| below(file, &world.home)).unwrap_or(file);
    let is_hidden = own_names.split('/').any(|name| name.starts_with('.'));
    let name = file_name(file).to_lowercase();
    let is_hidden_json_or_toml = is_hidden && (name.ends_with(".json") || name.ends_with(".toml"));
    LISTS.token_files.has(&name) || is_config_of_a_tool(file, &name) || is_hidden_json_or_toml
}

/// Where the tokens are in text from a file.
pub fn tokens_in_file(world: &World, file: &str, text: &str) -> Vec<Range<usize>> {
    world.budget.spend(cost::of_scanning(text));
    let counting = if counts_any_literal(world, file) { Counting::AnyLiteral } else { Counting::OnlyRandom };
    tokens_in_text_of(file, text, counting)
}

/// As [`tokens_in_file`], going by the file's name alone.
pub fn tokens_by_name(file: &str, text: &str) -> Vec<Range<usize>> {
    let name = file_name(file).to_lowercase();
    let is_general = LISTS.general_settings.has(&name) && !file_name(parent(file)).starts_with('.');
    tokens_in_text_of(file, text, if is_general { Counting::OnlyRandom } else { Counting::AnyLiteral })
}

fn tokens_in_text_of(file: &str, text: &str, counting: Counting) -> Vec<Range<usize>> {
    if !file.contains(".json") {
        return tokens_in(text, counting);
    }
    // In JSON, and in a diff of it, a value may stand on the line after its name. Each byte keeps its place.
    let one_line = text.replace("\n+", "  ").replace("\n-", "  ").replace(['\n', '\r', '\t'], " ");
    tokens_in(&one_line, counting)
}

pub fn prints_token(world: &World, file: &str, search: Option<&Search>) -> bool {
    let Some(text) = world.read(file, MAX_FILE_BYTES) else { return true };
    let text = text.replace('\0', "");
    let tokens = tokens_in_file(world, file, &text);
    if tokens.is_empty() {
        return false;
    }
    let Some(search) = search else { return true };
    if search.surrounds {
        return search.may_match(&text, world.budget);
    }
    let mut lines: Vec<&str> = tokens.into_iter().map(|token| line_around(&text, token)).collect();
    lines.dedup_by_key(|line| line.as_ptr());
    search.may_match(&lines.join("\n"), world.budget)
}

fn line_around(text: &str, range: Range<usize>) -> &str {
    let start = text[..range.start].rfind('\n').map_or(0, |line_end| line_end + 1);
    let end = text[range.end..].find('\n').map_or(text.len(), |length| range.end + length);
    &text[start..end]
}
