//! Matches a file or anything under a folder, in the manner of a `.gitignore` line.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use globset::{GlobBuilder, GlobMatcher};

use super::{Fit, Stance};
use crate::gate::MatchContext;
use crate::gate::context::changed_files;
use crate::shell::{Part, Searched};

const GLOB_CHARACTERS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// Where a pattern starts.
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

/// One meaning of a pattern's text.
#[derive(Debug, Clone)]
struct Reading {
    anchor: Anchor,
    /// The names before the first wildcard.
    base: PathBuf,
    /// The names from the first wildcard on. `None` takes all that is under the base.
    rest: Option<GlobMatcher>,
    /// It is written with a `./`, which ties it to the top of the checkout.
    is_tied_to_top: bool,
    stance: Stance,
}

impl PathPattern {
    pub fn new(text: &str, stance: Stance) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "a path cannot be empty; `./` is the whole project");
        let readings = match stance {
            Stance::Loosen => vec![Reading::new(text, stance)?],
            Stance::Tighten => wide_readings(text)?,
        };
        Ok(Self { readings })
    }

    /// `path` is absolute, with its symlinks followed.
    pub fn matches(&self, path: &Path, context: &MatchContext) -> bool {
        self.readings.iter().any(|reading| reading.matches(path, context))
    }

    /// `Maybe` where the part goes through a folder that holds such a file.
    pub fn is_read_by(&self, part: &Part, context: &MatchContext) -> Fit {
        if part.reads.iter().any(|file| self.matches(file, context)) {
            return Fit::Yes;
        }
        let may_find_match =
            |search: &Searched| self.matches_below(&search.folder, search.depth, |file| search.takes(file), context);
        if part.searched.iter().any(may_find_match) {
            return Fit::Maybe;
        }
        Fit::No
    }

    /// `Maybe` where the part moves, replaces or deletes a folder that holds such a file.
    pub fn is_changed_by(&self, part: &Part, context: &MatchContext) -> Fit {
        if changed_files(part).any(|file| self.matches(file, context)) {
            return Fit::Yes;
        }
        if part.deletes.iter().any(|folder| self.lies_under(folder, context)) {
            return Fit::Yes;
        }
        if part.changed_folders.iter().any(|folder| self.matches_below(folder, None, |_| true, context)) {
            return Fit::Maybe;
        }
        Fit::No
    }

    fn lies_under(&self, folder: &Path, context: &MatchContext) -> bool {
        self.readings.iter().any(|reading| reading.lies_under(folder, context))
    }

    /// Whether a file below the folder matches, of those that are taken. True if there are too many to tell.
    fn matches_below(
        &self,
        folder: &Path,
        depth: Option<usize>,
        takes: impl Fn(&Path) -> bool,
        context: &MatchContext,
    ) -> bool {
        self.readings.iter().any(|reading| reading.matches_below(folder, depth, &takes, context))
    }
}

/// All that the author of an ask or deny rule may have meant by the text.
fn wide_readings(text: &str) -> Result<Vec<Reading>> {
    // People write `*.{js, ts}` and `db/**.sql`, which a glob takes for something else.
    let mut text = text.trim().replace("**.", "**/*.");
    if text.contains('{') {
        text = text.replace(", ", ",");
    }

    // `app/[id]/` is more often a folder's name than a choice of letters.
    let mut readings = Vec::new();
    for brackets in ["[]", "[]{}"] {
        let escaped = escape_brackets(brackets, &text);
        if escaped != text
            && let Ok(reading) = Reading::new(&escaped, Stance::Tighten)
        {
            readings.push(reading);
        }
    }

    let may_be_only_names = text.contains(']') && !readings.is_empty();
    match Reading::new(&text, Stance::Tighten) {
        Ok(as_glob) => readings.push(as_glob),
        Err(_) if may_be_only_names => {}
        Err(error) => return Err(error),
    }
    Ok(readings)
}

/// Makes each of the `brackets` in a glob stand for itself.
fn escape_brackets(brackets: &str, text: &str) -> String {
    let escape = |letter: char| if brackets.contains(letter) { format!("[{letter}]") } else { letter.into() };
    text.chars().map(escape).collect()
}

