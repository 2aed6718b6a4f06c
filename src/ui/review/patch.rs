//! Reads git's unified diff into files and numbered lines.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The first line of a file's part.
    File,
    /// A hunk's heading, or a remark such as that a file is binary.
    Remark,
    Context,
    Removed,
    Added,
}

#[derive(Debug, Clone)]
pub struct PatchLine {
    pub kind: Kind,
    pub file: usize,
    /// Its numbers in the old and in the new file, where it has them.
    pub old: Option<u32>,
    pub new: Option<u32>,
    /// The line that it replaces, or that replaces it.
    pub counterpart: Option<usize>,
    /// Without its sign.
    text: Range<usize>,
}

#[derive(Debug, Default)]
pub struct ChangedFile {
    pub path: String,
    pub added: usize,
    pub removed: usize,
    pub first_line: usize,
}

#[derive(Debug, Default)]
pub struct Patch {
    text: String,
    pub files: Vec<ChangedFile>,
    pub lines: Vec<PatchLine>,
}

/// Where the reading is within a file's part.
enum Place {
    Header,
    /// With the numbers that the next lines have.
    Hunk {
        old: u32,
        new: u32,
    },
}

impl Patch {
    pub fn parse(text: String) -> Self {
        let mut patch = Self::default();
        let mut place = Place::Header;
        let mut start = 0;
        for line in text.split_terminator('\n') {
            let range = start..start + line.strip_suffix('\r').unwrap_or(line).len();
            start += line.len() + 1;
            patch.read_line(line, range, &mut place);
        }
        patch.text = text;
        patch.pair_replacements();
        patch
    }

    pub fn text_of(&self, line: usize) -> &str {
        let line = &self.lines[line];
        if line.kind == Kind::File { &self.files[line.file].path } else { &self.text[line.text.clone()] }
    }

    /// Within a hunk every line has a sign, so no line of a file can pass for a header.
    fn read_line(&mut self, line: &str, range: Range<usize>, place: &mut Place) {
        if let Some(names) = line.strip_prefix("diff --git ") {
            *place = Place::Header;
            self.files.push(ChangedFile {
                path: path_in(names),
                first_line: self.lines.len(),
                ..ChangedFile::default()
            });
            return self.push(Kind::File, range, None, None);
        }
        let Some(file) = self.files.last_mut() else { return };
        if let Some(hunk) = hunk_in(line) {
            *place = hunk;
            return self.push(Kind::Remark, range, None, None);
        }
        let Place::Hunk { old, new } = place else {
            if let Some(path) = line.strip_prefix("rename to ") {
                file.path = path.trim_matches('"').to_owned();
            } else if !["index ", "--- ", "+++ ", "similarity "].iter().any(|start| line.starts_with(start)) {
                self.push(Kind::Remark, range, None, None);
            }
            return;
        };
        let take = |number: &mut u32| Some(std::mem::replace(number, number.saturating_add(1)));
        let (kind, old, new) = match line.as_bytes().first() {
            Some(b'+') => (Kind::Added, None, take(new)),
            Some(b'-') => (Kind::Removed, take(old), None),
            Some(b' ') => (Kind::Context, take(old), take(new)),
            _ => return self.push(Kind::Remark, range, None, None),
        };
        file.added += usize::from(kind == Kind::Added);
        file.removed += usize::from(kind == Kind::Removed);
        self.push(kind, range.start + 1..range.end, old, new);
    }

    fn push(&mut self, kind: Kind, text: Range<usize>, old: Option<u32>, new: Option<u32>) {
        self.lines.push(PatchLine { kind, file: self.files.len() - 1, old, new, counterpart: None, text });
    }

    /// Pairs each run of removed lines, in order, with the added ones that follow it.
    fn pair_replacements(&mut self) {
        let mut unpaired = 0..0;
        for index in 0..self.lines.len() {
            match self.lines[index].kind {
                Kind::Removed if unpaired.end == index => unpaired.end += 1,
                Kind::Removed => unpaired = index..index + 1,
                Kind::Added => {
                    if let Some(removed) = unpaired.next() {
                        self.lines[removed].counterpart = Some(index);
                        self.lines[index].counterpart = Some(removed);
                    }
                }
                Kind::File | Kind::Remark | Kind::Context => unpaired = 0..0,
            }
        }
    }
}

/// The path in `a/PATH b/PATH`, which may hold spaces. A renamed file's is given again on a later line.
fn path_in(names: &str) -> String {
    let second = names.get(names.len() / 2 + 1..).unwrap_or(names).trim_matches('"');
    second.strip_prefix("b/").unwrap_or(second).to_owned()
}

/// Reads `@@ -OLD,COUNT +NEW,COUNT @@`.
fn hunk_in(line: &str) -> Option<Place> {
    let (old, rest) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let number = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    Some(Place::Hunk { old: number(old)?, new: number(rest)? })
}
