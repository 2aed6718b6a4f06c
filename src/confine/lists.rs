//! The lists in `rules/confine.yaml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::config::parse;

pub static LISTS: LazyLock<Lists> = LazyLock::new(|| {
    parse::yaml(include_str!("../../rules/confine.yaml"), Path::new("rules/confine.yaml"))
        .expect("the built-in lists are checked by the tests")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lists {
    pub toolchains: Words,
    pub private_inside: Words,
    pub folders_of_tools: Words,
    pub settings: Words,
    pub settings_of_readers: Words,
    pub shown_variables: Words,
    /// Each with the usual place of its folder, or with nothing if cube needs no file from there.
    pub moving_variables: BTreeMap<String, String>,
    pub dropped_variables: Words,
    pub default_variables: BTreeMap<String, String>,
    pub sockets: Words,
}

#[derive(Deserialize)]
pub struct Words(String);

impl Words {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }

    pub fn paths<'a>(&'a self, home: &'a Path) -> impl Iterator<Item = PathBuf> {
        self.iter().map(|word| in_home(word, home))
    }
}

pub fn in_home(word: &str, home: &Path) -> PathBuf {
    word.strip_prefix("~/").map_or_else(|| word.into(), |rest| home.join(rest))
}
