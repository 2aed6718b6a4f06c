//! The files around a call: where a path really leads, what a glob matches, and what is special about a place.

mod earlier;
mod git;
mod links;
mod lists;
mod places;
mod survey;
mod tokens;

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::Path;

pub use self::earlier::GitChange;
pub use self::git::{GitSetting, Repository};
pub use self::lists::LISTS;
pub use self::survey::{Dialect, Search, TooLarge};
pub use self::tokens::holds_token;
use super::budget::{Budget, cost};
use super::value::Taint;
use super::{Context, Entry, names, wildcard};

/// Longer paths are refused by the system.
pub const MAX_PATH: usize = 4096;
const MAX_LINKS: usize = 40;
const MAX_FOLDER_ENTRIES: usize = 200_000;
/// On macOS each of these is a second name for `/`, and no link shows it.
const SECOND_ROOTS: [&str; 2] = ["/System/Volumes/Data", "/Volumes/Macintosh HD"];

pub struct World<'a> {
    pub context: &'a Context<'a>,
    pub budget: &'a Budget,
    pub home: String,
    /// The files that the command line has so far filled with a download.
    pub downloads: RefCell<HashMap<String, Taint>>,
    /// The last folder that a command ran in, as written and with its links followed.
    folder: RefCell<(String, String)>,
    landmarks: OnceCell<places::Landmarks>,
    surveys: RefCell<survey::Surveys>,
    earlier: RefCell<earlier::Earlier>,
    git_replies: RefCell<git::Replies>,
    linked: links::Linked,
}

/// One absolute path, as written and with its links followed.
#[derive(Debug, Clone)]
pub struct Place {
    pub written: String,
    pub real: String,
}

impl Place {
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        [self.real.as_str()].into_iter().chain((self.written != self.real).then_some(self.written.as_str()))
    }
}

pub fn text_of(path: &Path) -> String {
    tidy(&names::to_text(path))
}

/// The usual spelling of a path that starts at one of macOS's second roots.
fn without_second_root(path: &str) -> &str {
    let rest_after = |root: &str| {
        let (start, rest) = path.split_at_checked(root.len())?;
        (start.eq_ignore_ascii_case(root) && (rest.is_empty() || rest.starts_with('/'))).then_some(rest)
    };
    match SECOND_ROOTS.into_iter().find_map(rest_after) {
        Some("") => "/",
        Some(rest) => rest,
        None => path,
    }
}

/// Takes `.`, `..` and doubled slashes out of an absolute path, by its text.
pub fn tidy(path: &str) -> String {
    let mut tidy = String::with_capacity(path.len());
    for name in path.split('/') {
        step(&mut tidy, name);
    }
    if tidy.is_empty() { "/".into() } else { tidy }
}

/// Whether the step went down into something. The root is the empty string here.
fn step(path: &mut String, name: &str) -> bool {
    match name {
        "" | "." => {}
        ".." => path.truncate(path.rfind('/').unwrap_or(0)),
        _ => path.extend(["/", name]),
    }
    !matches!(name, "" | "." | "..")
}

/// `None` for a relative path in an unknown folder.
pub fn absolute(cwd: Option<&str>, path: &str) -> Option<String> {
    if path.starts_with('/') { Some(path.to_owned()) } else { Some(format!("{}/{path}", cwd?.trim_end_matches('/'))) }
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
    path.rfind('/').map_or(".", |slash| &path[..slash.max(1)])
}

impl<'a> World<'a> {
    pub fn new(context: &'a Context<'a>, budget: &'a Budget) -> Self {
        let home = text_of(&context.paths.home);
        Self {
            context,
            budget,
            home,
            downloads: RefCell::default(),
            folder: RefCell::default(),
            landmarks: OnceCell::new(),
            surveys: RefCell::default(),
            earlier: RefCell::default(),
            git_replies: RefCell::default(),
            linked: links::Linked::default(),
        }
    }

