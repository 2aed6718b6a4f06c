//! Works on paths by their text, without a look at the disk.

use std::path::Path;

use crate::shell::names;

/// Longer paths are refused by the system.
pub const MAX_PATH: usize = 4096;
/// On macOS each of these is a second name for `/`, and no link shows it.
const SECOND_ROOTS: [&str; 2] = ["/System/Volumes/Data", "/Volumes/Macintosh HD"];

/// One absolute path, as written and with its links followed.
#[derive(Debug, Clone, Default)]
pub struct Place {
    pub written: String,
    pub real: String,
}

impl Place {
    /// The real path, and then the written one if it differs.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        let other = (self.written != self.real).then_some(self.written.as_str());
        std::iter::once(self.real.as_str()).chain(other)
    }
}

pub fn text_of(path: &Path) -> String {
    tidy(&names::to_text(path))
}

/// The usual spelling of a path that starts at one of macOS's second roots.
pub fn without_second_root(path: &str) -> &str {
    for root in SECOND_ROOTS {
        let Some((start, rest)) = path.split_at_checked(root.len()) else { continue };
        if !start.eq_ignore_ascii_case(root) {
            continue;
        }
        if rest.is_empty() {
            return "/";
        }
        if rest.starts_with('/') {
            return rest;
        }
    }
    path
}

/// Takes `.`, `..` and doubled slashes out of an absolute path, by its text.
pub fn tidy(path: &str) -> String {
    let mut tidy = String::with_capacity(path.len());
    for name in path.split('/') {
        step(&mut tidy, name);
    }
    if tidy.is_empty() { "/".into() } else { tidy }
}

/// Moves a path on by one name. The root is the empty string here.
pub fn step(path: &mut String, name: &str) {
    match name {
        "" | "." => {}
        ".." => path.truncate(path.rfind('/').unwrap_or(0)),
        _ => path.extend(["/", name]),
    }
}

/// Whether the name leads down into a folder, rather than up or nowhere.
pub fn names_an_entry(name: &str) -> bool {
    !matches!(name, "" | "." | "..")
}

/// `None` for a relative path in an unknown folder.
pub fn absolute(cwd: Option<&str>, path: &str) -> Option<String> {
    if path.starts_with('/') {
        return Some(path.to_owned());
    }
    let folder = cwd?.trim_end_matches('/');
    Some(format!("{folder}/{path}"))
}

/// The rest of a path that is, or lies in, a folder.
pub fn below<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

pub fn parent(path: &str) -> &str {
    match path.rfind('/') {
        None => ".",
        Some(0) => "/",
        Some(slash) => &path[..slash],
    }
}
