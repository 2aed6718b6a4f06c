//! Remembers what the earlier commands of a line will have changed by the time that a later one runs.
//!
//! The disk does not show it yet. Without this, `cp -P link copy && cat copy/key` would seem to read a plain folder.

use super::{World, below, file_name, parent};
use crate::shell::{Entry, names};

/// Each copy or write slows every later look at a path, so each look is charged for them.
pub const COST_OF_A_CHANGE: usize = 2;

#[derive(Default)]
pub struct Earlier {
    /// Oldest first.
    copies: Vec<Copied>,
    pub written: Vec<String>,
    pub git: GitChange,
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

/// What a copy is a copy of.
pub enum Source {
    /// The entry at this path, with all that is below it.
    Entry(String),
    /// A new link with this target.
    Link(String),
}

impl Source {
    pub fn is_plain_file(&self, world: &World) -> bool {
        match self {
            Self::Entry(path) => world.entry_on_disk(path) == Some(Entry::File),
            Self::Link(_) => false,
        }
    }
}

impl Earlier {
    pub fn add_copy(&mut self, path: &str, source: Source) {
        self.copies.push(Copied { path: path.to_owned(), source });
    }

    /// What copying this path would copy, given that it may be a copy itself.
    pub fn source_at(&self, world: &World, path: &str) -> Source {
        match self.copied_entry(world, path) {
            Some(Entry::Link(target)) => Source::Link(names::to_text(target)),
            _ => Source::Entry(self.original_of(world, path)),
        }
    }

    /// The paths on disk that earlier commands copy to this one, newest first.
    fn sources_of(&self, world: &World, path: &str) -> Vec<String> {
        world.budget.spend(self.copies.len() * COST_OF_A_CHANGE);
        let mut sources = Vec::new();
        for copy in self.copies.iter().rev() {
            let Source::Entry(source) = &copy.source else { continue };
            match below(path, &copy.path) {
                Some("") => sources.push(source.clone()),
                Some(rest) => sources.push(format!("{source}/{rest}")),
                None => {}
            }
        }
        sources
    }

    /// Where the contents of a path lie now.
    pub fn original_of(&self, world: &World, path: &str) -> String {
        let sources = self.sources_of(world, path);
        let existing = sources.into_iter().find(|source| world.entry_on_disk(source).is_some());
        existing.unwrap_or_else(|| path.to_owned())
    }

    /// What earlier commands put at a path.
    pub fn copied_entry(&self, world: &World, path: &str) -> Option<Entry> {
        for copy in self.copies.iter().rev() {
            if copy.path == path
                && let Source::Link(target) = &copy.source
            {
                return Some(Entry::Link(names::to_path(target)));
            }
        }
        self.sources_of(world, path).iter().find_map(|source| world.entry_on_disk(source))
    }

    /// The entries that earlier commands add to a folder.
    pub fn copied_into(&self, world: &World, folder: &str) -> Vec<(String, Entry)> {
        let mut entries = Vec::new();
        if self.copies.is_empty() {
            return entries;
        }
        let folder = world.follow(folder);
        for source in self.sources_of(world, &folder) {
            entries.extend(world.list_on_disk(&source));
        }
        for copy in &self.copies {
            if parent(&copy.path) == folder
                && let Some(entry) = self.copied_entry(world, &copy.path)
            {
                entries.push((file_name(&copy.path).to_owned(), entry));
            }
        }
        entries
    }
}
