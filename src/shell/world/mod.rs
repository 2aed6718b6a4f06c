//! Answers questions about the files around a call: where a path really leads, what a glob matches, and what is
//! special about a place.
//!
//! [`World`] charges each look at the disk to the budget, and keeps what has been found out for the rest of the call.
//! The other files here each work out one kind of answer for it.

mod change;
mod earlier;
mod git;
mod glob;
mod links;
mod lists;
mod paths;
mod places;
mod resolve;
mod search;
mod survey;
mod tokens;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

pub use self::change::{Alteration, Extent};
use self::earlier::Earlier;
pub use self::earlier::GitChange;
pub use self::git::{GitSetting, Repository};
pub use self::lists::{LISTS, PathList, SplitPath};
pub use self::paths::{MAX_PATH, Place, absolute, below, file_name, parent, text_of, tidy};
use self::places::Landmarks;
pub use self::search::{Dialect, Search};
pub use self::survey::TooLarge;
pub use self::tokens::{holds_token, may_hold_tokens, tokens_by_name};
use super::budget::{Budget, cost};
use super::value::{Listing, Taint};
use super::{Context, Entry, names};

const MAX_FOLDER_ENTRIES: usize = 200_000;
const COST_OF_OPENING_A_FOLDER: usize = 4 * cost::FILE_QUERY;
const COST_OF_A_PATH_BYTE: usize = 4;

pub struct World<'a> {
    pub context: &'a Context<'a>,
    pub budget: &'a Budget,
    pub home: String,
    /// The files that the command line has so far filled with a download.
    pub downloads: RefCell<HashMap<String, Taint>>,
    /// The last folder that a command ran in. Most paths start with it, so its links are followed only once.
    last_folder: RefCell<Place>,
    landmarks: OnceCell<Landmarks>,
    surveys: RefCell<survey::Surveys>,
    earlier: RefCell<Earlier>,
    git_replies: RefCell<git::Replies>,
    linked: links::Linked,
}

impl<'a> World<'a> {
    pub fn new(context: &'a Context<'a>, budget: &'a Budget) -> Self {
        Self {
            context,
            budget,
            home: text_of(&context.paths.home),
            downloads: RefCell::default(),
            last_folder: RefCell::default(),
            landmarks: OnceCell::new(),
            surveys: RefCell::default(),
            earlier: RefCell::default(),
            git_replies: RefCell::default(),
            linked: links::Linked::default(),
        }
    }

    // Files and folders.

    /// What is at a path, once the copies that the command line has so far made are counted.
    pub fn entry(&self, path: &str) -> Option<Entry> {
        let on_disk = self.entry_on_disk(path);
        let copied = self.earlier.borrow().copied_entry(self, path);
        match (on_disk, copied) {
            (Some(Entry::Link(old)), Some(Entry::Link(new))) if old != new => {
                // Whether the copy replaced the link is not known, and only one way can be followed.
                self.budget.exhaust();
                None
            }
            (_, Some(Entry::Link(new))) => Some(Entry::Link(new)),
            (old, new) => old.or(new),
        }
    }

    fn entry_on_disk(&self, path: &str) -> Option<Entry> {
        if !self.budget.spend(cost::FILE_QUERY) {
            return None;
        }
        self.context.files.entry(&names::to_path(path))
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.entry(&self.follow(path)) == Some(Entry::Folder)
    }

    /// Whether even the starting folder does not exist, so that paths count by their text alone.
    pub fn is_imagined(&self) -> bool {
        !self.is_folder(&text_of(self.context.cwd))
    }

    pub fn read(&self, file: &str, limit: usize) -> Option<String> {
        let original = self.earlier.borrow().original_of(self, file);
        if !self.budget.spend(cost::FILE_QUERY) {
            return None;
        }
        let text = self.context.files.read(&names::to_path(&original), limit)?;
        let is_affordable = self.budget.spend(cost::of_scanning(&text));
        is_affordable.then_some(text)
    }

    pub fn list(&self, folder: &str) -> Vec<(String, Entry)> {
        let mut entries = self.list_on_disk(folder);
        entries.extend(self.earlier.borrow().copied_into(self, folder));
        entries
    }

