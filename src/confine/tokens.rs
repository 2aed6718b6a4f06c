//! Takes the tokens out of files of settings, so that a confined call can have the rest.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parking_lot::Mutex;
use regex::Regex;

use super::stamp::Stamp;
use crate::shell::sensitive;
use crate::text::mask;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MOST_FILES_REMEMBERED: usize = 20_000;

/// Remembers which files hold a token.
#[derive(Default)]
pub struct TokenFiles(Mutex<HashMap<PathBuf, (Option<Stamp>, bool)>>);

impl TokenFiles {
    pub fn holds_token(&self, file: &Path) -> bool {
        let Some(stamp) = Stamp::at(file) else { return false };
        if let Some((earlier, holds)) = self.0.lock().get(file)
            && Stamp::still_holds(*earlier, Some(stamp))
        {
            return *holds;
        }
        let holds = read_small(file).is_some_and(|text| !sensitive::tokens(file, &text).is_empty());
        let mut known = self.0.lock();
        if known.len() >= MOST_FILES_REMEMBERED {
            known.clear();
        }
        known.insert(file.to_owned(), (Some(stamp), holds));
        holds
    }
}

/// `None` unless it is an ordinary file of a moderate size. A pipe in its place must not stall the server.
pub fn read_small(file: &Path) -> Option<String> {
    fs::metadata(file).ok().filter(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES)?;
    Some(String::from_utf8_lossy(&fs::read(file).ok()?).into_owned())
}

/// Every line and column stays where it was, so a search of the file finds what it would have found.
pub fn blanked(file: &Path, text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for token in sensitive::tokens(file, text) {
        for byte in bytes[token].iter_mut().filter(|byte| !byte.is_ascii_whitespace()) {
            *byte = b'x';
        }
    }
    bytes
}

/// A program would send a blanked token and be refused, so here the token's whole line goes.
pub fn without_tokens(file: &Path, text: &str) -> String {
    let text = without_logins(text);
    let tokens = sensitive::tokens(file, &text);
    let mut kept = String::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        let has_token = tokens.iter().any(|token| token.start < end && start < token.end);
        if !has_token && !NAMES_A_CREDENTIAL.is_match(line) {
            kept.push_str(line);
        }
        start = end;
    }
    kept
}

/// A line that takes its token from a variable would be an error once that variable is dropped.
static NAMES_A_CREDENTIAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(_auth|authtoken|_password)\w*\s*[=:]").expect("the pattern is valid"));

/// Takes `user:password@` out of each web address.
pub fn without_logins(text: &str) -> String {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(https?://)[^/\s]+@").expect("the pattern is valid"));
    LOGIN.replace_all(text, "$1").into_owned()
}

pub fn looks_like_a_token(value: &str) -> bool {
    !mask::secrets(value).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registry_setting_stays_and_its_credentials_go() {
        let text =
            "registry=https://me:hunter2pw@registry.test/npm/\r\n//registry.test/:_authToken=${NPM_TOKEN}\nfund=false";
        assert_eq!(without_tokens(Path::new("/h/.npmrc"), text), "registry=https://registry.test/npm/\r\nfund=false");
    }

    #[test]
    fn a_blanked_file_keeps_its_shape() {
        let text = "[remote \"origin\"]\n\turl = https://me:hunter2pw@git.test/app\n";
        let blanked = String::from_utf8(blanked(Path::new("/p/.git/config"), text)).unwrap();
        assert_eq!(blanked, text.replace("hunter2pw", "xxxxxxxxx"));
    }
}
