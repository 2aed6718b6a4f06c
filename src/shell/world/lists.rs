//! The lists in `rules/secrets.yaml`, and how a path or a name is matched against them.

use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::config::parse;
use crate::shell::wildcard;

pub static LISTS: LazyLock<Lists> = LazyLock::new(|| {
    parse::yaml(include_str!("../../../rules/secrets.yaml"), Path::new("rules/secrets.yaml"))
        .expect("the built-in lists are checked by the tests")
});

/// Names that a pattern gives itself away by matching.
const TYPICAL_SECRETS: [&str; 9] =
    [".env", ".env.local", ".env.production", ".netrc", ".npmrc", "id_rsa", "id_ed25519", "server.pem", "credentials"];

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

    /// As `.env.example` is. The name is in lower case.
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

    /// As `secrets/db_password` is. The path is in lower case.
    pub fn is_filed_as_secret(&self, path: &str) -> bool {
        let name = super::file_name(path);
        super::parent(path).ends_with("/secrets")
            && self.names_in_secrets_folder.has(name)
            && !self.not_secret_names.has(name)
    }

    /// Whether a pattern is after secrets, whatever is on disk: `.env*` and `*.pem` are, `*` and `*.json` are not.
    pub fn aims_at_secrets(&self, pattern: &str) -> bool {
        let pattern = pattern.to_lowercase();
        let specific = pattern.starts_with('.') || pattern.bytes().filter(u8::is_ascii_alphabetic).count() >= 2;
        self.is_secret_name(&pattern.replace('*', ""))
            || self.is_secret_name(&pattern.replace('*', "x"))
            || specific && TYPICAL_SECRETS.iter().any(|name| wildcard::matches(&pattern, name))
    }

    /// A name too long to be a real one is not worth matching, and counts as secret.
    pub fn is_secret_variable(&self, name: &str) -> bool {
        if name.len() > 256 {
            return true;
        }
        let name = name.to_lowercase();
        self.secret_variables.has(&name) && !self.not_secret_variables.has(&name)
    }

    pub fn is_steering(&self, name: &str) -> bool {
        self.steering_variables.has(name)
    }

    pub fn is_cosmetic(&self, name: &str, value: &str) -> bool {
        self.cosmetic_variables.has(name) || self.cosmetic_variables.has(&format!("{name}={value}"))
    }
}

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
pub struct Route<'a> {
    pub names: Vec<&'a str>,
    /// How many of the names make up a home folder, if it is in one.
    pub home: Option<usize>,
}

impl<'a> Route<'a> {
    pub fn new(path: &'a str, home: &str) -> Self {
        let split = |path: &'a str| path.split('/').filter(|name| !name.is_empty());
        let names: Vec<_> = split(path).collect();
        let home = match (super::below(path, home), names.as_slice()) {
            (Some(rest), _) => Some(names.len() - split(rest).count()),
            (_, ["home" | "users", _, ..]) => Some(2),
            (_, ["root", ..]) => Some(1),
            _ => None,
        };
        Self { names, home }
    }

    pub fn in_home(&self) -> Option<&[&'a str]> {
        self.home.map(|length| &self.names[length..])
    }
}

#[derive(Deserialize)]
#[serde(from = "String")]
pub struct PathList(Vec<(Anchor, Vec<String>)>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Anchor {
    Root,
    Home,
    Anywhere,
}

impl From<String> for PathList {
    fn from(text: String) -> Self {
        let pattern = |text: &str| {
            let (anchor, rest) = match text.split_once('/') {
                Some(("", rest)) => (Anchor::Root, rest),
                Some(("~", rest)) => (Anchor::Home, rest),
                _ => (Anchor::Anywhere, text),
            };
            (anchor, rest.split('/').map(str::to_lowercase).collect())
        };
        Self(text.split_whitespace().map(pattern).collect())
    }
}

fn starts_with(names: &[&str], pattern: &[String], fits: impl Fn(&str, &str) -> bool) -> bool {
    names.len() >= pattern.len() && pattern.iter().zip(names).all(|(pattern, name)| fits(pattern, name))
}

impl PathList {
    /// The paths without a wildcard that it lists in home, and those that could be at the top of a project.
    pub fn usual_places(&self, home: &str, project: &str) -> Vec<String> {
        let place = |(anchor, names): &(Anchor, Vec<String>)| match anchor {
            _ if names.iter().any(|name| wildcard::is_pattern(name)) => None,
            Anchor::Root => None,
            Anchor::Home => Some(format!("{home}/{}", names.join("/"))),
            Anchor::Anywhere => Some(format!("{project}/{}", names.join("/"))),
        };
        self.0.iter().filter_map(place).collect()
    }

    pub fn covers(&self, route: &Route) -> bool {
        self.covers_by(route, wildcard::matches)
    }

    /// For a path that is itself a pattern.
    pub fn may_cover(&self, route: &Route) -> bool {
        self.covers_by(route, |pattern, name| wildcard::matches(pattern, name) || wildcard::matches_name(name, pattern))
    }

    fn covers_by(&self, route: &Route, fits: impl Fn(&str, &str) -> bool + Copy) -> bool {
        self.0.iter().any(|(anchor, pattern)| match anchor {
            Anchor::Root => starts_with(&route.names, pattern, fits),
            Anchor::Home => route.in_home().is_some_and(|names| starts_with(names, pattern, fits)),
            Anchor::Anywhere => (0..route.names.len()).any(|start| starts_with(&route.names[start..], pattern, fits)),
        })
    }

    /// For a list of paths within one folder.
    pub fn covers_relative(&self, path: &str) -> bool {
        let names: Vec<_> = path.split('/').collect();
        self.0.iter().any(|(_, pattern)| starts_with(&names, pattern, wildcard::matches))
    }

    pub fn names_exactly(&self, route: &Route) -> bool {
        let names = &route.names;
        self.0.iter().any(|(_, pattern)| pattern.len() == names.len() && starts_with(names, pattern, wildcard::matches))
    }
}