    /// What is at a path, once the copies that the command line has so far made are counted.
    pub fn entry(&self, path: &str) -> Option<Entry> {
        match (self.entry_on_disk(path), self.copied_entry(path)) {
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
        self.budget.spend(cost::FILE_QUERY).then(|| self.context.files.entry(&names::to_path(path)))?
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.entry(&self.follow(path)) == Some(Entry::Folder)
    }

    /// Where even the starting folder does not exist, paths count by their text alone.
    pub fn is_imagined(&self) -> bool {
        !self.is_folder(&text_of(self.context.cwd))
    }

    pub fn read(&self, file: &str, limit: usize) -> Option<String> {
        let file = names::to_path(&self.original_of(file));
        let text = self.budget.spend(cost::FILE_QUERY).then(|| self.context.files.read(&file, limit))??;
        self.budget.spend(text.len() / 4).then_some(text)
    }

    pub fn list(&self, folder: &str) -> Vec<(String, Entry)> {
        let mut entries = self.list_on_disk(folder);
        entries.extend(self.copied_into(folder));
        entries
    }

    fn list_on_disk(&self, folder: &str) -> Vec<(String, Entry)> {
        if !self.budget.spend(4 * cost::FILE_QUERY) {
            return Vec::new();
        }
        let Some(entries) = self.context.files.list(&names::to_path(folder), MAX_FOLDER_ENTRIES) else {
            self.budget.exhaust();
            return Vec::new();
        };
        self.budget.spend(entries.len() * cost::FOLDER_ENTRY);
        entries
    }

    pub fn place(&self, path: &str) -> Place {
        self.budget.spend(cost::FILE_QUERY + path.len() * 4);
        Place { written: tidy(path), real: self.follow(path) }
    }

    /// The entry itself, as `rm` and `mv` see it: a link at the end is followed only with a slash after it.
    pub fn place_of_entry(&self, path: &str) -> Place {
        match path.rsplit_once('/') {
            Some((folder, name)) if !matches!(name, "" | "." | "..") => {
                Place { written: tidy(path), real: tidy(&format!("{}/{name}", self.place(folder).real)) }
            }
            _ => self.place(path),
        }
    }

    pub fn real_folder(&self, cwd: &str) -> String {
        if self.folder.borrow().0 != cwd {
            self.folder.replace((cwd.to_owned(), self.follow(cwd)));
        }
        self.folder.borrow().1.clone()
    }

    fn follow(&self, path: &str) -> String {
        let (written, followed) = &*self.folder.borrow();
        let (start, rest) = below(path, written).map_or(("", path), |rest| (followed.trim_end_matches('/'), rest));
        let mut ahead: Vec<String> = rest.rsplit('/').map(str::to_owned).collect();
        let (mut real, mut links) = (start.to_owned(), 0);
        while let Some(name) = ahead.pop() {
            // The links under /proc and /dev/fd would be this process's, not the command's.
            if !step(&mut real, &name)
                || real.starts_with("/proc/")
                || real.starts_with("/dev/std")
                || real.starts_with("/dev/fd")
            {
                continue;
            }
            let usual = without_second_root(&real);
            if usual.len() < real.len() && usual != "/" {
                real = usual.to_owned();
            }
            if links < MAX_LINKS
                && let Some(Entry::Link(target)) = self.entry(&real)
            {
                links += 1;
                step(&mut real, "..");
                if target.is_absolute() {
                    real.clear();
                }
                ahead.extend(names::to_text(&target).rsplit('/').map(str::to_owned));
            }
        }
        if real.is_empty() { "/".into() } else { without_second_root(&real).to_owned() }
    }

    /// The sorted matches, written as the pattern is. As in zsh, `**` goes down through folders, and `***` through links too.
    pub fn glob(&self, cwd: &str, pattern: &str) -> Vec<String> {
        let on_disk = |path: &str| absolute(Some(cwd), path).unwrap_or_default();
        let mut found = vec![String::new()];
        let mut names = pattern.split('/').peekable();
        while let Some(name) = names.next() {
            let slash = if names.peek().is_some() { "/" } else { "" };
            if !wildcard::is_pattern(name) {
                self.budget.spend(found.len() * (1 + name.len() / 8));
                found.iter_mut().for_each(|path| path.extend([&wildcard::unescape(name), slash]));
                continue;
            }
            let descends = matches!(name, "**" | "***") && !slash.is_empty();
            let mut followed = HashSet::new();
            let mut folders = std::mem::take(&mut found);
            while let Some(folder) = folders.pop() {
                for (child, entry) in self.list(&on_disk(&folder)) {
                    if !self.budget.spend(name.len() * child.len() / 64) || !wildcard::matches_name(name, &child) {
                        continue;
                    }
                    match entry {
                        Entry::Folder if descends => folders.push(format!("{folder}{child}/")),
                        Entry::Link(_)
                            if descends
                                && name == "***"
                                && followed.insert(self.follow(&on_disk(&format!("{folder}{child}")))) =>
                        {
                            folders.push(format!("{folder}{child}/"))
                        }
                        Entry::File if !slash.is_empty() => {}
                        _ => found.push(format!("{folder}{child}{slash}")),
                    }
                }
                found.extend(descends.then_some(folder));
            }
        }
        if !wildcard::is_pattern(pattern.rsplit('/').next().unwrap_or_default()) {
            found.retain(|path| self.entry(&self.place_of_entry(&on_disk(path)).real).is_some());
        }
        found.sort();
        found.dedup();
        found
    }

    /// For the programs and tools that expand a leading `~` themselves.
    pub fn expand_home(&self, path: &str) -> String {
        below(path, "~").map_or_else(|| path.to_owned(), |rest| format!("{}/{rest}", self.home))
    }
}
