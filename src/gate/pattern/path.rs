//! Matches a file or anything under a folder, in the manner of a `.gitignore` line.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use globset::{GlobBuilder, GlobMatcher};

use super::{Fit, Stance};
use crate::gate::{MatchContext, context};
use crate::shell::{Part, Searched};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Anchor {
    Root,
    Home,
    /// The top of any checkout of the project.
    Project,
    /// A bare name, or a pattern that starts with `**`.
    AnyDepth,
}

#[derive(Debug, Clone)]
pub struct PathPattern {
    /// What the text may mean. A pattern that lets calls through has only its first meaning.
    readings: Vec<Reading>,
}

#[derive(Debug, Clone)]
struct Reading {
    anchor: Anchor,
    /// The names before the first wildcard.
    base: PathBuf,
    rest: Option<GlobMatcher>,
    /// It is written without a `./` that would tie it to the top.
    floats: bool,
    stance: Stance,
}

impl PathPattern {
    pub fn new(text: &str, stance: Stance) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "a path cannot be empty; `./` is the whole project");
        if stance == Stance::Loosen {
            return Ok(Self { readings: vec![Reading::new(text, stance)?] });
        }
        // People write `*.{js, ts}` and `db/**.sql`, which a glob takes for something else.
        let text = text.trim().replace("**.", "**/*.");
        let text = &if text.contains('{') { text.replace(", ", ",") } else { text };
        let as_glob = Reading::new(text, stance);
        // `app/[id]/` is more often a folder's name than a choice of letters.
        let as_names = ["[]", "[]{}"].map(|brackets| with_plain(brackets, text));
        let as_names =
            as_names.iter().filter(|plain| *plain != text).filter_map(|plain| Reading::new(plain, stance).ok());
        let mut readings: Vec<Reading> = as_names.collect();
        match as_glob {
            Ok(glob) => readings.push(glob),
            Err(_) if text.contains(']') && !readings.is_empty() => {}
            Err(error) => return Err(error),
        }
        Ok(Self { readings })
    }

    /// `path` is absolute, with its symlinks followed.
    pub fn matches(&self, path: &Path, scene: &MatchContext) -> bool {
        self.readings.iter().any(|reading| reading.matches(path, scene))
    }

    /// `Maybe` where the part goes through a folder that holds such a file.
    pub fn is_read_by(&self, part: &Part, scene: &MatchContext) -> Fit {
        let finds =
            |search: &Searched| self.matches_below(&search.folder, search.depth, |file| search.takes(file), scene);
        if part.reads.iter().any(|file| self.matches(file, scene)) {
            Fit::Yes
        } else if part.searched.iter().any(finds) {
            Fit::Maybe
        } else {
            Fit::No
        }
    }

    /// `Maybe` where the part moves, replaces or deletes a folder that holds such a file.
    pub fn is_changed_by(&self, part: &Part, scene: &MatchContext) -> Fit {
        let takes_it = |folder: &PathBuf| self.readings.iter().any(|reading| reading.lies_under(folder, scene));
        if context::changes(part).any(|file| self.matches(file, scene)) || part.deletes.iter().any(takes_it) {
            Fit::Yes
        } else if part.changed_folders.iter().any(|folder| self.matches_below(folder, None, |_| true, scene)) {
            Fit::Maybe
        } else {
            Fit::No
        }
    }

    /// Whether a file below the folder matches, of those that are taken. True if there are too many to tell.
    fn matches_below(
        &self,
        folder: &Path,
        depth: Option<usize>,
        takes: impl Fn(&Path) -> bool,
        scene: &MatchContext,
    ) -> bool {
        self.readings.iter().any(|reading| {
            let bases = reading.bases(folder, scene);
            let is_inside = |base: &PathBuf| reading.strip(folder, base).is_some();
            let fits = |file: &Path| reading.fits(file, &bases) || reading.fits_at_any_depth(file, scene);
            let has_match = |files: &[PathBuf]| files.iter().any(|file| takes(file) && fits(file));
            let walk = |start: &Path, depth| {
                scene.surroundings.files_under(start, depth).is_none_or(|files| has_match(&files))
            };
            if bases.iter().any(is_inside) || reading.may_lie_at_any_depth(scene) {
                return walk(folder, depth);
            }
            // Only the part of the tree that the pattern names need be looked at.
            bases.iter().any(|base| {
                let Some(steps) = reading.strip(base, folder).map(|below| below.iter().count()) else { return false };
                depth.is_none_or(|depth| steps <= depth) && walk(base, depth.map(|depth| depth - steps))
            })
        })
    }
}

fn with_plain(brackets: &str, text: &str) -> String {
    let plain = |letter: char| if brackets.contains(letter) { format!("[{letter}]") } else { letter.into() };
    text.chars().map(plain).collect()
}

