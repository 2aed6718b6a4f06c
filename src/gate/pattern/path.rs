//! Matches a file or anything under a folder, in the manner of a `.gitignore` line.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use globset::{GlobBuilder, GlobMatcher};

use super::Stance;
use crate::gate::Scene;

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
    anchor: Anchor,
    /// The names before the first wildcard.
    base: PathBuf,
    rest: Option<GlobMatcher>,
    stance: Stance,
}

impl PathPattern {
    pub fn new(text: &str, stance: Stance) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "a path cannot be empty; `./` is the whole project");
        let (anchor, relative) = match text {
            "~" => (Anchor::Home, String::new()),
            "." => (Anchor::Project, String::new()),
            _ if text.starts_with("~/") => (Anchor::Home, text[2..].to_owned()),
            _ if text.starts_with('/') => (Anchor::Root, text.to_owned()),
            _ if text.starts_with("**") => (Anchor::AnyDepth, text.to_owned()),
            _ if !text.contains('/') && text != ".." => (Anchor::AnyDepth, format!("**/{text}")),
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
        Ok(Self { anchor, base: names[..literal].iter().collect(), rest, stance })
    }

    /// `path` is absolute, with its symlinks followed.
    pub fn matches(&self, path: &Path, scene: &Scene) -> bool {
        let fits = |below: PathBuf| {
            self.rest.as_ref().is_none_or(|rest| below.ancestors().any(|up| up != Path::new("") && rest.is_match(up)))
        };
        self.bases(path, scene).iter().filter_map(|base| self.strip(path, base)).any(fits)
    }

    /// Whether deleting the folder would take what the pattern names with it.
    pub fn lies_under(&self, folder: &Path, scene: &Scene) -> bool {
        self.anchor != Anchor::AnyDepth
            && self.bases(folder, scene).iter().any(|base| self.strip(base, folder).is_some())
    }

    /// The folders from which the rest of the pattern is matched.
    fn bases(&self, path: &Path, scene: &Scene) -> Vec<PathBuf> {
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
            Stance::Tighten => vec![resolve(&base), base],
        }
    }

    fn strip(&self, path: &Path, base: &Path) -> Option<PathBuf> {
        let same = |a: Component, b: Component| {
            a == b || (self.stance == Stance::Tighten && a.as_os_str().eq_ignore_ascii_case(b))
        };
        let mut names = path.components();
        base.components().all(|name| names.next().is_some_and(|found| same(found, name))).then(|| names.collect())
    }
}
