//! Looks through a tree for the secret files that a recursive command would print from.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use regex::RegexBuilder;

use super::{LISTS, World, below, file_name};
use crate::shell::budget::cost;
use crate::shell::value::{Listing, Reach};
use crate::shell::{Entry, wildcard};

const MAX_SECRET_BYTES: usize = 1 << 20;
const MAX_PATTERN_BYTES: usize = 4096;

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

/// A folder that holds more than one call may look through.
pub struct TooLarge(pub String);

#[derive(Default)]
pub struct Survey {
    /// Each as it is found, and where it really is.
    secrets: Vec<(String, String)>,
    /// Files of settings that are secret if they hold a token. Each as it is found, and where it really is.
    token_files: Vec<(String, String)>,
    /// The `.git` folders in it.
    repositories: Vec<String>,
    /// Names that a command would take for a flag or for another file, once split at spaces.
    misleading: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Fixed,
    Basic,
    Extended,
}

/// Lines are printed if they match one of the patterns.
pub struct Search<'a> {
    pub patterns: Vec<&'a str>,
    pub dialect: Dialect,
    pub ignore_case: bool,
    /// The lines around a match are printed too.
    pub surrounds: bool,
}

impl Search<'_> {
    /// True if in doubt.
    pub(super) fn may_match(&self, text: &str, world: &World) -> bool {
        // Search programs decode UTF-16 and drop a byte order mark. Without those bytes, its ASCII reads as it does to them.
        let decoded = text.replace(['\0', '\r', '\u{feff}', char::REPLACEMENT_CHARACTER], "");
        let is_garbled = text.contains(['\0', char::REPLACEMENT_CHARACTER]);
        self.patterns.iter().flat_map(|patterns| patterns.split('\n')).any(|pattern| {
            let affordable = pattern.len() <= MAX_PATTERN_BYTES && world.budget.spend(cost::REGEX + text.len() / 4);
            let compile = |source: String| {
                let mut builder = RegexBuilder::new(&source);
                builder.case_insensitive(self.ignore_case).multi_line(true).size_limit(1 << 20).build().ok()
            };
            let regex = affordable.then(|| self.translate(pattern).and_then(compile)).flatten();
            let matches = regex.is_none_or(|regex| regex.is_match(text) || regex.is_match(&decoded));
            matches || is_garbled && !pattern.is_ascii()
        })
    }

    /// `None` where the dialects could disagree.
    fn translate(&self, pattern: &str) -> Option<String> {
        if self.dialect == Dialect::Fixed {
            return Some(regex::escape(pattern));
        }
        let (mut source, mut letters, mut in_bracket) = (String::new(), pattern.chars(), false);
        let swapped = |letter| self.dialect == Dialect::Basic && "(){}|+?".contains(letter);
        while let Some(letter) = letters.next() {
            match letter {
                '\\' | '&' | '~' if in_bracket => return None,
                '[' | ']' => {
                    in_bracket = letter == '[' || in_bracket && source.ends_with(['[', '^', ':']);
                    source.push(letter);
                }
                _ if in_bracket => source.push(letter),
                '\\' => match letters.next()? {
                    escaped if swapped(escaped) => source.push(escaped),
                    '`' | '\'' => return None,
                    // grep reads `\d` as a plain d, and ripgrep as a digit.
                    'd' => source.push_str("[d0-9]"),
                    escaped if escaped.is_ascii_alphanumeric() && !"bBsSwW".contains(escaped) => return None,
                    escaped => source.extend(['\\', escaped]),
                },
                _ if swapped(letter) => source.extend(['\\', letter]),
                _ => source.push(letter),
            }
        }
        Some(source)
    }
}

