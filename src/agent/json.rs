//! Reads JSON as JavaScript writes it, in which a string may hold half of a surrogate pair.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;

/// The length of `\uXXXX`.
const ESCAPE_BYTES: usize = 6;
const FIRST_HALVES: RangeInclusive<u16> = 0xd800..=0xdbff;
const SECOND_HALVES: RangeInclusive<u16> = 0xdc00..=0xdfff;

/// A lone half becomes U+FFFD, as it does when an agent hands the string to a program or a file.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(&without_lone_surrogates(json))
}

fn without_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        let unit = code_unit(json, at);
        let is_first_half = unit.is_some_and(|unit| FIRST_HALVES.contains(&unit));
        let is_second_half = unit.is_some_and(|unit| SECOND_HALVES.contains(&unit));
        let starts_pair =
            is_first_half && code_unit(json, at + ESCAPE_BYTES).is_some_and(|next| SECOND_HALVES.contains(&next));
        if starts_pair {
            at += 2 * ESCAPE_BYTES;
        } else if is_first_half || is_second_half {
            mended.to_mut()[at..at + ESCAPE_BYTES].copy_from_slice(br"\ufffd");
            at += ESCAPE_BYTES;
        } else {
            // The escaped character is skipped too, as it may be a backslash, which then starts nothing.
            at += 2;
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
