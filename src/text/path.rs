//! Writes and reads paths in JSON. A name on Unix is any bytes, and serde refuses one that is not UTF-8.

use std::ffi::OsString;
use std::fmt::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// No path holds this, so it can lead in the two hexadecimal digits of a byte that is not UTF-8.
const ESCAPE: char = '\0';

/// For a path that is only shown: what is not UTF-8 becomes U+FFFD.
pub fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

/// With [`deserialize`], for a path that must come back exactly. One that is UTF-8 is written as it is.
pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    let mut text = String::new();
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            _ = write!(text, "{ESCAPE}{byte:02x}");
        }
    }
    serializer.serialize_str(&text)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    let text = String::deserialize(deserializer)?;
    let mut pieces = text.split(ESCAPE);
    let before_first_escape = pieces.next().unwrap_or_default();
    let mut bytes = before_first_escape.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2).unwrap_or_default();
        let byte = u8::from_str_radix(digits, 16).map_err(|_| serde::de::Error::custom("a path cannot hold a NUL"))?;
        bytes.push(byte);
        bytes.extend(rest.as_bytes());
    }
    Ok(OsString::from_vec(bytes).into())
}

/// A path that comes back exactly, for use inside a list or an option.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ExactPath(#[serde(with = "self")] pub PathBuf);

/// For a list of paths that must come back exactly.
pub mod list {
    use super::*;

    pub fn serialize<S: Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(paths.iter().cloned().map(ExactPath))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
        let paths = Vec::<ExactPath>::deserialize(deserializer)?;
        Ok(paths.into_iter().map(|path| path.0).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_path_comes_back_and_a_plain_one_is_written_as_it_is() {
        let odd = ExactPath(OsString::from_vec(b"/caf\xe9/\xff\xfe00/\xc3\xa9".to_vec()).into());
        assert_eq!(serde_json::from_str::<ExactPath>(&serde_json::to_string(&odd).unwrap()).unwrap(), odd);
        assert_eq!(serde_json::to_string(&ExactPath("/café".into())).unwrap(), "\"/café\"");
    }
}
