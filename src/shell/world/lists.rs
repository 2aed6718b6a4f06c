//! Matches paths and names against the lists in `rules/secrets.yaml`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use super::{below, file_name, parent};
use crate::config::parse;
use crate::shell::wildcard;

pub static LISTS: LazyLock<Lists> = LazyLock::new(|| {
    parse::yaml(include_str!("../../../rules/secrets.yaml"), Path::new("rules/secrets.yaml"))
        .expect("the built-in lists are checked by the tests")
});

/// A pattern that matches one of these is taken to be after secrets, unless it matches nearly everything.
const TYPICAL_SECRETS: [&str; 9] =
    [".env", ".env.local", ".env.production", ".netrc", ".npmrc", "id_rsa", "id_ed25519", "server.pem", "credentials"];
/// A pattern with fewer letters than this, such as `*s`, is too wide to be aimed at anything.
const MIN_SPECIFIC_LETTERS: usize = 2;
const MAX_VARIABLE_NAME_BYTES: usize = 256;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lists {
    secret_names: Names,
    not_secret_names: Names,
    names_in_secrets_folder: Names,
    pub token_files: Names,
    pub general_settings: Names,
    pub vital_files: PathList,
    pub secret_paths: PathList,
    pub private_folders: PathList,
    pub harmless_hidden: PathList,
    pub package_caches: PathList,
    pub third_party_folders: Names,
    pub settings: PathList,
    pub system_folders: PathList,
    pub software_folders: PathList,
    pub disks: PathList,
    pub python_modules: Names,
    secret_variables: Names,
    not_secret_variables: Names,
    steering_variables: Names,
    cosmetic_variables: Names,
    pub numeric_variables: Names,
    pub zsh_tables: Names,
    pub hook_functions: Names,
}

impl Lists {
    pub fn is_secret_name(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.secret_names.has(&name) && !self.not_secret_names.has(&name)
    }

    /// Whether it is like `.env.example`. The name is in lower case.
    pub fn is_template(&self, name: &str) -> bool {
        self.not_secret_names.has(name)
    }

    /// Where secrets are commonly kept, in home and at the top of a project.
    pub fn usual_secrets(&self, home: &str, project: &str) -> Vec<String> {
        let in_home = [".ssh", ".aws", ".gnupg", ".kube", ".config/gh", ".netrc", ".npmrc", ".git-credentials"];
        let in_project = [".env", ".env.local", ".env.production", ".envrc"];
        let in_home = in_home.iter().map(|name| format!("{home}/{name}"));
        in_home.chain(in_project.iter().map(|name| format!("{project}/{name}"))).collect()
    }

    /// Whether it is like `secrets/db_password`. The path is in lower case.
    pub fn is_filed_as_secret(&self, path: &str) -> bool {
        let name = file_name(path);
        parent(path).ends_with("/secrets") && self.names_in_secrets_folder.has(name) && !self.not_secret_names.has(name)
    }

    /// Whether a pattern is after secrets, whatever is on disk: `.env*` and `*.pem` are, `*` and `*.json` are not.
    pub fn aims_at_secrets(&self, pattern: &str) -> bool {
        let pattern = pattern.to_lowercase();
        if self.is_secret_name(&pattern.replace('*', "")) || self.is_secret_name(&pattern.replace('*', "x")) {
            return true;
        }
        let letters = pattern.bytes().filter(u8::is_ascii_alphabetic).count();
        let is_specific = pattern.starts_with('.') || letters >= MIN_SPECIFIC_LETTERS;
        is_specific && TYPICAL_SECRETS.iter().any(|name| wildcard::matches(&pattern, name))
    }

    /// A name too long to be a real one is not worth matching, and counts as secret.
    pub fn is_secret_variable(&self, name: &str) -> bool {
        if name.len() > MAX_VARIABLE_NAME_BYTES {
            return true;
        }
        let name = name.to_lowercase();
        self.secret_variables.has(&name) && !self.not_secret_variables.has(&name)
    }

    /// Whether the variable can change which code a command runs, as `PATH` can.
    pub fn is_steering(&self, name: &str) -> bool {
        self.steering_variables.has(name)
    }

    /// Whether the setting changes only how output looks.
    pub fn is_cosmetic(&self, name: &str, value: &str) -> bool {
        self.cosmetic_variables.has(name) || self.cosmetic_variables.has(&format!("{name}={value}"))
    }
}

/// Patterns for names.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Names(Vec<String>);

impl From<String> for Names {
    fn from(text: String) -> Self {
        Self(text.split_whitespace().map(str::to_owned).collect())
    }
}

impl Names {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| wildcard::matches(pattern, name))
    }
}

