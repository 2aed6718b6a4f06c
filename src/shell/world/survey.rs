//! Looks through a tree for what a recursive command would meet there: secrets, repositories and misleading names.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::{LISTS, Search, World, below, file_name, links, places};
use crate::shell::Entry;
use crate::shell::budget::cost;
use crate::shell::value::{Listing, Reach};

const MAX_SECRET_BYTES: usize = 1 << 20;
/// What matching one name against one pattern costs, besides the pattern's length.
const COST_OF_A_MATCH: usize = 4;

/// Names that secrets have in any home folder. A search of home that takes one of them is not worth a walk.
const IN_EVERY_HOME: [&str; 9] = [
    "config",
    "config.json",
    "config.toml",
    "hosts.yml",
    "settings.json",
    "settings.xml",
    "rclone.conf",
    "shadow",
    "environ",
];

/// A folder that holds one of these is a cache or a virtual environment.
const CACHE_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];
/// The large folders of a git folder, which hold no settings.
const GITS_DATA: [&str; 5] = ["objects", "refs", "logs", "lfs", "rr-cache"];

/// The trees walked so far, with `None` for one that was too large.
pub type Surveys = HashMap<(String, Reach), Option<Rc<Survey>>>;

/// A folder that holds more files than one call is allowed to look through.
pub struct TooLarge(pub String);

/// What is of note in one tree.
#[derive(Default)]
pub struct Survey {
    secrets: Vec<FoundFile>,
    /// Files of settings that are secret if they hold a token.
    token_files: Vec<FoundFile>,
    /// The `.git` folders in it.
    repositories: Vec<String>,
    /// Names that a command would take for a flag or for another file, once split at spaces.
    misleading: Vec<String>,
}

struct FoundFile {
    /// Where it is in the tree.
    path: String,
    /// Where that leads, if it is a link.
    real: String,
}

pub fn exposed_secret(world: &World, listing: &Listing, search: Option<&Search>) -> Result<Option<String>, TooLarge> {
    if let Some(pattern) = listing.names.iter().find(|pattern| LISTS.aims_at_secrets(file_name(pattern))) {
        let root = listing.roots.first().map_or("", |root| root.trim_end_matches('/'));
        return Ok(Some(format!("{root}/{pattern}")));
    }
    let is_shallow = listing.reach.depth.is_some_and(|depth| depth <= 1) && listing.reach.skips_hidden;
    let takes_usual_secret = !is_shallow && IN_EVERY_HOME.iter().any(|name| listing.takes(name));
    for root in &listing.roots {
        let place = world.place(root);
        if world.is_secret(&place) || (takes_usual_secret && places::holds_a_home(world, &place)) {
            return Ok(Some(place.real));
        }
        let survey = survey(world, place.real, listing)?;
        for file in &survey.secrets {
            if listing.takes(&file.path) && prints_from(world, &file.real, search) {
                return Ok(Some(file.real.clone()));
            }
        }
        for file in &survey.token_files {
            if listing.takes(&file.path) && world.prints_token(&file.real, search) {
                return Ok(Some(file.real.clone()));
            }
        }
    }
    Ok(None)
}

/// Whether any of the file would be printed. True if in doubt.
fn prints_from(world: &World, file: &str, search: Option<&Search>) -> bool {
    let Some(search) = search else { return true };
    let Some(text) = world.read(file, MAX_SECRET_BYTES) else { return true };
    search.may_match(&text, world.budget)
}

pub fn doomed_secret(world: &World, listing: &Listing) -> Result<Option<String>, TooLarge> {
    for root in &listing.roots {
        let root = world.place(root).real;
        if is_made_by_tools(world, &root) {
            continue;
        }
        let survey = survey(world, root, listing)?;
        for file in &survey.secrets {
            // Deleting a link leaves its target, and a hidden file of unknown use is seldom a credential.
            let is_deleted = file.path == file.real && listing.takes(&file.path);
            if is_deleted && world.is_known_secret(&world.place(&file.real)) {
                return Ok(Some(file.real.clone()));
            }
        }
    }
    Ok(None)
}

pub fn repository_under(world: &World, folder: &str) -> Result<Option<String>, TooLarge> {
    if is_made_by_tools(world, folder) {
        return Ok(None);
    }
    let survey = survey(world, folder.to_owned(), &Listing::default())?;
    Ok(survey.repositories.first().cloned())
}

/// Whether the folder holds installed packages, a cache or a virtual environment.
fn is_made_by_tools(world: &World, folder: &str) -> bool {
    LISTS.third_party_folders.has(file_name(folder))
        || CACHE_MARKS.iter().any(|mark| world.entry(&format!("{folder}/{mark}")).is_some())
}

pub fn misleading_name(world: &World, listing: &Listing) -> Result<Option<String>, TooLarge> {
    for root in &listing.roots {
        let survey = survey(world, world.place(root).real, listing)?;
        if let Some(path) = survey.misleading.iter().find(|path| listing.takes(path) || world.is_folder(path)) {
            return Ok(Some(path.clone()));
        }
    }
    Ok(None)
}

/// Each tree is walked once for a call, but each use pays for matching what was found against the listing.
fn survey(world: &World, root: String, listing: &Listing) -> Result<Rc<Survey>, TooLarge> {
    let mut surveys = world.surveys.borrow_mut();
    let key = (root.clone(), listing.reach);
    let walked = surveys.entry(key).or_insert_with(|| TreeWalk::run(world, &root, listing.reach).map(Rc::new));
    let Some(survey) = walked else { return Err(TooLarge(root)) };

    let patterns = listing.names.iter().chain(&listing.excluded);
    let price_of_patterns: usize = patterns.map(|pattern| COST_OF_A_MATCH + cost::of_scanning(pattern)).sum();
    let names = survey.secrets.len() + survey.misleading.len();
    if !world.budget.spend(names * (1 + price_of_patterns)) {
        return Err(TooLarge(root));
    }
    Ok(survey.clone())
}

