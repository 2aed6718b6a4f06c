//! Turns file names into text and back without loss, though they need not be UTF-8.
//!
//! Each byte that is not UTF-8 becomes one of the last 128 characters of Unicode, which are for private use.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// Adding a byte of 0x80 or more to this gives its stand-in.
const BASE: u32 = 0x10_FF00;
const FIRST_STAND_IN: u32 = BASE + 0x80;

/// Whether the character stands in for a byte, and so cannot be taken for itself.
pub fn is_reserved(letter: char) -> bool {
    u32::from(letter) >= FIRST_STAND_IN
}

pub fn to_text(name: impl AsRef<OsStr>) -> String {
    bytes_to_text(name.as_ref().as_encoded_bytes())
}

pub fn bytes_to_text(bytes: &[u8]) -> String {
    let stand_in = |byte: &u8| char::from_u32(BASE + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for letter in chunk.valid().chars() {
            if is_reserved(letter) {
                text.extend(letter.to_string().as_bytes().iter().filter_map(stand_in));
            } else {
                text.push(letter);
            }
        }
        text.extend(chunk.invalid().iter().filter_map(stand_in));
    }
    text
}

pub fn to_path(text: &str) -> PathBuf {
    let mut bytes = Vec::with_capacity(text.len());
    for letter in text.chars() {
        if is_reserved(letter) {
            bytes.push((u32::from(letter) - BASE) as u8);
        } else {
            bytes.extend(letter.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_comes_back_as_it_was() {
        for name in [&b"plain/caf\xc3\xa9"[..], b"caf\xe9", b"\xff\xfe", "\u{10ffe9}".as_bytes()] {
            assert_eq!(to_path(&bytes_to_text(name)).as_os_str().as_encoded_bytes(), name);
        }
        assert_eq!(to_text("caf\u{e9}"), "caf\u{e9}");
    }
}