impl Listing {
    /// Narrows it by a glob of grep's or ripgrep's. One that says more than a name narrows nothing.
    pub fn include(&mut self, glob: &str) {
        let name = glob.trim_start_matches("**/");
        let narrows = self.only_names || self.names.is_empty();
        match name.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?))) {
            _ if name.starts_with('!') => {}
            Some((start, (choices, end))) if !end.contains('{') && name.len() < 256 && !choices.contains('{') => {
                choices.split(',').for_each(|choice| self.include(&format!("{start}{choice}{end}")));
            }
            _ => {
                self.only_names = narrows && !name.contains(['{', ' ', ',', '\0']) && !name.ends_with('/');
                self.names.push(file_name(name).to_owned());
            }
        }
    }

    pub fn takes(&self, path: &str) -> bool {
        let name = file_name(path);
        let wanted = |pattern: &String| wildcard::matches(&pattern.to_lowercase(), &name.to_lowercase());
        (!self.only_names || self.names.iter().any(wanted))
            && !self.excluded.iter().any(|pattern| wildcard::matches(pattern, name))
    }
}

fn is_misleading(name: &str) -> bool {
    let is_flag = |word: &str| word.len() > 1 && word.starts_with('-');
    is_flag(name)
        || name.contains([' ', '\t', '\n', '\'', '"', '\\'])
            && name
                .replace(['\'', '"', '\\'], "")
                .split_whitespace()
                .any(|word| is_flag(word) || word == ".." || LISTS.is_secret_name(word))
}

