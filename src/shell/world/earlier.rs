//! What the earlier commands of a line will have changed by the time that a later one runs.
//!
//! The disk does not show it yet. Without this, `cp -P link copy && cat copy/key` would seem to read a plain folder.

use super::{World, below, file_name, parent};
use crate::shell::{Entry, names};

/// Each copy slows every later look at a path, so each look is charged for them.
const COST_OF_A_COPY: usize = 2;

#[derive(Default)]
pub struct Earlier {
    /// Oldest first.
    copies: Vec<Copied>,
    written: Vec<String>,
    git: GitChange,
}

/// The most that earlier git commands may have done.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum GitChange {
    /// Nothing, or staged files that were checked then.
    #[default]
    None,
    /// Made a commit of what was staged.
    Committed,
    /// Made or moved branches and tags, and left the files alone.
    Refs,
    /// Brought in other contents, as a merge or `git stash pop` does.
    Files,
}

struct Copied {
    path: String,
    source: Source,
}

enum Source {
    /// The entry at this path, with all that is below it.
    Entry(String),
    /// A new link with this target.
    Link(String),
}

impl World<'_> {
    /// Starts a walk of the command line afresh.
    pub fn forget_changes(&self) {
        self.earlier.take();
        self.downloads.take();
        self.forget_lookups();
    }

    /// Both paths are real, but for a link at their end.
    pub fn note_copy(&self, source: &str, copy: &str) {
        let source = match self.copied_entry(source) {
            Some(Entry::Link(target)) => Source::Link(names::to_text(target)),
            _ => Source::Entry(self.original_of(source)),
        };
        self.add_copy(copy, source);
    }

    pub fn note_link(&self, target: &str, link: &str) {
        self.add_copy(link, Source::Link(target.to_owned()));
    }

    fn add_copy(&self, path: &str, source: Source) {
        let is_plain_file = matches!(&source, Source::Entry(entry) if self.entry_on_disk(entry) == Some(Entry::File));
        if !is_plain_file {
            self.earlier.borrow_mut().copies.push(Copied { path: path.to_owned(), source });
            self.forget_lookups();
        }
    }

    fn forget_lookups(&self) {
        self.surveys.take();
        self.folder.take();
    }

    pub fn note_write(&self, file: &str) {
        self.earlier.borrow_mut().written.push(file.to_owned());
    }

    /// The first file that an earlier command writes, of those that pass the test.
    pub fn find_written(&self, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        let written = self.earlier.borrow().written.clone();
        self.budget.spend(written.len() * COST_OF_A_COPY);
        written.into_iter().find(|file| is_wanted(file))
    }

    pub fn note_git_change(&self, change: GitChange) {
        let earlier = &mut self.earlier.borrow_mut().git;
        *earlier = change.max(*earlier);
    }

    pub fn git_change(&self) -> GitChange {
        self.earlier.borrow().git
    }

    /// The folder, or the nearest one above it, that is there before the line runs.
    pub fn existing_folder<'f>(&self, mut folder: &'f str) -> &'f str {
        while self.entry_on_disk(folder).is_none() && parent(folder) != folder {
            folder = parent(folder);
        }
        folder
    }

    /// The paths on disk that earlier commands copy to this one, newest first.
    fn sources_of(&self, path: &str) -> Vec<String> {
        let copies = &self.earlier.borrow().copies;
        self.budget.spend(copies.len() * COST_OF_A_COPY);
        let source_of = |copy: &Copied| match (&copy.source, below(path, &copy.path)?) {
            (Source::Entry(source), "") => Some(source.clone()),
            (Source::Entry(source), rest) => Some(format!("{source}/{rest}")),
            (Source::Link(_), _) => None,
        };
        copies.iter().rev().filter_map(source_of).collect()
    }

    /// Where the contents of a path lie now.
    pub(super) fn original_of(&self, path: &str) -> String {
        let existing = self.sources_of(path).into_iter().find(|source| self.entry_on_disk(source).is_some());
        existing.unwrap_or_else(|| path.to_owned())
    }

    pub(super) fn copied_entry(&self, path: &str) -> Option<Entry> {
        for copy in self.earlier.borrow().copies.iter().rev().filter(|copy| copy.path == path) {
            if let Source::Link(target) = &copy.source {
                return Some(Entry::Link(names::to_path(target)));
            }
        }
        self.sources_of(path).iter().find_map(|source| self.entry_on_disk(source))
    }

    /// The entries that earlier commands add to a folder.
    pub(super) fn copied_into(&self, folder: &str) -> Vec<(String, Entry)> {
        if self.earlier.borrow().copies.is_empty() {
            return Vec::new();
        }
        let folder = self.follow(folder);
        let mut entries: Vec<_> =
            self.sources_of(&folder).iter().flat_map(|source| self.list_on_disk(source)).collect();
        for copy in self.earlier.borrow().copies.iter().filter(|copy| parent(&copy.path) == folder) {
            entries.extend(self.copied_entry(&copy.path).map(|entry| (file_name(&copy.path).to_owned(), entry)));
        }
        entries
    }
}
