//! Secrets that are known by their own shape: issued tokens, passwords in URLs, and private keys.

use std::ops::Range;

use super::{is_word_byte, text_before, text_from, value};

/// How issuers start their tokens. The start is left showing, as it says what kind of token was there.
const PREFIXES: &[&str] = &[
    "sk-ant-",
    "sk-proj-",
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "rk_test_",
    "whsec_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "glrt-",
    "gldt-",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "xoxr-",
    "xoxs-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "GOCSPX-",
    "npm_",
    "pypi-",
    "hf_",
    "dop_v1_",
    "dckr_pat_",
    "shpat_",
    "lin_api_",
    "ntn_",
    "gsk_",
    "xai-",
    "sbp_",
    "glsa_",
    "sntrys_",
    "tskey-",
    "AGE-SECRET-KEY-",
];
/// As [`PREFIXES`], for tokens with dots in them.
const DOTTED_PREFIXES: &[&str] = &["eyJ", "ya29.", "SG.", "hvs."];
/// Addresses whose path is the secret.
const WEBHOOKS: &[&str] = &["hooks.slack.com/services/", "discord.com/api/webhooks/"];
const SHORTEST_TOKEN: usize = 16;
/// Bounds the work on one huge run of characters.
const LONGEST_TOKEN: usize = 4096;
/// The least that each half of a Telegram bot's token has.
const SHORTEST_BOT_ID: usize = 6;
const SHORTEST_BOT_SECRET: usize = 34;
/// A user name in a URL that is as long as this may be a token.
const SHORTEST_TOKEN_AS_USER: usize = 20;
/// How far before the words `PRIVATE KEY` the `-BEGIN ` of a heading is looked for.
const KEY_HEADING_REACH: usize = 24;
const SHORTEST_KEY_LINE: usize = 12;

/// The token that starts with a word. It may reach beyond the word.
pub fn in_word(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let token = token_by_form(text, word)?;
    let is_secret = token.len() >= SHORTEST_TOKEN && looks_random(&text[token.clone()]);
    is_secret.then_some(token)
}

fn token_by_form(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    if word.len() >= SHORTEST_TOKEN
        && let Some(token) = after_prefix(text, word.start, PREFIXES, b"")
    {
        return Some(token);
    }
    if let Some(token) = after_prefix(text, word.start, DOTTED_PREFIXES, b".") {
        return Some(token);
    }
    if let Some(path) = after_prefix(text, word.start, WEBHOOKS, b"/") {
        return Some(path);
    }
    let is_bot_secret = word.len() >= SHORTEST_BOT_SECRET && follows_bot_id(&text[..word.start]);
    is_bot_secret.then_some(word)
}

/// What follows one of the prefixes at `start`, as far as it has the characters of a word and `extra_bytes`.
fn after_prefix(text: &str, start: usize, prefixes: &[&str], extra_bytes: &[u8]) -> Option<Range<usize>> {
    let rest = &text[start..];
    let prefix = prefixes.iter().find(|prefix| rest.starts_with(**prefix))?;
    let body_start = start + prefix.len();
    let is_in_token = |byte: &u8| is_word_byte(*byte) || extra_bytes.contains(byte);
    let length = text[body_start..].bytes().take(LONGEST_TOKEN).take_while(is_in_token).count();
    Some(body_start..body_start + length)
}

/// A Telegram bot's token is its number, a colon and the secret.
fn follows_bot_id(before: &str) -> bool {
    let Some(id) = before.strip_suffix(':') else { return false };
    let digits = id.bytes().rev().take(SHORTEST_BOT_ID).filter(u8::is_ascii_digit).count();
    digits == SHORTEST_BOT_ID
}

/// Tells a token from a name such as `npm_config_legacy_peer_deps`.
fn looks_random(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase()) || !text.contains(['_', '-', '.'])
}

/// The password of `scheme://user:password@host`, or a user name that is long enough to be a token.
pub fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(scheme_end, _)| url_password(text, scheme_end))
}

fn url_password(text: &str, scheme_end: usize) -> Option<Range<usize>> {
    let start = scheme_end + "://".len();
    let rest = text_from(text, start, LONGEST_TOKEN);
    // On the web more signs end the host's name, which must not pass for a user's: `https://evil.test#@good.test`.
    let is_web = text[..scheme_end].trim_end_matches('s').ends_with("http");
    let ends = if is_web { "/\"'#?\\" } else { "/\"'" };
    let authority_end = rest.find(|character: char| character.is_whitespace() || ends.contains(character));
    let authority = &rest[..authority_end.unwrap_or(rest.len())];
    let (login, _host) = authority.rsplit_once('@')?;
    let secret_start = match login.find(':') {
        Some(colon) => colon + 1,
        None if may_be_a_token(login) => 0,
        None => return None,
    };
    value::within_argument(text, start + secret_start..start + login.len())
}

fn may_be_a_token(user: &str) -> bool {
    user.len() >= SHORTEST_TOKEN_AS_USER && !user.contains('.') && user.bytes().any(|byte| byte.is_ascii_digit())
}

/// The lines of Base64 that follow the heading of a private key, whether line ends are real or written as `\n`.
pub fn private_keys(text: &str) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut key_end = 0;
    for (heading, _) in text.match_indices("PRIVATE KEY") {
        let is_in_last_key = heading < key_end;
        if is_in_last_key || !text_before(text, heading, KEY_HEADING_REACH).contains("-BEGIN ") {
            continue;
        }
        key_end = text[heading..].find("-----END").map_or(text.len(), |end| heading + end);
        let body_start = heading + text[heading..key_end].find("-----").unwrap_or(0);
        for piece in text[body_start..key_end].split(|character| !is_base64(character)) {
            if !is_key_line(piece) {
                continue;
            }
            let offset = piece.as_ptr().addr() - text.as_ptr().addr();
            let starts_with_escape = text[..offset].ends_with('\\') && piece.starts_with(['n', 'r']);
            let start = if starts_with_escape { offset + 1 } else { offset };
            lines.push(start..offset + piece.len());
        }
    }
    lines
}

fn is_base64(character: char) -> bool {
    character.is_ascii_alphanumeric() || "+/=".contains(character)
}

fn is_key_line(piece: &str) -> bool {
    // Commands and paths have few capitals, and Base64 has two in five. One in six is the least that counts.
    let capitals = piece.bytes().filter(u8::is_ascii_uppercase).count();
    let has_many_capitals = capitals * 6 >= piece.len();
    let is_assignment = piece.trim_end_matches('=').contains('=');
    piece.len() >= SHORTEST_KEY_LINE && has_many_capitals && !is_assignment
}
