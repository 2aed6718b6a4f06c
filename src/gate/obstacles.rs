//! Finds what in a part's text shows that it would fail inside the walls, or would see something else there.
//!
//! Each obstacle is worded to follow "it". None of this keeps a call in: the kernel does that.

use std::path::{Path, PathBuf};

use super::context::changed_files;
use super::{MatchContext, wildcard};
use crate::call::{Access, Endpoint, Openings};
use crate::shell::{Part, PartKind};
use crate::text::clip;

const MAX_QUOTED_COLUMNS: usize = 80;
/// On macOS the first is a link to the second.
const TEMPORARY_FOLDERS: [&str; 2] = ["/tmp", "/private/tmp"];
/// A program that is given a path in one of these is taken to only read it.
const SYSTEM_FOLDERS: [&str; 12] =
    ["/bin", "/dev", "/etc", "/lib", "/lib64", "/nix", "/opt", "/proc", "/sbin", "/sys", "/usr", "/System"];
/// The walls have their own of these.
const REPLACED_FOLDERS: [&str; 3] = ["/proc", "/dev", "/sys/fs/cgroup"];
const SAME_INSIDE: [&str; 8] = [
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/proc/version",
    "/dev/null",
    "/dev/zero",
    "/dev/urandom",
    "/dev/fd",
    "/dev/stdin",
];

/// The walls that one call would run in.
pub struct Obstacles<'a> {
    pub context: &'a MatchContext<'a>,
    pub access: Access,
    pub openings: &'a Openings,
    /// Whether the proxy would let a connection through unasked.
    pub is_open_host: &'a dyn Fn(&Endpoint) -> bool,
}

/// Where a path lies, as seen from inside the walls.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Writable,
    /// In the private temporary folder.
    Temporary,
    /// In the checkout, but always read-only.
    Protected,
    Elsewhere,
}

impl Obstacles<'_> {
    pub fn of(&self, part: &Part) -> Option<String> {
        let own = part.needs.outside.clone().or_else(|| match self.access {
            Access::Read => self.for_read(part),
            _ => self.hosts(part).or_else(|| self.files(part)),
        });
        own.or_else(|| part.wrapped.iter().find_map(|inner| self.of(inner)))
    }

    fn for_read(&self, part: &Part) -> Option<String> {
        let is_replaced = |path: &&PathBuf| lies_in_any(path, &REPLACED_FOLDERS) && !lies_in_any(path, &SAME_INSIDE);
        let looks_at_system = part.needs.sees_system || named_paths(part).any(|path| is_replaced(&path));
        if looks_at_system {
            return Some("reports on the system".into());
        }
        part.needs.is_toolchain.then(|| "needs its toolchain's own files".into())
    }

    fn hosts(&self, part: &Part) -> Option<String> {
        let is_reachable = |host: &&Endpoint| host.is_this_machine() || (self.is_open_host)(host);
        let host = part.needs.hosts.iter().find(|host| !is_reachable(host))?;
        Some(format!("connects to {}", host.pattern()))
    }

    fn files(&self, part: &Part) -> Option<String> {
        let exists = |path: &Path| self.context.surroundings.exists(path);
        if part.kind == PartKind::Command
            && let Some(folder) = &part.folder
            && self.place_of(folder) == Place::Elsewhere
        {
            return Some(format!("runs in {}", self.shown(folder)));
        }
        for path in changed_files(part).chain(&part.changed_folders) {
            let is_changeable = match self.place_of(path) {
                Place::Writable => true,
                // The real one would stay.
                Place::Temporary => !(part.deletes.contains(path) && exists(path)),
                Place::Protected => false,
                Place::Elsewhere => lies_in_any(path, &["/dev/shm", "/dev/fd", "/dev/tty"]),
            };
            if !is_changeable {
                return Some(format!("changes {}", self.shown(path)));
            }
        }
        // A word such as `/api/users` is no path at all.
        let is_real =
            |path: &Path| exists(path) || path.parent().is_some_and(|above| above.parent().is_some() && exists(above));
        let is_users = |path: &&PathBuf| path.starts_with(self.context.home) || !lies_in_any(path, &SYSTEM_FOLDERS);
        let is_elsewhere = |path: &&PathBuf| self.place_of(path) == Place::Elsewhere && path.parent().is_some();
        let may_change = part.needs.may_change.iter().filter(is_elsewhere).filter(is_users);
        if let Some(path) = may_change.filter(|path| !self.is_opened(path)).find(|path| is_real(path)) {
            return Some(format!("may change {}", self.shown(path)));
        }
        // Such a folder cannot be shown without all that the walls hide in it.
        let holds_too_much = |path: &&PathBuf| {
            let holds_checkout =
                self.context.project.worktree.starts_with(path) && **path != self.context.project.worktree;
            path.starts_with(self.context.home) && (holds_checkout || *path == self.context.home)
        };
        named_paths(part).find(holds_too_much).map(|path| format!("looks through {}", self.shown(path)))
    }

    fn is_opened(&self, path: &Path) -> bool {
        self.openings.reads.iter().chain(&self.openings.sockets).any(|opening| path.starts_with(opening))
    }

    fn place_of(&self, path: &Path) -> Place {
        let context = self.context;
        if self.openings.writes.iter().any(|opening| path.starts_with(opening)) {
            return Place::Writable;
        }
        if let Ok(inside) = path.strip_prefix(&context.project.worktree) {
            let is_protected = |name: &str| inside.starts_with(name);
            let is_agents = context.agents.iter().any(|agent| is_protected(agent.project_folder));
            let is_closed_git = is_protected(".git") && self.access != Access::WorkWithGit;
            return if is_agents || is_closed_git { Place::Protected } else { Place::Writable };
        }
        let in_temporary = TEMPORARY_FOLDERS.iter().find_map(|top| Some((top, path.strip_prefix(top).ok()?)));
        let Some((top, rest)) = in_temporary else { return Place::Elsewhere };
        // A folder that is in the real one already is somebody's, and the private one has none of its files.
        let is_in_real_folder =
            rest.iter().next().is_some_and(|first| context.surroundings.exists(&Path::new(top).join(first).join(".")));
        if is_in_real_folder { Place::Elsewhere } else { Place::Temporary }
    }

    fn shown(&self, path: &Path) -> String {
        let text = match path.strip_prefix(self.context.home) {
            Ok(rest) => format!("~/{}", rest.display()),
            Err(_) => path.display().to_string(),
        };
        clip(&text, MAX_QUOTED_COLUMNS)
    }
}

/// The paths that a part reads, searches, lists or mentions.
pub fn named_paths(part: &Part) -> impl Iterator<Item = &PathBuf> {
    read_paths(part).chain(&part.needs.named)
}

pub fn read_paths(part: &Part) -> impl Iterator<Item = &PathBuf> {
    part.reads.iter().chain(part.searched.iter().map(|searched| &searched.folder))
}

/// The agent's own folder for temporary files, if the path lies in one.
pub fn scratch_folder_of<'p>(path: &'p Path, context: &MatchContext) -> Option<&'p Path> {
    let is_scratch = |folder: &&Path| {
        let mut patterns = context.agents.iter().filter_map(|agent| agent.scratch);
        patterns.any(|pattern| wildcard(pattern, &folder.to_string_lossy()))
    };
    path.ancestors().filter(is_scratch).last()
}

fn lies_in_any(path: &Path, folders: &[&str]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
