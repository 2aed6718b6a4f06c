//! Describes what is known of a word, a variable or a stream: its text, the holes in that text, and where it came from.

use std::rc::Rc;

use super::wildcard;
use super::world::file_name;

/// Stands for text that is not known. No real word can hold it.
pub const HOLE: char = '\0';
/// Further addresses are summed up in one more entry.
const MAX_DOWNLOADS: usize = 4;
/// The braces of a glob this long are not expanded.
const LONG_GLOB_BYTES: usize = 256;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Value {
    pub text: String,
    /// What the holes can hold.
    pub gap: Gap,
    /// It may become no word, or several.
    pub splits: bool,
    /// It comes from a glob that takes everything in a folder.
    pub sweeps: bool,
    pub taint: Taint,
    /// What its only hole holds unless the environment says otherwise, as with `${name:-text}`.
    pub fallback: Option<Rc<str>>,
    /// The word as written, kept for display when there are holes.
    pub written: Option<Rc<str>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Gap {
    #[default]
    None,
    Number,
    /// Plain names that never start with a dash: a user, a commit, a process id.
    Name,
    /// The paths that `find` or a program like it prints.
    Listed(Rc<Listing>),
    /// Where a program is, as `which` prints it.
    Program(Rc<str>),
    /// Lines that start with a number and a colon, as from `grep -n`.
    NumberedLines,
    Any,
}

/// The files under some folders.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    /// Absolute.
    pub roots: Vec<String>,
    /// The folder from which the printed paths start.
    pub base: Option<Rc<str>>,
    /// Patterns that were asked for.
    pub names: Vec<String>,
    /// Only files that match `names` are listed.
    pub only_names: bool,
    pub excluded: Vec<String>,
    /// No test narrows it.
    pub whole: bool,
    /// The folder whose every entry is a root, as with `find ~/*`.
    pub swept: Option<String>,
    /// The folder of which it holds every name, without the folder, as with `ls ~`.
    pub names_in: Option<String>,
    /// The one kind of entry that it holds.
    pub kind: Option<Kind>,
    pub reach: Reach,
}

impl Listing {
    /// Narrows it by a glob of grep's or ripgrep's. One that says more than a name narrows nothing.
    pub fn include(&mut self, glob: &str) {
        let name = glob.trim_start_matches("**/");
        if name.starts_with('!') {
            return;
        }
        if let Some(alternatives) = brace_alternatives(name) {
            for alternative in alternatives {
                self.include(&alternative);
            }
            return;
        }
        let earlier_globs_narrow = self.only_names || self.names.is_empty();
        let is_plain_name = !name.contains(['{', ' ', ',', HOLE]) && !name.ends_with('/');
        self.only_names = earlier_globs_narrow && is_plain_name;
        self.names.push(file_name(name).to_owned());
    }

    /// Whether a file below the roots is listed, going by its name.
    pub fn takes(&self, path: &str) -> bool {
        let name = file_name(path);
        let matches_name = |pattern: &String| wildcard::matches(&pattern.to_lowercase(), &name.to_lowercase());
        let is_wanted = !self.only_names || self.names.iter().any(matches_name);
        is_wanted && !self.excluded.iter().any(|pattern| wildcard::matches(pattern, name))
    }
}

/// The globs that a short one with a single group of braces stands for, as `*.{js,ts}` does for two.
fn brace_alternatives(glob: &str) -> Option<Vec<String>> {
    let (start, rest) = glob.split_once('{')?;
    let (choices, end) = rest.split_once('}')?;
    if rest.contains('{') || glob.len() >= LONG_GLOB_BYTES {
        return None;
    }
    Some(choices.split(',').map(|choice| format!("{start}{choice}{end}")).collect())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Files,
    Folders,
    /// Links, devices, or all but one kind.
    Other,
}

/// How far a search goes below its roots.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Reach {
    pub skips_hidden: bool,
    pub follows_links: bool,
    pub depth: Option<usize>,
}

/// Where a value came from, as far as the guards care.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Taint {
    /// The addresses that it was downloaded from.
    pub downloads: Vec<Rc<str>>,
    /// It names cube's own process.
    pub cube: bool,
}

