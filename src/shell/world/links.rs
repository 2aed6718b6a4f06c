//! Finds the secrets and settings that lie elsewhere than their usual names say.
//!
//! `~/.zshrc` may be a link into a folder of dotfiles, and git may be told to take its hooks from `tools/hooks`.
//! Such a file is just as much a setting under its real name.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::{LISTS, Place, Repository, World, absolute, below, file_name, parent, text_of};
use crate::shell::Entry;

/// Real paths, in lower case. Each covers all that is below it.
type Targets = Vec<String>;

#[derive(Default)]
pub struct Linked {
    secrets: OnceCell<Targets>,
    settings: OnceCell<Targets>,
    /// By git folder.
    git_settings: RefCell<HashMap<String, Rc<Targets>>>,
}

impl World<'_> {
    /// Whether a link with a secret's name leads here. The path is in lower case.
    pub(super) fn is_linked_secret(&self, path: &str) -> bool {
        let targets = self.linked.secrets.get_or_init(|| {
            let project = self.follow(&text_of(self.context.project));
            let usual_names = LISTS.usual_secrets(&self.home, &project);
            let targets = usual_names.iter().filter_map(|path| self.target_of(path));
            // A link to a template, or to a virtual environment called `.env`, makes neither a secret.
            let is_ordinary = |target: &String| {
                LISTS.is_template(file_name(target)) || self.entry(&format!("{target}/pyvenv.cfg")).is_some()
            };
            targets.filter(|target| !is_ordinary(target)).collect()
        });
        targets.iter().any(|target| below(path, target).is_some())
    }

    /// Whether a link with a setting's name leads here, or git's own settings do.
    /// With `as_tree`, a folder that holds such a place counts too.
    pub(super) fn is_linked_setting(&self, place: &Place, as_tree: bool) -> bool {
        let path = place.real.to_lowercase();
        let project = self.follow(&text_of(self.context.project));
        // Whoever changes the whole project, or home, is asked about that itself.
        let is_too_wide = below(&project, &place.real).is_some() || below(&self.home, &place.real).is_some();
        let is_hit = |target: &String| {
            below(&path, target).is_some() || as_tree && !is_too_wide && below(target, &path).is_some()
        };

        let linked = self.linked.settings.get_or_init(|| self.find_linked_settings(&project));
        let repositories = [self.repository(&project), self.repository(&place.real)];
        linked.iter().any(is_hit)
            || repositories.iter().flatten().any(|repository| self.git_targets(repository).iter().any(is_hit))
    }

    fn find_linked_settings(&self, project: &str) -> Targets {
        let paths = self.context.paths;
        let mut usual_names = LISTS.settings.usual_places(&self.home, project);
        usual_names.push(text_of(&paths.config));
        for agent in self.context.agents {
            for folder in [text_of(&agent.user_folder), format!("{project}/{}", agent.project_folder)] {
                usual_names.extend(agent.settings.iter().map(|name| format!("{folder}/{name}")));
            }
        }
        usual_names.iter().flat_map(|path| self.targets_in(path)).collect()
    }

    /// The hooks that git would run, and the files that its settings include.
    fn git_targets(&self, repository: &Repository) -> Rc<Targets> {
        if let Some(known) = self.linked.git_settings.borrow().get(&repository.git) {
            return known.clone();
        }
        let top = repository.top.as_deref().unwrap_or(&repository.git);
        let mut places = vec![format!("{}/hooks", repository.common), format!("{}/config", repository.common)];
        for setting in self.git_settings(top, &[]).unwrap_or_default() {
            let path = self.expand_home(&setting.value);
            let is_include = setting.key.starts_with("include") && setting.key.ends_with(".path");
            if setting.key == "core.hookspath" && !path.is_empty() {
                places.extend(absolute(Some(top), &path));
            } else if is_include && let Some(file) = absolute(Some(top), &setting.file) {
                places.extend(absolute(Some(parent(&file)), &path));
            }
        }
        let mut targets: Targets = places.iter().map(|place| self.follow(place).to_lowercase()).collect();
        targets.extend(places.iter().flat_map(|place| self.targets_in(place)));
        let targets = Rc::new(targets);
        self.linked.git_settings.borrow_mut().insert(repository.git.clone(), targets.clone());
        targets
    }

    /// Where a path leads if a link is on the way, and where the links in it lead if it is a folder.
    fn targets_in(&self, path: &str) -> Targets {
        if self.entry_on_disk(path).is_none() {
            return Targets::new();
        }
        let mut targets = Targets::from_iter(self.target_of(path));
        for (name, entry) in self.list_on_disk(path) {
            if matches!(entry, Entry::Link(_)) {
                targets.extend(self.target_of(&format!("{path}/{name}")));
            }
        }
        targets
    }

    fn target_of(&self, path: &str) -> Option<String> {
        self.entry_on_disk(path)?;
        let target = self.follow(path);
        // People point a file at /dev/null to be rid of it.
        (target != path && !target.starts_with("/dev/")).then(|| target.to_lowercase())
    }
}