/// A path in lower case, name by name.
pub struct SplitPath<'a> {
    pub text: &'a str,
    pub names: Vec<&'a str>,
    /// How many of the names make up a home folder, if it is in one.
    home: Option<usize>,
}

impl<'a> SplitPath<'a> {
    pub fn new(path: &'a str, home: &str) -> Self {
        let split = |path: &'a str| path.split('/').filter(|name| !name.is_empty());
        let names: Vec<_> = split(path).collect();
        let home = match (below(path, home), names.as_slice()) {
            (Some(rest), _) => Some(names.len() - split(rest).count()),
            (_, ["home" | "users", _, ..]) => Some(2),
            (_, ["root", ..]) => Some(1),
            _ => None,
        };
        Self { text: path, names, home }
    }

    /// The names after the home folder, if it is in one.
    pub fn in_home(&self) -> Option<&[&'a str]> {
        self.home.map(|length| &self.names[length..])
    }
}

/// Patterns for paths. Each covers all that is below what it matches.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct PathList(Vec<PathPattern>);

struct PathPattern {
    anchor: Anchor,
    /// In lower case.
    names: Vec<String>,
    /// The names in their own letter case, with slashes between them.
    written: String,
}

/// Where in a path a pattern must start to match.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Anchor {
    Root,
    Home,
    Anywhere,
}

/// Compares one name of a pattern with one name of a path.
type NameTest = fn(&str, &str) -> bool;

impl PathPattern {
    fn parse(text: &str) -> Self {
        let (anchor, rest) = match text.split_once('/') {
            Some(("", rest)) => (Anchor::Root, rest),
            Some(("~", rest)) => (Anchor::Home, rest),
            _ => (Anchor::Anywhere, text),
        };
        Self { anchor, names: rest.split('/').map(str::to_lowercase).collect(), written: rest.to_owned() }
    }

    fn covers(&self, path: &SplitPath, fits: NameTest) -> bool {
        match self.anchor {
            Anchor::Root => self.matches_start(&path.names, fits),
            Anchor::Home => path.in_home().is_some_and(|names| self.matches_start(names, fits)),
            Anchor::Anywhere => (0..path.names.len()).any(|start| self.matches_start(&path.names[start..], fits)),
        }
    }

    fn matches_start(&self, names: &[&str], fits: NameTest) -> bool {
        names.len() >= self.names.len() && self.names.iter().zip(names).all(|(pattern, name)| fits(pattern, name))
    }
}

impl From<String> for PathList {
    fn from(text: String) -> Self {
        Self(text.split_whitespace().map(PathPattern::parse).collect())
    }
}

impl PathList {
    /// The paths without a wildcard that it lists in home, and those that could be at the top of a project.
    pub fn usual_places(&self, home: &str, project: &str) -> Vec<String> {
        let mut places = Vec::new();
        for pattern in &self.0 {
            if pattern.names.iter().any(|name| wildcard::is_pattern(name)) {
                continue;
            }
            let folder = match pattern.anchor {
                Anchor::Root => continue,
                Anchor::Home => home,
                Anchor::Anywhere => project,
            };
            places.push(format!("{folder}/{}", pattern.names.join("/")));
        }
        places
    }

    /// Each pattern as a whole path, with those that may start anywhere put in home. Wildcards are left in.
    pub fn spelt_out<'a>(&'a self, home: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
        self.0.iter().map(move |pattern| match pattern.anchor {
            Anchor::Root => Path::new("/").join(&pattern.written),
            Anchor::Home | Anchor::Anywhere => home.join(&pattern.written),
        })
    }

    pub fn covers(&self, path: &SplitPath) -> bool {
        self.0.iter().any(|pattern| pattern.covers(path, wildcard::matches))
    }

    /// For a path that is itself a pattern.
    pub fn may_cover(&self, path: &SplitPath) -> bool {
        let either_matches: NameTest =
            |pattern, name| wildcard::matches(pattern, name) || wildcard::matches_name(name, pattern);
        self.0.iter().any(|pattern| pattern.covers(path, either_matches))
    }

    /// For a list of paths within one folder.
    pub fn covers_relative(&self, path: &str) -> bool {
        let names: Vec<_> = path.split('/').collect();
        self.0.iter().any(|pattern| pattern.matches_start(&names, wildcard::matches))
    }

    /// Whether it lists the path itself, and not merely a folder above it.
    pub fn names_exactly(&self, path: &SplitPath) -> bool {
        let mut of_same_length = self.0.iter().filter(|pattern| pattern.names.len() == path.names.len());
        of_same_length.any(|pattern| pattern.matches_start(&path.names, wildcard::matches))
    }
}