/// Where the text starts, and the glob from there on.
fn split_anchor(text: &str) -> (Anchor, String) {
    match text {
        "~" => (Anchor::Home, String::new()),
        "." => (Anchor::Project, String::new()),
        _ if text.starts_with("~/") => (Anchor::Home, text["~/".len()..].to_owned()),
        _ if text.starts_with('/') => (Anchor::Root, text.to_owned()),
        _ if !text.contains('/') && text != ".." => (Anchor::AnyDepth, format!("**/{text}")),
        _ if text.starts_with("**") => (Anchor::AnyDepth, text.to_owned()),
        _ => (Anchor::Project, text.to_owned()),
    }
}

fn compile_glob(glob: &str, stance: Stance) -> Result<GlobMatcher> {
    let ignores_case = stance == Stance::Tighten;
    let glob = GlobBuilder::new(glob).literal_separator(true).case_insensitive(ignores_case).build()?;
    Ok(glob.compile_matcher())
}

impl Reading {
    fn new(text: &str, stance: Stance) -> Result<Self> {
        let (anchor, relative) = split_anchor(text);
        let names: Vec<&str> = relative.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        ensure!(!names.contains(&".."), "`{text}` has `..` in it; start the path with `/` or `~/` instead");

        let plain_count = names.iter().take_while(|name| !name.contains(GLOB_CHARACTERS)).count();
        let (plain_names, glob_names) = names.split_at(plain_count);
        let rest = match glob_names {
            [] | ["**"] => None,
            _ => Some(compile_glob(&glob_names.join("/"), stance)?),
        };
        Ok(Self { anchor, base: plain_names.iter().collect(), rest, is_tied_to_top: text.starts_with("./"), stance })
    }

    fn matches(&self, path: &Path, context: &MatchContext) -> bool {
        self.fits(path, &self.bases(path, context)) || self.fits_at_any_depth(path, context)
    }

    fn matches_below(
        &self,
        folder: &Path,
        depth: Option<usize>,
        takes: impl Fn(&Path) -> bool,
        context: &MatchContext,
    ) -> bool {
        let bases = self.bases(folder, context);
        let fits = |file: &Path| self.fits(file, &bases) || self.fits_at_any_depth(file, context);
        let has_match_under = |start: &Path, depth| match context.surroundings.files_under(start, depth) {
            Some(files) => files.iter().any(|file| takes(file) && fits(file)),
            None => true,
        };

        let is_inside_a_base = bases.iter().any(|base| self.strip(folder, base).is_some());
        if is_inside_a_base || self.may_lie_at_any_depth(context) {
            return has_match_under(folder, depth);
        }

        // Only the part of the tree that the pattern names need be looked at.
        for base in &bases {
            let Some(way_down) = self.strip(base, folder) else { continue };
            let steps = way_down.iter().count();
            if depth.is_some_and(|depth| steps > depth) {
                continue;
            }
            let depth_left = depth.map(|depth| depth - steps);
            if has_match_under(base, depth_left) {
                return true;
            }
        }
        false
    }

    /// Whether the path lies under one of the bases, and fits the rest of the pattern from there.
    fn fits(&self, path: &Path, bases: &[PathBuf]) -> bool {
        let mut below_bases = bases.iter().filter_map(|base| self.strip(path, base));
        below_bases.any(|below| self.fits_rest(&below))
    }

    /// A glob that matches a folder matches all that is in it.
    fn fits_rest(&self, below_base: &Path) -> bool {
        let Some(rest) = &self.rest else { return true };
        below_base.ancestors().any(|above| above != Path::new("") && rest.is_match(above))
    }

    /// In a `.gitignore`, `migrations/` is that folder at any depth. So it is here, if the project's top has none.
    fn may_lie_at_any_depth(&self, context: &MatchContext) -> bool {
        let may_float = self.anchor == Anchor::Project && !self.is_tied_to_top && self.stance == Stance::Tighten;
        if !may_float {
            return false;
        }
        let Some(first) = self.base.iter().next() else { return false };
        !context.surroundings.exists(&context.project.worktree.join(first))
    }