impl World<'_> {
    /// A secret that would be printed from the files of a listing: all of each file, or the lines that a search finds.
    pub fn exposed_secret(&self, listing: &Listing, search: Option<&Search>) -> Result<Option<String>, TooLarge> {
        if let Some(pattern) = listing.names.iter().find(|pattern| LISTS.aims_at_secrets(file_name(pattern))) {
            return Ok(Some(format!(
                "{}/{pattern}",
                listing.roots.first().map_or("", |root| root.trim_end_matches('/'))
            )));
        }
        let printed = |file: &str| {
            search
                .is_none_or(|search| self.read(file, MAX_SECRET_BYTES).is_none_or(|text| search.may_match(&text, self)))
        };
        let is_shallow = listing.reach.depth.is_some_and(|depth| depth <= 1) && listing.reach.skips_hidden;
        let takes_usual = !is_shallow && IN_EVERY_HOME.iter().any(|name| listing.takes(name));
        for place in listing.roots.iter().map(|root| self.place(root)) {
            if self.is_secret(&place) || takes_usual && self.holds_a_home(&place) {
                return Ok(Some(place.real));
            }
            let survey = self.survey(place.real, listing)?;
            if let Some((_, real)) = survey.secrets.iter().find(|(found, real)| listing.takes(found) && printed(real)) {
                return Ok(Some(real.clone()));
            }
            let prints_token =
                |(found, real): &&(String, String)| listing.takes(found) && self.prints_token(real, search);
            if let Some((_, real)) = survey.token_files.iter().find(prints_token) {
                return Ok(Some(real.clone()));
            }
        }
        Ok(None)
    }

    /// A file of credentials that deleting the files of a listing would take with it.
    pub fn doomed_secret(&self, listing: &Listing) -> Result<Option<String>, TooLarge> {
        for root in listing.roots.iter().map(|root| self.place(root).real) {
            if self.is_made_by_tools(&root) {
                continue;
            }
            let survey = self.survey(root, listing)?;
            // Deleting a link leaves its target, and a hidden file of unknown use is seldom a credential.
            let files = survey.secrets.iter().filter(|(found, real)| found == real && listing.takes(found));
            if let Some((_, file)) = files.into_iter().find(|(_, file)| self.is_known_secret(&self.place(file))) {
                return Ok(Some(file.clone()));
            }
        }
        Ok(None)
    }

    /// A `.git` folder at or below a folder.
    pub fn repository_under(&self, folder: &str) -> Result<Option<String>, TooLarge> {
        if self.is_made_by_tools(folder) {
            return Ok(None);
        }
        Ok(self.survey(folder.to_owned(), &Listing::default())?.repositories.first().cloned())
    }

    /// Installed packages, a cache or a virtual environment.
    fn is_made_by_tools(&self, folder: &str) -> bool {
        LISTS.third_party_folders.has(file_name(folder))
            || CACHE_MARKS.iter().any(|mark| self.entry(&format!("{folder}/{mark}")).is_some())
    }

    /// A listed file whose name could act as a flag.
    pub fn misleading_name(&self, listing: &Listing) -> Result<Option<String>, TooLarge> {
        for root in &listing.roots {
            let survey = self.survey(self.place(root).real, listing)?;
            if let Some(path) = survey.misleading.iter().find(|path| listing.takes(path) || self.is_folder(path)) {
                return Ok(Some(path.clone()));
            }
        }
        Ok(None)
    }

    /// Each tree is walked once for a call.
    fn survey(&self, root: String, listing: &Listing) -> Result<Rc<Survey>, TooLarge> {
        let mut surveys = self.surveys.borrow_mut();
        let walked = surveys
            .entry((root.clone(), listing.reach))
            .or_insert_with(|| self.walk(&root, listing.reach).map(Rc::new));
        let patterns =
            listing.names.iter().chain(&listing.excluded).map(|pattern| 4 + pattern.len() / 4).sum::<usize>();
        let is_affordable =
            |survey: &Rc<Survey>| self.budget.spend((survey.secrets.len() + survey.misleading.len()) * (1 + patterns));
        walked.clone().filter(is_affordable).ok_or(TooLarge(root))
    }

    fn walk(&self, root: &str, reach: Reach) -> Option<Survey> {
        let mut survey = Survey::default();
        let mut folders = vec![(root.to_owned(), 1)];
        let mut followed = HashSet::new();
        while let Some((folder, depth)) = folders.pop() {
            if reach.depth.is_some_and(|most| depth > most) || self.is_package_cache(&folder) {
                continue;
            }
            let entries = self.list(&folder);
            // Stopping early leaves enough to judge the rest of the command.
            if self.budget.is_low() {
                return None;
            }
            // What tools have put below such a folder is not the user's own, but a file at its top may be.
            let is_marked = entries.iter().any(|(name, _)| CACHE_MARKS.contains(&name.as_str()));
            let is_made_by_tools = depth > 1 && (is_marked || LISTS.third_party_folders.has(file_name(&folder)));
            let is_gits = folder.ends_with("/.git") || folder.contains("/.git/");
            let all_secret = self.lies_in_secret_place(&folder);
            // Outside the project single files are listed too, such as /etc/shadow.
            let has_listed_files = !self.is_in_project(&folder) && below(&folder, "/usr").is_none()
                || folder.ends_with(".docker")
                || file_name(&folder).eq_ignore_ascii_case("secrets");
            for (name, entry) in entries {
                if reach.skips_hidden && name.starts_with('.') {
                    continue;
                }
                let path = format!("{}/{name}", folder.trim_end_matches('/'));
                if is_misleading(&name) {
                    survey.misleading.push(path.clone());
                }
                match entry {
                    Entry::Folder if is_made_by_tools || is_gits && GITS_DATA.contains(&name.as_str()) => {}
                    Entry::Folder => {
                        survey.repositories.extend((name == ".git").then(|| path.clone()));
                        folders.push((path, depth + 1));
                    }
                    Entry::File => {
                        if all_secret
                            || LISTS.is_secret_name(&name)
                            || has_listed_files && self.lies_in_secret_place(&path)
                            || self.is_linked_secret(&path.to_lowercase())
                        {
                            survey.secrets.push((path.clone(), path));
                        } else if self.may_hold_tokens(&path) {
                            survey.token_files.push((path.clone(), path));
                        }
                    }
                    Entry::Link(_) => {
                        let place = self.place(&path);
                        match self.entry(&place.real) {
                            Some(Entry::File) if self.is_secret(&place) => survey.secrets.push((path, place.real)),
                            Some(Entry::File) if place.spellings().any(|path| self.may_hold_tokens(path)) => {
                                survey.token_files.push((path, place.real))
                            }
                            Some(Entry::Folder) if reach.follows_links && followed.insert(place.real.clone()) => {
                                folders.push((place.real, depth + 1));
                            }
                            _ => {}
                        }
                    }
                    Entry::Special => {}
                }
            }
        }
        Some(survey)
    }
}
