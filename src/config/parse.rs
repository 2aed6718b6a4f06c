//! Reads the TOML and YAML that people write: keys in any letter case, and errors with a line and a suggestion.

use std::ops::Range;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;

const MAX_FILE_BYTES: u64 = 1 << 20;
/// Each word in another letter case costs one more parse. Past this much text in all, it is an error instead.
const MAX_REPARSED_BYTES: usize = 8 << 20;
/// How a word starts that means the opposite of the rest of it.
const NEGATIONS: [&str; 6] = ["un", "dis", "no", "de", "anti", "!"];
/// A word may have one typo for each so many of its letters, from one up to [`MAX_TYPOS`].
const LETTERS_A_TYPO: usize = 4;
const MAX_TYPOS: usize = 3;
const BYTE_ORDER_MARK: char = '\u{feff}';
const NO_BREAK_SPACE: char = '\u{a0}';
/// How serde ends a complaint, and what that means.
const TYPES: [(&str, &str); 5] = [
    ("f64", "a number"),
    ("u16", "a whole number from 0 to 65535"),
    ("u32", "a whole number, 0 or more"),
    ("u64", "a whole number, 0 or more"),
    ("usize", "a whole number, 0 or more"),
];

/// The text of a settings file, or `None` if there is no such file.
pub fn read(file: &Path) -> Result<Option<String>> {
    let cannot_read = || format!("cannot read {}", file.display());
    let found = match fs::metadata(file) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            // A link breaks when the dotfiles move. If it were taken for no file, its rules would lapse silently.
            ensure!(!file.is_symlink(), "{} is a link to a file that does not exist", file.display());
            return Ok(None);
        }
        other => other.with_context(cannot_read)?,
    };
    ensure!(found.is_file(), "{} is not a plain file", file.display());
    ensure!(found.len() <= MAX_FILE_BYTES, "{} is larger than the limit of 1 MB", file.display());
    fs::read_to_string(file).map(Some).with_context(cannot_read)
}

/// `file` only names the text in errors.
pub fn toml<T: DeserializeOwned>(text: &str, file: &Path) -> Result<T> {
    parse_in_any_case(text, file, |text| toml::from_str(text).map_err(|error| Fault::from_toml(&error)))
}

/// `file` only names the text in errors.
pub fn yaml<T: DeserializeOwned>(text: &str, file: &Path) -> Result<T> {
    parse_in_any_case(text, file, |text| serde_saphyr::from_str(text).map_err(|error| Fault::from_yaml(&error, text)))
}

/// The name among `known` that a word is a typo for.
/// A word that is merely a little like one, as `block` is like `allow`, may mean anything.
pub fn nearest<'a>(misspelt: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let misspelt = misspelt.to_lowercase();
    let mut candidates = Vec::new();
    for name in known {
        if let Some(typos) = typos_between(&misspelt, &name.to_lowercase()) {
            candidates.push((typos, name));
        }
    }
    let (_, name) = candidates.into_iter().min_by_key(|(typos, _)| *typos)?;
    Some(name)
}

/// `None` if there are too many, or if one word may be the opposite of the other. Both are in lower case.
fn typos_between(misspelt: &str, name: &str) -> Option<usize> {
    let most_typos = (misspelt.chars().count() / LETTERS_A_TYPO).clamp(1, MAX_TYPOS);
    if misspelt.len().abs_diff(name.len()) > most_typos {
        return None;
    }
    let typos = strsim::osa_distance(misspelt, name);
    if typos > most_typos {
        return None;
    }

    let is_negated_alike = NEGATIONS.iter().all(|start| misspelt.starts_with(start) == name.starts_with(start));
    // One typo in the first letters is still a typo, unless it adds or drops the whole negation.
    let is_single_typo = typos == 1 && !misspelt.starts_with('!');
    if is_negated_alike || is_single_typo { Some(typos) } else { None }
}

/// What to write in place of a word that is not among `known`.
pub fn hint<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(written, known.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("write one of {}", known.join(", ")),
    }
}

/// A parser's complaint, with its place in the text.
struct Fault {
    offset: usize,
    message: String,
}

