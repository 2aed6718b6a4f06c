//! Looks through a tree for what the walls must hide or protect. A folder that has not changed is not listed again.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::stamp::Stamp;
use crate::shell::sensitive;

/// Tools put one of these in a folder that they fill.
const CACHE_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];
const MOST_FOLDERS_IN_A_PROJECT: usize = 100_000;
const MOST_FOLDERS_NEARBY: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Extent {
    Whole,
    /// Down to this depth, without hidden folders, and only the top of each checkout.
    Glance(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Secret,
    /// A file of settings that is secret while it holds a token.
    MayHoldTokens,
    /// It decides what an agent, git or the shell runs.
    Setting,
    /// A `.git` of any kind, or a folder that git would take for a repository.
    Git,
    /// A folder whose entries cannot be seen, and so may be anything.
    Unlisted,
}

#[derive(Default)]
pub struct Survey {
    found: Vec<(PathBuf, Kind)>,
    /// The tree has more folders than were looked at.
    pub is_cut_short: bool,
}

impl Survey {
    pub fn of_kind(&self, wanted: Kind) -> impl Iterator<Item = &PathBuf> {
        self.found.iter().filter(move |(_, kind)| *kind == wanted).map(|(path, _)| path)
    }
}

#[derive(Default)]
struct Listing {
    stamp: Option<Stamp>,
    /// An empty name stands for the folder itself.
    notable: Vec<(OsString, Kind)>,
    subfolders: Vec<OsString>,
    is_cache: bool,
    is_checkout: bool,
}

pub struct Tree {
    top: PathBuf,
    /// The names of the agents' folders in a project.
    agent_folders: Vec<&'static str>,
    listings: HashMap<PathBuf, Listing>,
}

impl Tree {
    pub fn new(top: &Path, agent_folders: Vec<&'static str>) -> Self {
        Self { top: top.to_owned(), agent_folders, listings: HashMap::new() }
    }

    /// The folders in `also` are looked at even if they lie in a cache or among other people's packages.
    pub fn survey(&mut self, extent: Extent, also: &[PathBuf]) -> Survey {
        let most_folders = if extent == Extent::Whole { MOST_FOLDERS_IN_A_PROJECT } else { MOST_FOLDERS_NEARBY };
        let mut earlier = std::mem::take(&mut self.listings);
        let mut survey = Survey::default();
        let mut ahead: VecDeque<_> = [&self.top].into_iter().chain(also).map(|folder| (folder.clone(), 0)).collect();
        while let Some((folder, depth)) = ahead.pop_front() {
            if self.listings.len() >= most_folders {
                survey.is_cut_short = true;
                break;
            }
            let metadata = fs::symlink_metadata(&folder).ok().filter(|metadata| metadata.is_dir());
            let Some(metadata) = metadata.filter(|_| !self.listings.contains_key(&folder)) else { continue };
            let stamp = Some(Stamp::of(&metadata));
            let known = earlier.remove(&folder).filter(|listing| Stamp::still_holds(listing.stamp, stamp));
            let listing = known.unwrap_or_else(|| Listing { stamp, ..self.list(&folder) });

            for (name, kind) in &listing.notable {
                let path = if name.is_empty() { folder.clone() } else { folder.join(name) };
                survey.found.push((path, *kind));
            }
            let goes_deeper = match extent {
                _ if depth == 0 => extent != Extent::Glance(0),
                Extent::Whole => !listing.is_cache,
                Extent::Glance(deepest) => depth < deepest && !listing.is_cache && !listing.is_checkout,
            };
            let is_wanted = |name: &&OsString| extent == Extent::Whole || !name.as_encoded_bytes().starts_with(b".");
            if goes_deeper {
                ahead.extend(listing.subfolders.iter().filter(is_wanted).map(|name| (folder.join(name), depth + 1)));
            }
            self.listings.insert(folder, listing);
        }
        survey
    }

    fn list(&self, folder: &Path) -> Listing {
        let mut listing = Listing::default();
        let Ok(entries) = fs::read_dir(folder) else {
            listing.notable.push((OsString::new(), Kind::Unlisted));
            return listing;
        };
        let entries: Vec<_> =
            entries.flatten().filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?))).collect();
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if has("HEAD") && (has("commondir") || (has("objects") && has("refs"))) {
            listing.notable.push((OsString::new(), Kind::Git));
        }
        listing.is_cache = CACHE_MARKS.into_iter().any(has);
        listing.is_checkout = has(".git");

        let from_top = folder.strip_prefix(&self.top).unwrap_or(folder);
        let is_among_settings = sensitive::is_setting(from_top);
        for (name, file_type) in entries {
            if name == ".git" {
                listing.notable.push((name, Kind::Git));
                continue;
            }
            let path = from_top.join(&name);
            let is_agents_folder = self.agent_folders.iter().any(|known| name == *known);
            // What a link among settings leads to is a setting too.
            let is_worth_noting = !is_among_settings || file_type.is_symlink();
            if is_agents_folder || (is_worth_noting && sensitive::is_setting(&path)) {
                listing.notable.push((name.clone(), Kind::Setting));
            }
            if file_type.is_dir() {
                if !sensitive::is_third_party_folder(&name.to_string_lossy()) {
                    listing.subfolders.push(name);
                }
            } else if sensitive::is_secret_file(&path) {
                listing.notable.push((name, Kind::Secret));
            } else if file_type.is_file() && sensitive::may_hold_tokens(&folder.join(&name)) {
                listing.notable.push((name, Kind::MayHoldTokens));
            }
        }
        listing
    }
}
