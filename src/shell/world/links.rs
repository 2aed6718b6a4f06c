//! Finds the secrets and settings that lie elsewhere than their usual names say.
//!
//! `~/.zshrc` may be a link into a folder of dotfiles, and git may be told to take its hooks from `tools/hooks`.
//! Such a file is just as much a setting under its real name.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::{Extent, LISTS, Place, Repository, World, absolute, below, file_name, parent, text_of};
use crate::shell::Entry;

/// Real paths, in lower case. Each covers all that is below it.
type Targets = Vec<String>;

/// Each of these is looked up when it is first needed, and kept for the rest of the call.
#[derive(Default)]
pub struct Linked {
    secrets: OnceCell<Targets>,
    settings: OnceCell<Targets>,
    /// By git folder.
    git_settings: RefCell<HashMap<String, Rc<Targets>>>,
}

/// Whether a link with a secret's name leads here. The path is in lower case.
pub fn is_linked_secret(world: &World, path: &str) -> bool {
    let targets = world.linked.secrets.get_or_init(|| find_linked_secrets(world));
    targets.iter().any(|target| below(path, target).is_some())
}

fn find_linked_secrets(world: &World) -> Targets {
    let project = world.follow(&text_of(world.context.project));
    let mut targets = Targets::new();
    for path in LISTS.usual_secrets(&world.home, &project) {
        let Some(target) = target_of(world, &path) else { continue };
        // A link to a template, or to a virtual environment called `.env`, makes neither a secret.
        let is_ordinary =
            LISTS.is_template(file_name(&target)) || world.entry(&format!("{target}/pyvenv.cfg")).is_some();
        if !is_ordinary {
            targets.push(target);
        }
    }
    targets
}

/// Whether a link with a setting's name leads here, or git's own settings do.
/// For a tree, a folder that holds such a place counts too.
pub fn is_linked_setting(world: &World, place: &Place, extent: Extent) -> bool {
    let path = place.real.to_lowercase();
    let project = world.follow(&text_of(world.context.project));
    // A change to the whole project, or to all of home, is asked about for that reason already.
    let is_too_wide = below(&project, &place.real).is_some() || below(&world.home, &place.real).is_some();
    let counts_contents = extent == Extent::Tree && !is_too_wide;
    let is_hit = |target: &String| {
        let lies_in_target = below(&path, target).is_some();
        let holds_target = below(target, &path).is_some();
        lies_in_target || (counts_contents && holds_target)
    };

    let linked = world.linked.settings.get_or_init(|| find_linked_settings(world, &project));
    let repositories = [world.repository(&project), world.repository(&place.real)];
    if linked.iter().any(is_hit) {
        return true;
    }
    repositories.iter().flatten().any(|repository| git_targets(world, repository).iter().any(is_hit))
}

fn find_linked_settings(world: &World, project: &str) -> Targets {
    let mut usual_names = LISTS.settings.usual_places(&world.home, project);
    usual_names.push(text_of(&world.context.paths.config));
    for agent in world.context.agents {
        for folder in [text_of(&agent.user_folder), format!("{project}/{}", agent.project_folder)] {
            usual_names.extend(agent.settings.iter().map(|name| format!("{folder}/{name}")));
        }
    }
    usual_names.iter().flat_map(|path| targets_in(world, path)).collect()
}

/// Where the hooks and the settings of a repository really are.
fn git_targets(world: &World, repository: &Repository) -> Rc<Targets> {
    if let Some(known) = world.linked.git_settings.borrow().get(&repository.git) {
        return known.clone();
    }
    let places = git_places(world, repository);
    let mut targets: Targets = places.iter().map(|place| world.follow(place).to_lowercase()).collect();
    for place in &places {
        targets.extend(targets_in(world, place));
    }
    let targets = Rc::new(targets);
    world.linked.git_settings.borrow_mut().insert(repository.git.clone(), targets.clone());
    targets
}

/// The hooks that git would run, its settings, and the files that those include.
fn git_places(world: &World, repository: &Repository) -> Vec<String> {
    let top = repository.top.as_deref().unwrap_or(&repository.git);
    let mut places = vec![format!("{}/hooks", repository.common), format!("{}/config", repository.common)];
    for setting in world.git_settings(top, &[]).unwrap_or_default() {
        let path = world.expand_home(&setting.value);
        let is_include = setting.key.starts_with("include") && setting.key.ends_with(".path");
        if setting.key == "core.hookspath" && !path.is_empty() {
            places.extend(absolute(Some(top), &path));
        } else if is_include && let Some(file) = absolute(Some(top), &setting.file) {
            places.extend(absolute(Some(parent(&file)), &path));
        }
    }
    places
}

/// Where a path leads if a link is on the way, and where the links in it lead if it is a folder.
fn targets_in(world: &World, path: &str) -> Targets {
    if world.entry_on_disk(path).is_none() {
        return Targets::new();
    }
    let mut targets = Targets::from_iter(target_of(world, path));
    for (name, entry) in world.list_on_disk(path) {
        if matches!(entry, Entry::Link(_)) {
            targets.extend(target_of(world, &format!("{path}/{name}")));
        }
    }
    targets
}

/// Where a path leads, if it exists and a link is on the way.
fn target_of(world: &World, path: &str) -> Option<String> {
    world.entry_on_disk(path)?;
    let target = world.follow(path);
    // People point a file at /dev/null to be rid of it.
    if target == path || target.starts_with("/dev/") {
        return None;
    }
    Some(target.to_lowercase())
}