impl Fault {
    fn from_toml(error: &toml::de::Error) -> Self {
        let offset = error.span().map_or(0, |span| span.start);
        Self { offset, message: error.message().to_owned() }
    }

    fn from_yaml(error: &serde_saphyr::Error, text: &str) -> Self {
        let offset = match error.location() {
            Some(location) => offset_of(text, location.line() as usize, location.column() as usize),
            None => 0,
        };
        let message = error.without_snippet().to_string();
        let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
        Self { offset, message: cause.to_owned() }
    }

    /// The name that serde did not know, and those that it does.
    fn unknown_name(&self) -> Option<(&str, Vec<&str>)> {
        let rest = self.message.strip_prefix("unknown field ").or(self.message.strip_prefix("unknown variant "))?;
        let mut in_backticks = rest.split('`').skip(1).step_by(2);
        let written = in_backticks.next()?;
        Some((written, in_backticks.collect()))
    }

    /// Where the text has a word that is only in another letter case, and its right spelling.
    fn case_correction(&self, text: &str, offset: usize) -> Option<(Range<usize>, &str)> {
        let (written, known) = self.unknown_name()?;
        let right = known.into_iter().find(|name| *name != written && name.eq_ignore_ascii_case(written))?;
        let rest_of_line = text[offset..].lines().next()?;
        let start = offset + rest_of_line.find(written)?;
        Some((start..start + written.len(), right))
    }

    /// The complaint in plain words. `line` is the text of the line that it is about.
    fn explain(&self, line: &str) -> String {
        let cause = match self.unknown_name() {
            Some(("~" | "", known)) => format!("a value is missing; write one of {}", known.join(", ")),
            Some((written, known)) => format!("`{written}` is not known here; {}", hint(written, known)),
            None => reword(self.message.trim(), line),
        };
        // Text pasted from a web page can have these. The line looks right, so the complaint makes no sense alone.
        if line.contains(NO_BREAK_SPACE) { format!("{cause} (the line has a no-break space)") } else { cause }
    }
}

/// The byte at a line and a column, which both count from 1.
fn offset_of(text: &str, line: usize, column: usize) -> usize {
    let lines_before = text.split_inclusive('\n').take(line.saturating_sub(1));
    let line_start: usize = lines_before.map(str::len).sum();
    let characters_before = text[line_start..].chars().take(column.saturating_sub(1));
    let within_line: usize = characters_before.map(char::len_utf8).sum();
    line_start + within_line
}

/// Puts the commonest messages of the parsers into words that need no knowledge of them.
fn reword(message: &str, line: &str) -> String {
    if message.starts_with("duplicate ") {
        let before_value = line.split([':', '=']).next().unwrap_or_default();
        let key = before_value.trim_start_matches([' ', '-']).trim();
        return format!("`{key}` appears twice; put all of it in one place");
    }
    if message.contains("unknown anchor") {
        return "a value that starts with `*` needs quotes".into();
    }
    if message.ends_with("expected sequence start") {
        return "expected a list, such as `[a, b]`".into();
    }
    if message.ends_with("expected mapping start") {
        return "expected `key: value`".into();
    }
    for (type_name, words) in TYPES {
        match message.strip_suffix(type_name) {
            Some("invalid ") => return format!("expected {words}"),
            Some(start) if start.ends_with("expected ") => return format!("{start}{words}"),
            _ => {}
        }
    }
    message.to_owned()
}

