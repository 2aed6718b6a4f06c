//! The variables of a confined call: the agent's own, without tokens and without what leads outside.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::lists::{LISTS, in_home};
use super::policy::{Exposure, Policy};
use super::tokens::{looks_like_a_token, without_logins};
use crate::protocol::wrapper::Environment;
use crate::shell::sensitive;

const OWN_LOOPBACK: &str = "localhost,127.0.0.1,::1";
/// These only look like the names of secrets, and git fails without them.
const GIT_SETTINGS: &str = "GIT_CONFIG_KEY_";

#[derive(Debug, Clone)]
pub struct Variables(BTreeMap<OsString, OsString>);

impl Variables {
    pub fn new(environment: &Environment) -> Self {
        Self(environment.iter().cloned().collect())
    }

    pub fn text(&self, name: &str) -> Option<String> {
        Some(self.0.get(OsStr::new(name))?.to_str()?.to_owned())
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(OsStr::new(name)).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    pub fn search_path(&self) -> Vec<PathBuf> {
        self.0.get(OsStr::new("PATH")).map(|folders| env::split_paths(folders).collect()).unwrap_or_default()
    }

    /// Where a file is that usually lies at `usual`, if one of these variables has moved its folder.
    pub fn place_of(&self, usual: &Path, home: &Path) -> PathBuf {
        let folders = LISTS.moving_variables.iter().filter(|(_, folder)| !folder.is_empty());
        let moved = folders
            .filter_map(|(name, folder)| Some((self.path(name)?, usual.strip_prefix(in_home(folder, home)).ok()?)));
        let nearest = moved.min_by_key(|(_, rest)| rest.iter().count());
        nearest.map_or_else(|| usual.to_owned(), |(folder, rest)| folder.join(rest))
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    /// Drops each variable that is named like a secret or holds a token, unless it is kept on purpose.
    pub fn drop_secrets(&mut self, is_kept: &dyn Fn(&str) -> bool) {
        self.0.retain(|name, value| {
            let name = name.to_string_lossy();
            let text = value.to_string_lossy();
            let has_secret_name = sensitive::is_secret_variable(&name) && !name.starts_with(GIT_SETTINGS);
            let has_login = text.contains('@') && text.contains("://");
            let is_secret = has_secret_name || has_login || (!text.starts_with('/') && looks_like_a_token(&text));
            if !is_secret || is_kept(&name) {
                return true;
            }
            // The address of a registry is still of use without its password.
            let address = without_logins(&text);
            let is_of_use = !has_secret_name && !looks_like_a_token(&address);
            *value = address.into();
            is_of_use
        });
    }

    /// For a call with a private home, whose only way out is the proxy.
    pub fn fit_private_walls(&mut self, policy: &Policy, opened: &[String]) {
        for name in LISTS.dropped_variables.iter().filter(|name| !opened.iter().any(|kept| kept == name)) {
            self.0.remove(OsStr::new(name));
        }
        for name in LISTS.moving_variables.keys() {
            if self.path(name).is_some_and(|folder| policy.exposure(&folder) == Exposure::ReadOnly) {
                self.0.remove(OsStr::new(name));
            }
        }
        for (name, value) in &LISTS.default_variables {
            self.0.entry(name.into()).or_insert_with(|| value.into());
        }
        // On macOS loopback is the user's, so it too is reached only through the proxy.
        if cfg!(target_os = "linux") {
            self.set("NO_PROXY", OWN_LOOPBACK);
            self.set("no_proxy", OWN_LOOPBACK);
        }
    }

    pub fn add_git_setting(&mut self, key: &str, value: &str) {
        let count: usize = self.text("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
        self.set(&format!("{GIT_SETTINGS}{count}"), key);
        self.set(&format!("GIT_CONFIG_VALUE_{count}"), value);
        self.set("GIT_CONFIG_COUNT", (count + 1).to_string());
    }

    pub fn into_environment(self) -> Environment {
        self.0.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_go_and_addresses_stay() {
        let given = [
            ("ANTHROPIC_API_KEY", "made-up"),
            ("DATABASE_URL", "postgres://localhost/app"),
            ("NPM_TOKEN", "kept-on-purpose"),
            ("PIP_INDEX_URL", "https://me:hunter2pw@registry.test/simple"),
            ("QUEUE", "amqp://me:hunter2pw@queue.test"),
            ("GIT_CONFIG_KEY_0", "color.ui"),
            ("EDITOR", "vim"),
        ];
        let mut variables = Variables::new(&given.map(|(name, value)| (name.into(), value.into())).to_vec());
        variables.drop_secrets(&|name| name == "NPM_TOKEN");
        let names: Vec<_> = variables.0.keys().collect();
        assert_eq!(names, ["EDITOR", "GIT_CONFIG_KEY_0", "NPM_TOKEN", "PIP_INDEX_URL"]);
        assert_eq!(variables.text("PIP_INDEX_URL").unwrap(), "https://registry.test/simple");
    }
}
