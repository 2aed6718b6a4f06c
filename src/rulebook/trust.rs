//! The user's trust in the exact content of a project's rules and settings.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::in_force::PROJECT_RULES;
use super::{Rulebook, real_project};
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
        for settings in self.agents.iter().flat_map(|agent| agent.project_settings(&checkout)) {
            found.push((settings.file, settings.hash, settings.loosenings));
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
        let mut files = Vec::new();
        for checkout in project.checkouts() {
            let agents_settings = self.agents.iter().flat_map(|agent| agent.project_settings(checkout));
            files.extend(agents_settings.map(|settings| settings.file));
            files.extend(PROJECT_RULES.map(|name| checkout.join(name)));
        }
        let mut withdrawn = Vec::new();
        for file in files {
            if self.audit()?.untrust(&file)? {
                withdrawn.push(file);
            }
        }
        self.reload();
        Ok(withdrawn)
    }
}
