//! Finds the files of a project whose exact content the user can trust: its rules and its agents' settings.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::rule_files::{PROJECT_RULES, RuleFiles};
use crate::gate::{AgentRules, ProjectSettings};
use crate::project::Project;

/// The files that exist in the checkout, as they are now. Fails if a file of rules is broken.
pub fn files_to_trust(
    checkout: &Path,
    rule_files: &RuleFiles,
    agents: &[Box<dyn AgentRules>],
) -> Result<Vec<ProjectSettings>> {
    let mut found = Vec::new();
    for name in PROJECT_RULES {
        let file = checkout.join(name);
        let loaded = rule_files.load(&file);
        if let Some(fault) = loaded.fault {
            bail!("{fault}");
        }
        if let Some(rules) = loaded.value {
            found.push(ProjectSettings { file, hash: rules.hash.clone(), loosenings: rules.whole.loosenings() });
        }
    }
    for agent in agents {
        found.extend(agent.project_settings(checkout));
    }
    found.retain(|settings| settings.file.exists());
    Ok(found)
}

/// Every file in the project's checkouts that may have been trusted, whether or not it still exists.
pub fn trustable_files(project: &Project, agents: &[Box<dyn AgentRules>]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for checkout in project.checkouts() {
        for agent in agents {
            files.extend(agent.project_settings(checkout).into_iter().map(|settings| settings.file));
        }
        files.extend(PROJECT_RULES.map(|name| checkout.join(name)));
    }
    files
}
