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
            // As when the dotfiles have moved. Taken for no file, its rules would lapse without a word.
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
    forgivingly(text, file, |text| {
        toml::from_str(text).map_err(|error| Fault {
            offset: error.span().map_or(0, |span| span.start),
            message: error.message().to_owned(),
        })
    })
}

/// `file` only names the text in errors.
pub fn yaml<T: DeserializeOwned>(text: &str, file: &Path) -> Result<T> {
    forgivingly(text, file, |text| {
        serde_saphyr::from_str(text).map_err(|error| {
            let (line, column) = error.location().map_or((1, 1), |at| (at.line() as usize, at.column() as usize));
            let line_start: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
            let indent: usize = text[line_start..].chars().take(column.saturating_sub(1)).map(char::len_utf8).sum();
            let message = error.without_snippet().to_string();
            let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).to_owned();
            Fault { offset: line_start + indent, message }
        })
    })
}

/// The name among `known` that a word is a slip of the fingers for.
/// A word that is merely a little like one, as `block` is like `allow`, may mean anything.
pub fn nearest<'a>(misspelt: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let misspelt = misspelt.to_lowercase();
    let most_slips = (misspelt.chars().count() / 4).clamp(1, 3);
    let slips = |name: &'a str| {
        let lower = name.to_lowercase();
        let is_negated_alike = NEGATIONS.iter().all(|start| misspelt.starts_with(start) == lower.starts_with(start));
        let is_comparable = misspelt.len().abs_diff(lower.len()) <= most_slips;
        let slips = is_comparable.then(|| strsim::osa_distance(&misspelt, &lower))?;
        // One slip in the first letters is still a slip, unless it adds or drops the whole negation.
        let is_same_sense = is_negated_alike || (slips == 1 && !misspelt.starts_with('!'));
        (slips <= most_slips && is_same_sense).then_some((slips, name))
    };
    known.into_iter().filter_map(slips).min_by_key(|(slips, _)| *slips).map(|(_, name)| name)
}

/// What to write in place of a word that is not among `known`.
pub fn hint<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(written, known.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("write one of {}", known.join(", ")),
    }
}

struct Fault {
    offset: usize,
    message: String,
}

impl Fault {
    /// The name that serde did not know, and those that it does.
    fn unknown_name(&self) -> Option<(&str, Vec<&str>)> {
        let names = self.message.strip_prefix("unknown field ").or(self.message.strip_prefix("unknown variant "))?;
        let mut names = names.split('`').skip(1).step_by(2);
        Some((names.next()?, names.collect()))
    }

    /// The word that is only in another letter case, and its right spelling.
    fn miscased(&self) -> Option<(&str, &str)> {
        let (written, known) = self.unknown_name()?;
        Some((written, known.into_iter().find(|name| *name != written && name.eq_ignore_ascii_case(written))?))
    }

    fn explain(&self, line: &str) -> String {
        let message = self.message.trim();
        let in_words = |(name, words): &(&str, &str)| match message.strip_suffix(name)? {
            "invalid " => Some(format!("expected {words}")),
            start => start.ends_with("expected ").then(|| format!("{start}{words}")),
        };
        let key = line.split([':', '=']).next().unwrap_or_default().trim_start_matches([' ', '-']).trim();
        let cause = match self.unknown_name() {
            None if message.starts_with("duplicate ") => format!("`{key}` appears twice; put all of it in one place"),
            None if message.contains("unknown anchor") => "a value that starts with `*` needs quotes".into(),
            None if message.ends_with("expected sequence start") => "expected a list, such as `[a, b]`".into(),
            None if message.ends_with("expected mapping start") => "expected `key: value`".into(),
            Some(("~" | "", known)) => format!("a value is missing; write one of {}", known.join(", ")),
            Some((written, known)) => format!("`{written}` is not known here; {}", hint(written, known)),
            None => TYPES.iter().find_map(in_words).unwrap_or_else(|| message.to_owned()),
        };
        // As pasted from a web page. The line looks right, so the parser's complaint makes no sense alone.
        if line.contains('\u{a0}') { format!("{cause} (the line has a no-break space)") } else { cause }
    }
}

/// Only the schema knows which words are keys, so letter case is mended where the parser objects, and nowhere else.
fn forgivingly<T>(text: &str, file: &Path, parse: impl Fn(&str) -> Result<T, Fault>) -> Result<T> {
    let mut text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut reparsed = 0;
    loop {
        let fault = match parse(&text) {
            Ok(value) => return Ok(value),
            Err(fault) => fault,
        };
        reparsed += text.len();
        let offset = text.floor_char_boundary(fault.offset);
        let mending = fault.miscased().and_then(|(written, right)| Some((find_from(&text, offset, written)?, right)));
        let Some((range, right)) = mending.filter(|_| reparsed <= MAX_REPARSED_BYTES) else {
            let line = text[..offset].matches('\n').count();
            bail!("{}:{}: {}", file.display(), line + 1, fault.explain(text.lines().nth(line).unwrap_or_default()));
        };
        text.replace_range(range, right);
    }
}

fn find_from(text: &str, offset: usize, word: &str) -> Option<Range<usize>> {
    let start = offset + text[offset..].lines().next()?.find(word)?;
    Some(start..start + word.len())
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