    fn list_on_disk(&self, folder: &str) -> Vec<(String, Entry)> {
        if !self.budget.spend(COST_OF_OPENING_A_FOLDER) {
            return Vec::new();
        }
        let Some(entries) = self.context.files.list(&names::to_path(folder), MAX_FOLDER_ENTRIES) else {
            self.budget.exhaust();
            return Vec::new();
        };
        self.budget.spend(entries.len() * cost::FOLDER_ENTRY);
        entries
    }

    /// The folder, or the nearest one above it, that is there before the line runs.
    pub fn existing_folder<'f>(&self, mut folder: &'f str) -> &'f str {
        while self.entry_on_disk(folder).is_none() && parent(folder) != folder {
            folder = parent(folder);
        }
        folder
    }

    /// The sorted matches, written as the pattern is.
    pub fn glob(&self, cwd: &str, pattern: &str) -> Vec<String> {
        glob::matches(self, cwd, pattern)
    }

    // Where paths lead.

    pub fn place(&self, path: &str) -> Place {
        self.budget.spend(cost::FILE_QUERY + path.len() * COST_OF_A_PATH_BYTE);
        Place { written: tidy(path), real: self.follow(path) }
    }

    /// The entry itself, as `rm` and `mv` see it: a link at the end is followed only with a slash after it.
    pub fn place_of_entry(&self, path: &str) -> Place {
        match path.rsplit_once('/') {
            Some((folder, name)) if paths::names_an_entry(name) => {
                let real_folder = self.place(folder).real;
                Place { written: tidy(path), real: tidy(&format!("{real_folder}/{name}")) }
            }
            _ => self.place(path),
        }
    }

    pub fn real_folder(&self, cwd: &str) -> String {
        if self.last_folder.borrow().written != cwd {
            let real = self.follow(cwd);
            self.last_folder.replace(Place { written: cwd.to_owned(), real });
        }
        self.last_folder.borrow().real.clone()
    }

    fn follow(&self, path: &str) -> String {
        resolve::follow_links(self, path, &self.last_folder.borrow())
    }

    /// For the programs and tools that expand a leading `~` themselves.
    pub fn expand_home(&self, path: &str) -> String {
        match below(path, "~") {
            Some(rest) => format!("{}/{rest}", self.home),
            None => path.to_owned(),
        }
    }

    // What earlier commands of the line change.

    /// Starts a walk of the command line afresh.
    pub fn forget_changes(&self) {
        self.earlier.take();
        self.downloads.take();
        self.forget_lookups();
    }

    fn forget_lookups(&self) {
        self.surveys.take();
        self.last_folder.take();
    }

    /// Both paths are real, but for a link at their end.
    pub fn note_copy(&self, source: &str, copy: &str) {
        let source = self.earlier.borrow().source_at(self, source);
        self.add_copy(copy, source);
    }

    pub fn note_link(&self, target: &str, link: &str) {
        self.add_copy(link, earlier::Source::Link(target.to_owned()));
    }

    fn add_copy(&self, path: &str, source: earlier::Source) {
        if source.is_plain_file(self) {
            return;
        }
        self.earlier.borrow_mut().add_copy(path, source);
        self.forget_lookups();
    }

    pub fn note_write(&self, file: &str) {
        self.earlier.borrow_mut().written.push(file.to_owned());
    }

    /// The first file that an earlier command writes, of those that pass the test.
    pub fn find_written(&self, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        let written = self.earlier.borrow().written.clone();
        self.budget.spend(written.len() * earlier::COST_OF_A_CHANGE);
        written.into_iter().find(|file| is_wanted(file))
    }

    pub fn note_git_change(&self, change: GitChange) {
        let greatest = self.git_change().max(change);
        self.earlier.borrow_mut().git = greatest;
    }

    pub fn git_change(&self) -> GitChange {
        self.earlier.borrow().git
    }

    // What is special about a place.

    fn landmarks(&self) -> &Landmarks {
        self.landmarks.get_or_init(|| Landmarks::find(self))
    }

    pub fn is_in_project(&self, path: &str) -> bool {
        self.landmarks().is_in_project(&path.to_lowercase())
    }

    /// Whether the session's checkout is this folder, or lies in it.
    pub fn holds_project(&self, folder: &str) -> bool {
        self.landmarks().holds_project(&folder.to_lowercase())
    }

    pub fn is_in_home(&self, path: &str) -> bool {
        self.landmarks().is_in_home(&path.to_lowercase())
    }

    pub fn is_secret(&self, place: &Place) -> bool {
        self.is_known_secret(place) || places::is_private(self, place)
    }

    /// Whether it is secret by its name or its folder, and not merely hidden under home.
    pub fn is_known_secret(&self, place: &Place) -> bool {
        places::has_secret_name(self, place) || self.is_in_secret_folder(place)
    }

    pub fn is_in_secret_folder(&self, place: &Place) -> bool {
        place.spellings().any(|path| self.is_listed_secret_path(path))
    }

    /// Goes by the text of the path alone.
    pub fn is_listed_secret_path(&self, path: &str) -> bool {
        places::is_listed_secret_path(self, path)
    }

    /// For a tree, the folders that hold settings count too, since replacing one replaces them.
    pub fn is_settings(&self, place: &Place, extent: Extent) -> bool {
        places::is_settings(self, place, extent) || links::is_linked_setting(self, place, extent)
    }

    pub fn is_socket(&self, place: &Place) -> bool {
        places::is_socket(self, place)
    }

    pub fn is_vital_file(&self, place: &Place) -> bool {
        places::is_covered_by(self, place, &LISTS.vital_files)
    }

    pub fn is_disk(&self, place: &Place) -> bool {
        places::is_covered_by(self, place, &LISTS.disks)
    }

    /// Whether it is `/`, a system folder, or home. Some are often handed to a user, so only deleting them counts.
    pub fn is_vital(&self, place: &Place, alteration: Alteration) -> bool {
        places::is_vital(self, place, alteration)
    }

    // What lies in a tree.

    /// A secret that would be printed from the files of a listing: all of each file, or the lines that a search finds.
    pub fn exposed_secret(&self, listing: &Listing, search: Option<&Search>) -> Result<Option<String>, TooLarge> {
        survey::exposed_secret(self, listing, search)
    }

    /// A file of credentials that deleting the files of a listing would take with it.
    pub fn doomed_secret(&self, listing: &Listing) -> Result<Option<String>, TooLarge> {
        survey::doomed_secret(self, listing)
    }

    /// A `.git` folder at or below a folder.
    pub fn repository_under(&self, folder: &str) -> Result<Option<String>, TooLarge> {
        survey::repository_under(self, folder)
    }

    /// A listed file whose name could act as a flag.
    pub fn misleading_name(&self, listing: &Listing) -> Result<Option<String>, TooLarge> {
        survey::misleading_name(self, listing)
    }

    // Tokens in files of settings.

    /// Goes by the file's name alone.
    pub fn may_hold_tokens(&self, path: &str) -> bool {
        tokens::may_hold_tokens(path)
    }

    /// Whether it is a small text file among the hidden ones in home, such as an editor's set-up or a script in
    /// `~/.local/bin`.
    pub fn is_users_own_script(&self, place: &Place) -> bool {
        tokens::is_users_own_script(self, place)
    }

    /// Whether any literal value under a secret's name counts in this file, or only one that looks random.
    pub fn counts_any_literal(&self, file: &str) -> bool {
        tokens::counts_any_literal(self, file)
    }

    /// For text that is, or once was, in the file.
    pub fn holds_token(&self, file: &str, text: &str) -> bool {
        !tokens::tokens_in_file(self, file, text).is_empty()
    }

    /// Whether printing a file, or the lines of it that a search finds, would print a token.
    pub fn prints_token(&self, file: &str, search: Option<&Search>) -> bool {
        tokens::prints_token(self, file, search)
    }

    // Git.

    /// The repository that git would use in a folder.
    pub fn repository(&self, folder: &str) -> Option<Repository> {
        git::repository(self, folder)
    }

    /// The ref that HEAD points to, such as `refs/heads/main`.
    pub fn checked_out(&self, repository: &Repository) -> Option<String> {
        git::checked_out(self, repository)
    }

    /// What git prints, or `None` if it refuses. If it gives no answer in time, the whole call is past working out.
    pub fn ask_git(&self, folder: &str, arguments: &[&str]) -> Option<Rc<str>> {
        git::ask(self, folder, arguments)
    }

    /// Git's settings as it sees them from a folder. `scope` holds flags such as `--global`.
    pub fn git_settings(&self, folder: &str, scope: &[&str]) -> Option<Vec<GitSetting>> {
        git::settings(self, folder, scope)
    }
}