impl Reading {
    fn new(text: &str, stance: Stance) -> Result<Self> {
        let (anchor, relative) = match text {
            "~" => (Anchor::Home, String::new()),
            "." => (Anchor::Project, String::new()),
            _ if text.starts_with("~/") => (Anchor::Home, text[2..].to_owned()),
            _ if text.starts_with('/') => (Anchor::Root, text.to_owned()),
            _ if !text.contains('/') && text != ".." => (Anchor::AnyDepth, format!("**/{text}")),
            _ if text.starts_with("**") => (Anchor::AnyDepth, text.to_owned()),
            _ => (Anchor::Project, text.to_owned()),
        };
        let names: Vec<&str> = relative.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        ensure!(!names.contains(&".."), "`{text}` has `..` in it; start the path with `/` or `~/` instead");
        let literal = names.iter().take_while(|name| !name.contains(['*', '?', '[', '{', '\\'])).count();
        let glob = |names: &[&str]| {
            let glob = names.join("/");
            GlobBuilder::new(&glob).literal_separator(true).case_insensitive(stance == Stance::Tighten).build()
        };
        let rest = match &names[literal..] {
            [] | ["**"] => None,
            names => Some(glob(names)?.compile_matcher()),
        };
        let floats = !text.starts_with("./");
        Ok(Self { anchor, base: names[..literal].iter().collect(), rest, floats, stance })
    }

    fn matches(&self, path: &Path, scene: &MatchContext) -> bool {
        self.fits(path, &self.bases(path, scene)) || self.fits_at_any_depth(path, scene)
    }

    fn fits(&self, path: &Path, bases: &[PathBuf]) -> bool {
        let fits = |below: PathBuf| {
            self.rest.as_ref().is_none_or(|rest| below.ancestors().any(|up| up != Path::new("") && rest.is_match(up)))
        };
        bases.iter().filter_map(|base| self.strip(path, base)).any(fits)
    }

    /// In a `.gitignore`, `migrations/` is that folder at any depth. So it is here, if the project's top has none.
    fn may_lie_at_any_depth(&self, scene: &MatchContext) -> bool {
        let is_loose = self.anchor == Anchor::Project && self.floats && self.stance == Stance::Tighten;
        let is_missing = |first| !scene.surroundings.exists(&scene.project.worktree.join(first));
        is_loose && self.base.iter().next().is_some_and(is_missing)
    }

    fn fits_at_any_depth(&self, path: &Path, scene: &MatchContext) -> bool {
        let Some(checkout) = scene.checkout_of(path) else { return false };
        let folders = path.ancestors().take_while(|folder| *folder != checkout);
        let bases: Vec<PathBuf> = folders.map(|folder| folder.join(&self.base)).collect();
        self.fits(path, &bases) && self.may_lie_at_any_depth(scene)
    }

    /// Whether deleting the folder would take what the pattern names with it.
    fn lies_under(&self, folder: &Path, scene: &MatchContext) -> bool {
        self.anchor != Anchor::AnyDepth
            && self.bases(folder, scene).iter().any(|base| self.strip(base, folder).is_some())
    }

    /// The folders from which the rest of the pattern is matched.
    fn bases(&self, path: &Path, scene: &MatchContext) -> Vec<PathBuf> {
        let resolve = |path: &Path| scene.surroundings.resolve(path);
        let checkout = scene.checkout_of(path);
        let base = match (self.anchor, self.stance) {
            (Anchor::Home, _) => scene.home.join(&self.base),
            (Anchor::Root, _) => {
                // On macOS `/tmp` and `/etc` are links.
                let mut names = self.base.iter();
                let top = resolve(&Path::new("/").join(names.next().unwrap_or_default()));
                top.join(names.as_path())
            }
            (Anchor::AnyDepth, Stance::Tighten) => return vec!["/".into()],
            (Anchor::Project, Stance::Tighten) => checkout.unwrap_or(&scene.project.worktree).join(&self.base),
            (Anchor::Project | Anchor::AnyDepth, Stance::Loosen) => {
                let Some(checkout) = checkout else { return Vec::new() };
                // A session started in the home folder does not make all of it "the project".
                let is_all_of_home = scene.home.starts_with(checkout.join(&self.base)) && self.rest.is_none();
                if is_all_of_home || path.iter().any(|name| name.eq_ignore_ascii_case(".git")) {
                    return Vec::new();
                }
                checkout.join(&self.base)
            }
        };
        match self.stance {
            // An agent could make the folder a link to somewhere else.
            Stance::Loosen => vec![base],
            Stance::Tighten => {
                let in_project = self.base_in_project(checkout.unwrap_or(&scene.project.worktree), scene);
                [base].into_iter().chain(in_project).flat_map(|base| [resolve(&base), base]).collect()
            }
        }
    }

    /// In a `.gitignore`, a leading slash is the project's top. So it is here, unless only the root has such a place.
    fn base_in_project(&self, checkout: &Path, scene: &MatchContext) -> Option<PathBuf> {
        let exists = |path: &Path| scene.surroundings.exists(path);
        let in_project = (self.anchor == Anchor::Root).then(|| checkout.join(&self.base))?;
        let Some(first) = self.base.iter().next() else { return self.rest.is_some().then_some(in_project) };
        let is_meant = exists(&checkout.join(first)) || !exists(&Path::new("/").join(first));
        is_meant.then_some(in_project)
    }

    fn strip(&self, path: &Path, base: &Path) -> Option<PathBuf> {
        let same = |a: Component, b: Component| {
            a == b || (self.stance == Stance::Tighten && a.as_os_str().eq_ignore_ascii_case(b))
        };
        let mut names = path.components();
        base.components().all(|name| names.next().is_some_and(|found| same(found, name))).then(|| names.collect())
    }
}