impl Taint {
    pub fn add_download(&mut self, address: &Rc<str>) {
        if self.downloads.contains(address) {
            return;
        }
        match self.downloads.get_mut(MAX_DOWNLOADS) {
            Some(last) => *last = "many addresses".into(),
            None => self.downloads.push(address.clone()),
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        for address in &other.downloads {
            self.add_download(address);
        }
        self.cube |= other.cube;
    }
}

impl Value {
    pub fn known(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn hole(gap: Gap) -> Self {
        Self { text: HOLE.into(), gap, ..Self::default() }
    }

    pub fn unknown() -> Self {
        Self::hole(Gap::Any)
    }

    pub fn listed(listing: Listing) -> Self {
        Self::hole(Gap::Listed(Rc::new(listing)))
    }

    /// The words as one line of shell text, as `eval` makes it.
    pub fn spaced<'a>(words: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut line = Self::default();
        for word in words {
            line.append(word);
            line.text.push(' ');
        }
        line
    }

    /// A value whose text is not known at all, but which keeps this one's taint.
    pub fn blurred(&self) -> Self {
        Self { taint: self.taint.clone(), ..Self::unknown() }
    }

    pub fn literal(&self) -> Option<&str> {
        (self.gap == Gap::None).then_some(&self.text)
    }

    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    /// The same value with part of its text.
    pub fn with_text(&self, text: &str) -> Self {
        let gap = if text.contains(HOLE) { self.gap.clone() } else { Gap::None };
        let fallback = if gap == Gap::None { None } else { self.fallback.clone() };
        Self { text: text.to_owned(), gap, fallback, written: None, taint: self.taint.clone(), ..*self }
    }

    /// The value that it has if its variable is not set.
    pub fn by_default(&self) -> Option<Self> {
        let fallback = self.fallback.as_deref()?;
        let text = self.text.replacen(HOLE, fallback, 1);
        Some(self.with_text(&text))
    }

    /// Whether it is nothing but a hole, and perhaps line ends.
    pub fn is_hole(&self) -> bool {
        self.text.trim_end_matches('\n') == "\0"
    }

    /// Whether any text at all could stand in it.
    pub fn is_open(&self) -> bool {
        matches!(self.gap, Gap::Any | Gap::NumberedLines)
    }

    /// The text, with 1 for each unknown number. `None` if it has any other hole.
    pub fn with_numbers(&self) -> Option<String> {
        matches!(self.gap, Gap::None | Gap::Number).then(|| self.text.replace(HOLE, "1"))
    }

    pub fn shown(&self) -> String {
        match &self.written {
            Some(written) if self.gap != Gap::None => written.replace(HOLE, "…"),
            _ => self.text.replace(HOLE, "…"),
        }
    }

    pub fn append(&mut self, other: &Self) {
        if self.text.is_empty() {
            self.sweeps = other.sweeps;
        } else if !other.is("") && !other.is("/") {
            self.sweeps = false;
        }
        self.text.push_str(&other.text);
        self.splits |= other.splits;
        self.taint.absorb(&other.taint);
        if other.gap != Gap::None {
            // A fallback describes a value's only hole.
            self.fallback = if self.gap == Gap::None { other.fallback.clone() } else { None };
        }
        self.gap = match (std::mem::take(&mut self.gap), &other.gap) {
            (gap, Gap::None) => gap,
            (Gap::None, gap) => gap.clone(),
            (Gap::Number, Gap::Number) => Gap::Number,
            (Gap::Number | Gap::Name, Gap::Number | Gap::Name) => Gap::Name,
            _ => Gap::Any,
        };
    }

    /// A value that covers both this one and the other.
    pub fn or(mut self, other: &Self) -> Self {
        self.taint.absorb(&other.taint);
        let is_same = self.text == other.text && self.gap == other.gap;
        let covers_other = self.is_hole() && other.text.is_empty();
        if is_same || covers_other {
            return self;
        }
        if self.text.is_empty() && other.is_hole() {
            return Self { taint: self.taint, ..other.clone() };
        }
        if self.fits_number_gap() && other.fits_number_gap() {
            return Self { taint: self.taint, ..Self::hole(Gap::Number) };
        }
        let has_name_gap = self.gap == Gap::Name || other.gap == Gap::Name;
        if has_name_gap && self.fits_name_gap() && other.fits_name_gap() {
            return Self { taint: self.taint, ..Self::hole(Gap::Name) };
        }
        self.blurred()
    }

    fn fits_number_gap(&self) -> bool {
        self.with_numbers().is_some_and(|text| text.trim_end().bytes().all(|byte| byte.is_ascii_digit()))
    }

    fn fits_name_gap(&self) -> bool {
        match self.literal() {
            Some(text) => text.trim_end().bytes().all(|byte| byte.is_ascii_alphanumeric()),
            None => self.gap == Gap::Name && self.is_hole(),
        }
    }
}
