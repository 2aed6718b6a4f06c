//! An analysed call in its place: all that a rule can be matched against.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::ToolCall;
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
pub struct Scene<'a> {
    pub call: &'a ToolCall,
    pub parts: &'a [Part],
    /// With symlinks followed, as the paths of the parts are. So is `home`.
    pub project: &'a Project,
    pub home: &'a Path,
    pub surroundings: &'a dyn Surroundings,
}

impl Scene<'_> {
    /// The checkout of the project that holds a path.
    pub fn checkout_of<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let worktrees = self.project.root.join(".claude/worktrees");
        path.ancestors().find(|above| {
            *above == self.project.worktree || *above == self.project.root || above.parent() == Some(&worktrees)
        })
    }

    /// A path as seen from the top of its checkout.
    pub fn within_project<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.strip_prefix(self.checkout_of(path)?).ok()
    }
}

/// What a part writes or deletes, as far as it says.
pub fn changes(part: &Part) -> impl Iterator<Item = &PathBuf> + Clone {
    part.writes.iter().chain(&part.deletes)
}

/// Every file that a part is known to touch.
pub fn paths(part: &Part) -> impl Iterator<Item = &PathBuf> + Clone {
    part.reads.iter().chain(changes(part))
}
