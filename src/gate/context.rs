//! Holds all that a rule can be matched against: an analysed call, its project and the files around it.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::call::{AgentFiles, Call};
use crate::project::Project;
use crate::shell::Part;

/// The bounded questions that rules ask about files.
pub trait Surroundings {
    /// The path with its symlinks followed, as far as it exists.
    fn resolve(&self, path: &Path) -> PathBuf;

    fn exists(&self, path: &Path) -> bool;

    /// The files in a folder, down to a depth. `None` if there are too many to list.
    fn files_under(&self, folder: &Path, depth: Option<usize>) -> Option<Rc<[PathBuf]>>;

    /// The size of the files that a path or glob names from `folder`. `None` if there are too many to count.
    fn bytes_named(&self, folder: &Path, name: &str) -> Option<u64>;
}

#[derive(Clone, Copy)]
pub struct MatchContext<'a> {
    pub call: &'a Call,
    pub parts: &'a [Part],
    /// With symlinks followed, as the paths of the parts are. So is `home`.
    pub project: &'a Project,
    pub home: &'a Path,
    pub agents: &'a [AgentFiles],
    pub surroundings: &'a dyn Surroundings,
}

impl MatchContext<'_> {
    /// The checkout of the project that holds a path.
    pub fn checkout_of<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let Project { root, worktree } = self.project;
        path.ancestors().find(|above| above == worktree || above == root || self.is_agents_worktree(above))
    }

    /// Whether the folder lies directly in a place of the main checkout where an agent makes its worktrees.
    fn is_agents_worktree(&self, folder: &Path) -> bool {
        let Some(parent) = folder.parent() else { return false };
        let Ok(parent) = parent.strip_prefix(&self.project.root) else { return false };
        let mut places = self.agents.iter().filter_map(|agent| agent.worktrees);
        places.any(|place| parent == Path::new(place))
    }

    /// A path as seen from the top of its checkout.
    pub fn within_project<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let checkout = self.checkout_of(path)?;
        path.strip_prefix(checkout).ok()
    }
}

/// What a part writes or deletes, as far as it says.
pub fn changed_files(part: &Part) -> impl Iterator<Item = &PathBuf> + Clone {
    part.writes.iter().chain(&part.deletes)
}

/// Every file that a part is known to touch.
pub fn touched_files(part: &Part) -> impl Iterator<Item = &PathBuf> + Clone {
    part.reads.iter().chain(changed_files(part))
}