/// Only the schema knows which words are keys, so letter case is mended where the parser objects, and nowhere else.
fn parse_in_any_case<T>(text: &str, file: &Path, parse: impl Fn(&str) -> Result<T, Fault>) -> Result<T> {
    let mut text = text.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n");
    let mut reparsed_bytes = 0;
    loop {
        let fault = match parse(&text) {
            Ok(value) => return Ok(value),
            Err(fault) => fault,
        };
        reparsed_bytes += text.len();
        let offset = text.floor_char_boundary(fault.offset);
        if let Some((range, right)) = fault.case_correction(&text, offset)
            && reparsed_bytes <= MAX_REPARSED_BYTES
        {
            text.replace_range(range, right);
            continue;
        }

        let line_index = text[..offset].matches('\n').count();
        let line = text.lines().nth(line_index).unwrap_or_default();
        bail!("{}:{}: {}", file.display(), line_index + 1, fault.explain(line));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::call::Class;
    use crate::config::Config;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Entry {
        name: String,
        class: Class,
    }

    #[test]
    fn files_as_people_save_them_read_like_clean_ones() {
        let file = Path::new("file");
        let config: Config = toml("\u{feff}\r\n[Permissions]\r\n\r\nTTL_Seconds = 7\r\n", file).unwrap();
        assert_eq!(config.permissions.ttl_seconds, 7);
        assert_eq!(toml::<Config>("keys.prefix = 'C-a'", file).unwrap().keys.prefix, ["C-a"]);
        let entries: Vec<Entry> = yaml("\u{feff}- Name: Name\r\n\r\n  CLASS: read\r\n", file).unwrap();
        assert_eq!(entries, [Entry { name: "Name".into(), class: Class::Read }]);
    }

    #[test]
    fn an_error_names_its_cause_in_plain_words() {
        let file = Path::new("f");
        for (text, expected) in [
            ("permissions.ttl_seconds = -1", "expected a whole number, 0 or more"),
            ("cost.session_budget_usd = '5'", "expected a number"),
            ("\nui.mouse =\u{a0}true", "(the line has a no-break space)"),
            ("ui.qqq = 1", "`qqq` is not known here; write one of theme, history_lines, mouse"),
            ("[ui]\n[ui]", "f:2: `[ui]` appears twice; put all of it in one place"),
            ("keys.prefix = 1", "expected a text or a list of texts"),
            // A key that reads as its own mending.
            ("ui.'mouse` `mouse' = 1", "did you mean `mouse`?"),
            ("claude.permission_mode = 'acceptEdit'", "is not a permission mode; did you mean `acceptEdits`?"),
            ("claude.permission_mode = 'yolo'", "bypassPermissions, manual, keep"),
        ] {
            let error = toml::<Config>(text, file).unwrap_err().to_string();
            assert!(error.ends_with(expected), "{error}");
        }
        let error = yaml::<Vec<Entry>>("- name: a\n  class:\n", file).unwrap_err().to_string();
        assert!(error.starts_with("f:2: a value is missing; write one of READ, "), "{error}");
    }

    #[test]
    fn a_suggestion_never_has_another_meaning() {
        for word in ["block", "disallow", "noallow", "forbid", "reject", "warn", "always"] {
            let error = yaml::<crate::call::Action>(word, Path::new("f")).unwrap_err().to_string();
            assert!(error.contains("write one of allow, "), "{error}");
        }
        assert_eq!(nearest("unapprove", ["approve", "deny"]), None);
        assert_eq!(nearest("disabled", ["enabled"]), None);
        assert_eq!(nearest("dney", ["allow", "deny"]), Some("deny"));
    }

    #[test]
    fn a_permission_mode_is_spelt_as_claude_code_wants_it() {
        for (written, meant) in [("ACCEPTEDITS", "acceptEdits"), ("Manual", "manual"), ("Keep", "keep")] {
            let config: Config = toml(&format!("claude.permission_mode = '{written}'"), Path::new("f")).unwrap();
            assert_eq!(config.claude.permission_mode.as_deref(), Some(meant));
        }
    }

    #[test]
    fn letter_case_is_mended_only_within_a_bound() {
        let text = "- {Name: a, class: READ}\n".repeat(30_000);
        let error = yaml::<Vec<Entry>>(&text, Path::new("f")).unwrap_err().to_string();
        assert!(error.ends_with("`Name` is not known here; did you mean `name`?"), "{error}");
    }

    #[test]
    fn a_misspelt_key_is_named_with_its_line_and_the_nearest_one() {
        let error = toml::<Config>("[permissions]\n\nttl_secnds = 7\n", Path::new("config.toml")).unwrap_err();
        assert_eq!(error.to_string(), "config.toml:3: `ttl_secnds` is not known here; did you mean `ttl_seconds`?");
        let error = yaml::<Vec<Entry>>("- name: a\n  clas: READ\n", Path::new("rules.yaml")).unwrap_err();
        assert_eq!(error.to_string(), "rules.yaml:2: `clas` is not known here; did you mean `class`?");
    }
}
