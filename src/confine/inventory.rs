//! What is known of one checkout, or of another folder that a call is shown: its secrets, settings and repositories.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use super::git::{self, Index};
use super::stamp::identity;
use super::survey::{Extent, Kind, Survey, Tree};
use super::tokens::TokenFiles;
use crate::config::Paths;
use crate::project::git_folders;

const MOST_FOLLOWED_FOLDERS: usize = 16;

/// All paths are absolute. Those that are links say so.
#[derive(Debug, Default, Clone)]
pub struct Inventory {
    /// The secret files that git does not track, and what links with secret names lead to.
    pub secrets: BTreeSet<PathBuf>,
    /// The files of settings that hold a token, and that git does not track.
    pub token_files: BTreeSet<PathBuf>,
    /// These may be links, and then their targets are here too.
    pub settings: BTreeSet<PathBuf>,
    /// Each `.git` that is a file or a link, with the git folders that it leads to.
    pub git_pointers: BTreeMap<PathBuf, Vec<PathBuf>>,
    pub git_folders: BTreeSet<PathBuf>,
    pub unlisted_folders: BTreeSet<PathBuf>,
    pub is_cut_short: bool,
}

/// Reads need to know only of secrets, which spares them a question to git.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Reading,
    Writing,
}

pub struct SurveyedFolder {
    top: PathBuf,
    extent: Extent,
    tree: Tree,
    /// By checkout: the top's, and those inside it.
    indexes: HashMap<PathBuf, Index>,
    pub git_settings: git::Settings,
    /// A confined call can put any name in git's index. These secrets do not count as tracked for that alone.
    once_untracked: HashSet<(u64, u64)>,
    /// The folders that have held secrets. A call could rename one to where the survey does not look.
    followed_folders: HashMap<(u64, u64), File>,
}

impl SurveyedFolder {
    pub fn new(top: &Path, extent: Extent, agent_folders: Vec<&'static str>) -> Self {
        Self {
            top: top.to_owned(),
            extent,
            tree: Tree::new(top, agent_folders),
            indexes: HashMap::new(),
            git_settings: git::Settings::default(),
            once_untracked: HashSet::new(),
            followed_folders: HashMap::new(),
        }
    }

    /// The secret files by their names alone, for a folder that is only glanced at.
    pub fn secrets_by_name(&mut self) -> Vec<PathBuf> {
        self.tree.survey(self.extent, &[]).of_kind(Kind::Secret).cloned().collect()
    }

    pub fn take_inventory(&mut self, purpose: Purpose, token_files: &TokenFiles, paths: &Paths) -> Inventory {
        let survey = self.tree.survey(self.extent, &self.places_of_followed_folders());
        let mut inventory = Inventory { is_cut_short: survey.is_cut_short, ..Inventory::default() };
        inventory.unlisted_folders.extend(survey.of_kind(Kind::Unlisted).cloned());
        for secret in survey.of_kind(Kind::Secret) {
            inventory
                .secrets
                .extend(secret.canonicalize().ok().filter(|target| target.is_file() || *target != *secret));
        }
        inventory
            .token_files
            .extend(survey.of_kind(Kind::MayHoldTokens).filter(|file| token_files.holds_token(file)).cloned());

        let checkouts = self.checkouts(&survey);
        self.leave_out_tracked(&mut inventory, &checkouts, purpose, paths);
        let gitlinks = self.indexes.values().flat_map(|index| &index.gitlinks).map(|folder| folder.join(".git"));
        for entry in survey.of_kind(Kind::Git).cloned().chain(gitlinks) {
            add_git_entry(&mut inventory, entry);
        }
        for config in inventory.git_folders.iter().map(|folder| folder.join("config")) {
            inventory.token_files.extend(token_files.holds_token(&config).then_some(config));
        }
        if purpose == Purpose::Writing {
            self.add_settings(&mut inventory, &survey, paths);
            self.follow_folders_of(&inventory.secrets);
        }
        inventory
    }

    fn checkouts(&self, survey: &Survey) -> BTreeSet<PathBuf> {
        let dot_gits = survey.of_kind(Kind::Git).filter(|entry| entry.ends_with(".git"));
        dot_gits.filter_map(|entry| entry.parent()).map(Path::to_owned).collect()
    }