/// A survey in the making.
struct TreeWalk<'a> {
    world: &'a World<'a>,
    reach: Reach,
    survey: Survey,
    /// The folders still to be listed, each with its depth. The root has depth 1.
    ahead: Vec<(String, usize)>,
    /// The folders that links have led to, so that a circle of links ends.
    followed: HashSet<String>,
}

/// What holds for every entry of one folder.
struct FolderFacts {
    depth: usize,
    /// What tools have put below such a folder is not the user's own, but a file at its top may be.
    is_made_by_tools: bool,
    is_gits: bool,
    is_secret: bool,
    /// The lists may name single files in it, as they do /etc/shadow.
    may_hold_listed_files: bool,
}

impl FolderFacts {
    fn of(world: &World, folder: &str, depth: usize, entries: &[(String, Entry)]) -> Self {
        let name = file_name(folder);
        let is_marked = entries.iter().any(|(entry, _)| CACHE_MARKS.contains(&entry.as_str()));
        let is_secret = places::lies_in_secret_place(world, folder);
        let is_outside = !world.is_in_project(folder) && below(folder, "/usr").is_none();
        Self {
            depth,
            is_made_by_tools: depth > 1 && (is_marked || LISTS.third_party_folders.has(name)),
            is_gits: folder.ends_with("/.git") || folder.contains("/.git/"),
            is_secret,
            may_hold_listed_files: is_outside || folder.ends_with(".docker") || name.eq_ignore_ascii_case("secrets"),
        }
    }
}

impl<'a> TreeWalk<'a> {
    /// `None` if the tree is too large.
    fn run(world: &'a World<'a>, root: &str, reach: Reach) -> Option<Survey> {
        let ahead = vec![(root.to_owned(), 1)];
        let mut walk = Self { world, reach, survey: Survey::default(), ahead, followed: HashSet::new() };
        while let Some((folder, depth)) = walk.ahead.pop() {
            let is_too_deep = reach.depth.is_some_and(|most| depth > most);
            if is_too_deep || places::is_package_cache(world, &folder) {
                continue;
            }
            let entries = world.list(&folder);
            // Stopping early leaves enough to judge the rest of the command.
            if world.budget.is_low() {
                return None;
            }
            walk.visit_entries(&folder, depth, entries);
        }
        Some(walk.survey)
    }

    fn visit_entries(&mut self, folder: &str, depth: usize, entries: Vec<(String, Entry)>) {
        let facts = FolderFacts::of(self.world, folder, depth, &entries);
        for (name, entry) in entries {
            if self.reach.skips_hidden && name.starts_with('.') {
                continue;
            }
            let path = format!("{}/{name}", folder.trim_end_matches('/'));
            if is_misleading(&name) {
                self.survey.misleading.push(path.clone());
            }
            match entry {
                Entry::Folder => self.visit_folder(path, &name, &facts),
                Entry::File => self.visit_file(path, &name, &facts),
                Entry::Link(_) => self.visit_link(path, &facts),
                Entry::Special => {}
            }
        }
    }

    fn visit_folder(&mut self, path: String, name: &str, parent: &FolderFacts) {
        let is_gits_data = parent.is_gits && GITS_DATA.contains(&name);
        if parent.is_made_by_tools || is_gits_data {
            return;
        }
        if name == ".git" {
            self.survey.repositories.push(path.clone());
        }
        self.ahead.push((path, parent.depth + 1));
    }

    fn visit_file(&mut self, path: String, name: &str, parent: &FolderFacts) {
        let is_secret = parent.is_secret
            || LISTS.is_secret_name(name)
            || (parent.may_hold_listed_files && places::lies_in_secret_place(self.world, &path))
            || links::is_linked_secret(self.world, &path.to_lowercase());
        if is_secret {
            self.survey.secrets.push(FoundFile { real: path.clone(), path });
        } else if self.world.may_hold_tokens(&path) {
            self.survey.token_files.push(FoundFile { real: path.clone(), path });
        }
    }

    fn visit_link(&mut self, path: String, parent: &FolderFacts) {
        let place = self.world.place(&path);
        match self.world.entry(&place.real) {
            Some(Entry::File) if self.world.is_secret(&place) => {
                self.survey.secrets.push(FoundFile { path, real: place.real });
            }
            Some(Entry::File) if place.spellings().any(|spelling| self.world.may_hold_tokens(spelling)) => {
                self.survey.token_files.push(FoundFile { path, real: place.real });
            }
            Some(Entry::Folder) if self.reach.follows_links && !self.followed.contains(&place.real) => {
                self.followed.insert(place.real.clone());
                self.ahead.push((place.real, parent.depth + 1));
            }
            _ => {}
        }
    }
}

fn is_misleading(name: &str) -> bool {
    let is_flag = |word: &str| word.len() > 1 && word.starts_with('-');
    if is_flag(name) {
        return true;
    }
    let may_be_split_or_unquoted = name.contains([' ', '\t', '\n', '\'', '"', '\\']);
    if !may_be_split_or_unquoted {
        return false;
    }
    let unquoted = name.replace(['\'', '"', '\\'], "");
    unquoted.split_whitespace().any(|word| is_flag(word) || word == ".." || LISTS.is_secret_name(word))
}
