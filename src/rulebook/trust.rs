//! The user's trust in the exact content of a project's rules and settings.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::in_force::{PROJECT_RULES, checkouts};
use super::{Rulebook, real_project};
use crate::claude::permissions::PROJECT_SETTINGS;
use crate::project::Project;

impl Rulebook {
    /// Whether the project has rules that would loosen something once trusted.
    pub fn untrusted(&self, project: &Project) -> bool {
        let layers = self.layers(project);
        layers.iter().any(|layer| !layer.trusted && layer.written().is_some_and(|set| !set.loosenings().is_empty()))
    }

    /// Trusts the files of this checkout as they are now. Returns each with what it loosens.
    pub fn trust(&self, project: &Project) -> Result<Vec<(PathBuf, Vec<String>)>> {
        let checkout = real_project(project).worktree;
        let mut found = Vec::new();
        for file in PROJECT_RULES.map(|name| checkout.join(name)) {
            let rules = self.rules_file(&file);
            if let Some(fault) = rules.fault {
                bail!("{fault}");
            }
            found.extend(rules.value.map(|it| (file, it.hash.clone(), it.whole.loosenings())));
        }
        for file in PROJECT_SETTINGS.map(|name| checkout.join(name)) {
            let settings = self.claude.file(&file, None);
            let entries = settings.permissions.allow.iter().map(|it| format!("leaves {} to Claude Code", it.text));
            found.push((file, settings.hash.clone(), entries.collect()));
        }
        found.retain(|(file, ..)| file.exists());
        for (file, hash, _) in &found {
            self.audit()?.trust(file, hash)?;
        }
        self.reload();
        Ok(found.into_iter().map(|(file, _, loosenings)| (file, loosenings)).collect())
    }

    /// Returns the files that were trusted.
    pub fn untrust(&self, project: &Project) -> Result<Vec<PathBuf>> {
        let project = real_project(project);
        let names = || PROJECT_SETTINGS.into_iter().chain(PROJECT_RULES);
        let mut withdrawn = Vec::new();
        for file in checkouts(&project).flat_map(|checkout| names().map(|name| checkout.join(name))) {
            if self.audit()?.untrust(&file)? {
                withdrawn.push(file);
            }
        }
        self.reload();
        Ok(withdrawn)
    }
}