    /// A tracked file that is hidden would break `git add -A`, and git would show its contents anyway.
    fn leave_out_tracked(
        &mut self,
        inventory: &mut Inventory,
        checkouts: &BTreeSet<PathBuf>,
        purpose: Purpose,
        paths: &Paths,
    ) {
        let mut questions: BTreeMap<&Path, BTreeSet<PathBuf>> = BTreeMap::new();
        if purpose == Purpose::Writing && checkouts.contains(&self.top) {
            questions.entry(&self.top).or_default();
        }
        for file in inventory.secrets.iter().chain(&inventory.token_files) {
            if let Some(checkout) = file.ancestors().find_map(|above| checkouts.get(above)) {
                questions.entry(checkout).or_default().insert(file.clone());
            }
        }
        self.indexes.retain(|checkout, _| checkouts.contains(checkout));
        for (checkout, files) in questions {
            let index = self.indexes.entry(checkout.to_owned()).or_default();
            index.refresh(checkout, files.clone(), paths);
            for file in files.iter().filter(|file| index.tracked.contains(*file)) {
                let was_untracked = identity(file).is_some_and(|file| self.once_untracked.contains(&file));
                if !was_untracked || git::has_contents_of(checkout, file, paths) {
                    inventory.secrets.remove(file);
                    inventory.token_files.remove(file);
                }
            }
        }
        self.once_untracked =
            inventory.secrets.iter().chain(&inventory.token_files).filter_map(|file| identity(file)).collect();
    }

    fn add_settings(&mut self, inventory: &mut Inventory, survey: &Survey, paths: &Paths) {
        self.git_settings.refresh(&self.top, paths);
        let hook_folders = inventory.git_folders.iter().map(|folder| folder.join("hooks"));
        let hook_folders: Vec<_> = hook_folders.chain(self.git_settings.hooks.clone()).collect();
        let hooks = hook_folders.iter().flat_map(fs::read_dir).flatten().flatten();
        let linked_hooks =
            hooks.filter(|hook| hook.file_type().is_ok_and(|kind| kind.is_symlink())).map(|hook| hook.path());

        let of_git = self.git_settings.sources.iter().chain(&hook_folders).cloned().chain(linked_hooks);
        for setting in of_git {
            let is_among_git_folders =
                |path: &PathBuf| inventory.git_folders.iter().any(|folder| path.starts_with(folder));
            inventory.settings.extend(setting.canonicalize().ok().filter(|target| !is_among_git_folders(target)));
        }
        for setting in survey.of_kind(Kind::Setting) {
            inventory.settings.extend(setting.canonicalize());
            inventory.settings.insert(setting.clone());
        }
        // Git's hooks may be in the top folder itself, which cannot be read-only.
        inventory.settings.retain(|setting| setting.starts_with(&self.top) && *setting != self.top);
    }

    fn follow_folders_of(&mut self, secrets: &BTreeSet<PathBuf>) {
        let folders = secrets.iter().filter_map(|secret| secret.parent());
        let folders = folders.filter(|folder| folder.starts_with(&self.top) && *folder != self.top);
        let mut earlier = std::mem::take(&mut self.followed_folders);
        for folder in folders {
            let Some(key) = identity(folder).filter(|_| self.followed_folders.len() < MOST_FOLLOWED_FOLDERS) else {
                continue;
            };
            if let Some(handle) = earlier.remove(&key).or_else(|| File::open(folder).ok()) {
                self.followed_folders.insert(key, handle);
            }
        }
    }

    fn places_of_followed_folders(&self) -> Vec<PathBuf> {
        let place = |folder: &File| fs::read_link(format!("/proc/self/fd/{}", folder.as_raw_fd())).ok();
        self.followed_folders.values().filter_map(place).filter(|folder| folder.starts_with(&self.top)).collect()
    }
}

fn add_git_entry(inventory: &mut Inventory, entry: PathBuf) {
    let Ok(metadata) = entry.symlink_metadata() else { return };
    if metadata.is_dir() {
        inventory.git_folders.extend(entry.canonicalize());
        return;
    }
    let folders = entry.parent().and_then(|checkout| git_folders(checkout).ok());
    let folders =
        folders.map(|(own, common)| vec![own, common]).filter(|folders| folders[0].is_dir()).unwrap_or_default();
    inventory.git_folders.extend(folders.iter().cloned());
    inventory.git_pointers.insert(entry, folders);
}
