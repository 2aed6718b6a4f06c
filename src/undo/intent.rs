//! What a call is known to be about to change and to destroy, read from its verdict.

use std::path::{Path, PathBuf};

use super::step::StepKind;
use crate::call::{Call, Class, Effects, Hazard, HazardKind, Operation, Verdict};
use crate::project::is_checkout;

pub struct Intent {
    /// The top of the session's checkout, with links followed.
    pub project: PathBuf,
    pub(super) kind: StepKind,
    /// One for each part, in the order in which they run.
    parts: Vec<Effects>,
    /// It may change files that it does not name.
    pub(super) is_open_ended: bool,
    /// It deletes something, and neither names that nor says where it is.
    pub(super) deletes_unknown: bool,
}

/// The files at or below a path whose present contents would be gone.
pub(super) struct Doomed<'a> {
    pub path: &'a Path,
    pub which: Which<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Which<'a> {
    All,
    /// Those whose names match one of these patterns. With none, any.
    Named(&'a [String]),
    Tracked,
    Untracked,
    /// Those that git neither tracks nor ignores.
    Unignored,
}

impl Intent {
    /// `None` for a call that cannot write.
    pub fn of(call: &Call, verdict: &Verdict, project: &Path) -> Option<Self> {
        let writes = |effects: &Effects| effects.unlisted_changes || !effects.writes.is_empty();
        if verdict.class == Class::Read && !verdict.effects.iter().any(writes) {
            return None;
        }
        let mut is_open_ended = false;
        let mut deletes_unknown = false;
        for (part, effects) in verdict.parts.iter().zip(&verdict.effects) {
            let names_nothing = effects.writes.is_empty() && effects.deletes.is_empty();
            is_open_ended |= effects.unlisted_changes || part.class == Class::Exec;
            is_open_ended |= part.class != Class::Read && names_nothing;
            let says_where = effects.hazards.iter().any(|hazard| !hazard.kind.is_only_a_place());
            deletes_unknown |= effects.unlisted_changes && part.class == Class::Delete && !says_where;
        }
        let kind = match call.operation() {
            Operation::Edit(_) if !is_open_ended => StepKind::Edit,
            _ if call.runs_in_background() => StepKind::Background,
            _ => StepKind::Command,
        };
        let project = project.canonicalize().unwrap_or_else(|_| project.to_owned());
        Some(Self { project, kind, parts: verdict.effects.clone(), is_open_ended, deletes_unknown })
    }

    fn hazards(&self) -> impl Iterator<Item = &Hazard> {
        self.parts.iter().flat_map(|part| &part.hazards)
    }

    /// The checkouts that its commands run in.
    pub(super) fn checkouts(&self) -> Vec<PathBuf> {
        let folders = self.hazards().filter(|hazard| hazard.kind == HazardKind::WorkIn);
        let folders = folders.filter_map(|hazard| hazard.path.canonicalize().ok());
        let checkout = |folder: PathBuf| folder.ancestors().find(|above| is_checkout(above)).map(Path::to_owned);
        let mut checkouts: Vec<_> = folders.filter_map(checkout).collect();
        checkouts.sort();
        checkouts.dedup();
        checkouts
    }

    /// Each folder comes before what it holds.
    pub(super) fn named_paths(&self) -> Vec<&Path> {
        let listed = self.parts.iter().flat_map(|part| [&part.writes, &part.deletes, &part.changed_folders]).flatten();
        let swept = self.hazards().filter(|hazard| matches!(hazard.kind, HazardKind::Sweep(_) | HazardKind::Mention));
        let mut paths: Vec<_> = listed.chain(swept.map(|hazard| &hazard.path)).map(PathBuf::as_path).collect();
        paths.retain(|path| path.is_absolute() && !is_of_the_kernel(path));
        paths.sort();
        paths.dedup();
        paths
    }

    pub(super) fn doomed(&self) -> Vec<Doomed<'_>> {
        let mut doomed = Vec::new();
        for (index, part) in self.parts.iter().enumerate() {
            doomed.extend(part.deletes.iter().map(|path| Doomed { path, which: Which::All }));
            for Hazard { path, kind } in &part.hazards {
                let which = match kind {
                    HazardKind::Overwrite if path.is_file() => Which::All,
                    HazardKind::CopyOver => Which::All,
                    HazardKind::Move if destroys_what_it_made(part, &self.parts[index + 1..]) => Which::All,
                    HazardKind::Sweep(names) => Which::Named(names),
                    HazardKind::DiscardTracked => Which::Tracked,
                    HazardKind::RemoveUntracked => Which::Untracked,
                    HazardKind::RemoveUnignored => Which::Unignored,
                    HazardKind::Overwrite | HazardKind::Move | HazardKind::WorkIn | HazardKind::Mention => continue,
                };
                doomed.push(Doomed { path, which });
            }
        }
        doomed.retain(|doomed| doomed.path.symlink_metadata().is_ok() && !is_of_the_kernel(doomed.path));
        doomed
    }
}

/// As in `mv data old && rm -r old`, where what is deleted is not there yet to be looked at.
fn destroys_what_it_made(moving: &Effects, later: &[Effects]) -> bool {
    let is_harmful = |hazard: &&Hazard| !hazard.kind.is_only_a_place();
    let harmed = later.iter().flat_map(|part| &part.hazards).filter(is_harmful).map(|hazard| &hazard.path);
    let mut destroyed = later.iter().flat_map(|part| &part.deletes).chain(harmed);
    let targets = moving.hazards.iter().filter(|hazard| hazard.kind == HazardKind::CopyOver);
    let targets: Vec<_> = targets.map(|hazard| &hazard.path).collect();
    destroyed.any(|path| targets.iter().any(|target| path.starts_with(target) || target.starts_with(path)))
}

/// Such a file holds nothing that could be put back.
fn is_of_the_kernel(path: &Path) -> bool {
    ["/dev", "/proc", "/sys"].iter().any(|folder| path.starts_with(folder)) && !path.starts_with("/dev/shm")
}