    fn fits_at_any_depth(&self, path: &Path, context: &MatchContext) -> bool {
        let Some(checkout) = context.checkout_of(path) else { return false };
        let folders = path.ancestors().take_while(|folder| *folder != checkout);
        let bases: Vec<PathBuf> = folders.map(|folder| folder.join(&self.base)).collect();
        self.fits(path, &bases) && self.may_lie_at_any_depth(context)
    }

    /// Whether deleting the folder would take what the pattern names with it.
    fn lies_under(&self, folder: &Path, context: &MatchContext) -> bool {
        if self.anchor == Anchor::AnyDepth {
            return false;
        }
        self.bases(folder, context).iter().any(|base| self.strip(base, folder).is_some())
    }

    /// The folders from which the rest of the pattern is matched. `path` chooses the checkout.
    fn bases(&self, path: &Path, context: &MatchContext) -> Vec<PathBuf> {
        match self.stance {
            Stance::Loosen => self.narrow_base(path, context).into_iter().collect(),
            Stance::Tighten => self.wide_bases(path, context),
        }
    }

    /// Its links are not followed, because an agent could make the folder a link to somewhere else.
    fn narrow_base(&self, path: &Path, context: &MatchContext) -> Option<PathBuf> {
        match self.anchor {
            Anchor::Home => Some(context.home.join(&self.base)),
            Anchor::Root => Some(self.base_from_root(context)),
            Anchor::Project | Anchor::AnyDepth => {
                let base = context.checkout_of(path)?.join(&self.base);
                // A session started in the home folder does not make all of it "the project".
                let is_all_of_home = context.home.starts_with(&base) && self.rest.is_none();
                let is_in_git_folder = path.iter().any(|name| name.eq_ignore_ascii_case(".git"));
                if is_all_of_home || is_in_git_folder { None } else { Some(base) }
            }
        }
    }

    /// Each folder that may be meant, both with its links followed and as it is written.
    fn wide_bases(&self, path: &Path, context: &MatchContext) -> Vec<PathBuf> {
        let checkout = context.checkout_of(path).unwrap_or(&context.project.worktree);
        let base = match self.anchor {
            Anchor::Home => context.home.join(&self.base),
            Anchor::Root => self.base_from_root(context),
            Anchor::Project => checkout.join(&self.base),
            Anchor::AnyDepth => return vec!["/".into()],
        };
        let in_project = self.base_in_project(checkout, context);

        let mut bases = Vec::new();
        for written in [base].into_iter().chain(in_project) {
            bases.push(context.surroundings.resolve(&written));
            bases.push(written);
        }
        bases
    }

    /// Follows a link in the first name only. On macOS `/tmp` and `/etc` are links.
    fn base_from_root(&self, context: &MatchContext) -> PathBuf {
        let mut names = self.base.iter();
        let first = names.next().unwrap_or_default();
        let top = context.surroundings.resolve(&Path::new("/").join(first));
        top.join(names.as_path())
    }

    /// In a `.gitignore`, a leading slash is the project's top. So it is here, unless only the root has such a place.
    fn base_in_project(&self, checkout: &Path, context: &MatchContext) -> Option<PathBuf> {
        if self.anchor != Anchor::Root {
            return None;
        }
        let exists = |path: &Path| context.surroundings.exists(path);
        let is_meant = match self.base.iter().next() {
            Some(first) => exists(&checkout.join(first)) || !exists(&Path::new("/").join(first)),
            None => self.rest.is_some(),
        };
        is_meant.then(|| checkout.join(&self.base))
    }

    /// As [`Path::strip_prefix`], but a pattern that stops calls ignores letter case.
    fn strip(&self, path: &Path, base: &Path) -> Option<PathBuf> {
        let ignores_case = self.stance == Stance::Tighten;
        let is_same = |a: Component, b: Component| a == b || (ignores_case && a.as_os_str().eq_ignore_ascii_case(b));
        let mut names = path.components();
        for wanted in base.components() {
            let found = names.next()?;
            if !is_same(found, wanted) {
                return None;
            }
        }
        Some(names.collect())
    }
}
