//! Secrets that are known by their own shape: issued tokens, passwords in URLs, and private keys.

use std::ops::Range;

use super::{is_word_byte, value};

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
const SHORTEST: usize = 16;
/// Bounds the work on one huge run of characters.
const LONGEST: usize = 4096;

pub fn in_word(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let rest = &text[word.start..];
    let after = |prefixes: &[&str], also: &[u8]| {
        let prefix = prefixes.iter().find(|prefix| rest.starts_with(**prefix))?;
        let body =
            rest.bytes().skip(prefix.len()).take(LONGEST).take_while(|byte| is_word_byte(*byte) || also.contains(byte));
        Some(word.start + prefix.len()..word.start + prefix.len() + body.count())
    };
    let long_word = word.len() >= SHORTEST;
    let issued = long_word.then(|| after(PREFIXES, b"")).flatten();
    let token = issued.or_else(|| after(DOTTED_PREFIXES, b".")).or_else(|| after(WEBHOOKS, b"/"));
    let token = token.or_else(|| (word.len() >= 34 && follows_bot_id(&text[..word.start])).then_some(word));
    token.filter(|token| token.len() >= SHORTEST && looks_random(&text[token.clone()]))
}

/// A Telegram bot's token is its number, a colon and the secret.
fn follows_bot_id(before: &str) -> bool {
    before.strip_suffix(':').is_some_and(|id| id.bytes().rev().take(6).filter(u8::is_ascii_digit).count() == 6)
}

/// Tells a token from a name such as `npm_config_legacy_peer_deps`.
fn looks_random(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase()) || !text.contains(['_', '-', '.'])
}

/// The password of `scheme://user:password@host`, or a user name that is long enough to be a token.
pub fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(index, separator)| {
        let start = index + separator.len();
        let rest = &text[start..text.floor_char_boundary(start + LONGEST)];
        // On the web these end the host's name too, which must not pass for a user's: `https://evil.test#@good.test`.
        let ends = if text[..index].trim_end_matches('s').ends_with("http") { "/\"'#?\\" } else { "/\"'" };
        let authority = &rest[..rest.find(|c: char| c.is_whitespace() || ends.contains(c)).unwrap_or(rest.len())];
        let user = &authority[..authority.rfind('@')?];
        let password = match user.find(':') {
            Some(colon) => colon + 1,
            None if user.len() >= 20 && !user.contains('.') && user.bytes().any(|byte| byte.is_ascii_digit()) => 0,
            None => return None,
        };
        value::within_argument(text, start + password..start + user.len())
    })
}

/// The lines of Base64 that follow the heading of a private key, whether line ends are real or written as `\n`.
pub fn private_keys(text: &str) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut done = 0;
    for (heading, _) in text.match_indices("PRIVATE KEY") {
        if heading < done || !text[text.ceil_char_boundary(heading.saturating_sub(24))..heading].contains("-BEGIN ") {
            continue;
        }
        done = text[heading..].find("-----END").map_or(text.len(), |end| heading + end);
        let body = heading + text[heading..done].find("-----").unwrap_or(0);
        for piece in text[body..done].split(|c: char| !(c.is_ascii_alphanumeric() || "+/=".contains(c))) {
            let offset = piece.as_ptr().addr() - text.as_ptr().addr();
            let start = offset + usize::from(text[..offset].ends_with('\\') && piece.starts_with(['n', 'r']));
            let capitals = piece.bytes().filter(u8::is_ascii_uppercase).count();
            // Commands and paths have few capitals, and Base64 has two in five.
            if piece.len() >= 12 && capitals * 6 >= piece.len() && !piece.trim_end_matches('=').contains('=') {
                lines.push(start..offset + piece.len());
            }
        }
    }
    lines
}
