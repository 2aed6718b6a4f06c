//! What cube notes of a worktree that it made, under `cube.NAME` in git's settings. No confined call can change those.

use anyhow::Result;

use super::git::Git;

#[derive(Debug, Clone, Default)]
pub struct Record {
    /// The branch that it began at, or else the commit.
    pub base: Option<String>,
    /// The branch that was made for it, and so goes with it.
    pub made_branch: Option<String>,
    pub squashed: Option<Squash>,
    /// The project's set-up command has not yet succeeded in it.
    pub awaits_setup: Option<bool>,
}

/// The last time that it was squashed into its base. Git's history does not show that.
#[derive(Debug, Clone)]
pub struct Squash {
    pub tip: String,
    /// The commit on the base that holds all up to `tip`.
    pub commit: String,
}

impl Record {
    pub fn read(git: &Git, name: &str) -> Self {
        let value = |key: &str| git.run(&["config", "--local", &format!("cube.{name}.{key}")]).ok();
        let squash =
            |text: String| text.split_once(' ').map(|(tip, commit)| Squash { tip: tip.into(), commit: commit.into() });
        Self {
            base: value("base"),
            made_branch: value("branch"),
            squashed: value("squashed").and_then(squash),
            awaits_setup: value("unprepared").and_then(|text| text.parse().ok()),
        }
    }

    /// A field that is `None` stays as it was.
    pub fn write(&self, git: &Git, name: &str) -> Result<()> {
        let squashed = self.squashed.as_ref().map(|squash| format!("{} {}", squash.tip, squash.commit));
        let unprepared = self.awaits_setup.map(|awaits| awaits.to_string());
        let values =
            [("base", &self.base), ("branch", &self.made_branch), ("squashed", &squashed), ("unprepared", &unprepared)];
        for (key, value) in values {
            if let Some(value) = value {
                git.run(&["config", "--local", &format!("cube.{name}.{key}"), value])?;
            }
        }
        Ok(())
    }

    pub fn forget(git: &Git, name: &str) {
        // It fails if there was none.
        _ = git.run(&["config", "--local", "--remove-section", &format!("cube.{name}")]);
    }
}
