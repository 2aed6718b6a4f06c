//! Reads JSON as JavaScript writes it, in which a string may hold half of a surrogate pair.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

const ESCAPE_BYTES: usize = 6;

/// A lone half becomes U+FFFD, as it does when Claude Code hands the string to a program or a file.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(&without_lone_surrogates(json))
}

fn without_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        match code_unit(json, at) {
            Some(0xd800..=0xdbff) if matches!(code_unit(json, at + ESCAPE_BYTES), Some(0xdc00..=0xdfff)) => {
                at += 2 * ESCAPE_BYTES;
            }
            Some(0xd800..=0xdfff) => {
                mended.to_mut()[at..at + ESCAPE_BYTES].copy_from_slice(br"\ufffd");
                at += ESCAPE_BYTES;
            }
            // The escaped character may be a backslash, which starts nothing.
            _ => at += 2,
        }
    }
    mended
}

/// The value of the `\uXXXX` that starts here, if one does.
fn code_unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE_BYTES)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_halves_are_replaced() {
        let read = |json: &str| parse::<String>(json.as_bytes()).unwrap();
        assert_eq!(read(r#""a\ud83d""#), "a\u{fffd}");
        assert_eq!(read(r#""\uDE00\ud83d\ud83d\ude00\ud83d\n""#), "\u{fffd}\u{fffd}😀\u{fffd}\n");
        assert_eq!(read(r#""\\ud83d \\\ud83d""#), "\\ud83d \\\u{fffd}");
        assert!(parse::<String>(br#""\ud83"#).is_err() && parse::<String>(b"\"\\").is_err());
    }
}
