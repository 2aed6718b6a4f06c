//! Gives one launch of Claude Code cube's hooks, on top of the user's own `--settings`. Their files are only read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::arguments::{Arguments, with_flags};
use super::install::{hook_table, own_status_line};
use super::settings::{self, Settings};
use crate::config::{ClaudeSettings, Paths, write_atomically};
use crate::gate::PermissionMode;

pub const INSTALL_HINT: &str = "npm install -g @anthropic-ai/claude-code";

pub struct Launch<'a> {
    pub paths: &'a Paths,
    pub settings: &'a ClaudeSettings,
    pub cwd: &'a Path,
    pub shim: &'a Path,
    pub shim_arguments: Vec<String>,
    /// Where the merged settings go. A command line would show them, and any key in them, to other users.
    pub file: &'a Path,
}

impl Launch<'_> {
    /// Writes the settings, and returns the arguments to start Claude Code with.
    pub fn prepare(&self, words: &[String]) -> Result<Vec<String>> {
        let arguments = Arguments::parse(words);
        if arguments.is_subcommand() {
            return Ok(words.to_vec());
        }
        let mut flag =
            arguments.value("--settings").map(|given| self.flag_settings(given)).transpose()?.unwrap_or_default();
        let sources = arguments.value("--setting-sources").unwrap_or("user,project,local");
        let stored = |source: &str, file: PathBuf| {
            let is_loaded = sources.contains(source) && !arguments.has(&["--restricted"]);
            // Claude Code reports a broken file of its own better than cube could.
            is_loaded.then(|| settings::read(&file).ok()?).flatten().unwrap_or_default()
        };
        let user = stored("user", self.paths.claude.join("settings.json"));
        let project = stored("project", self.cwd.join(".claude/settings.json"));
        let local = stored("local", self.cwd.join(".claude/settings.local.json"));

        let mut added = vec!["--settings".to_owned(), self.file.to_string_lossy().into_owned()];
        if !arguments.has(&["--permission-mode", "--dangerously-skip-permissions"]) {
            // A clone can bring either of a project's files, so neither is the user's own choice.
            let own =
                [&flag, &user].into_iter().find_map(|settings| settings.get("permissions")?["defaultMode"].as_str());
            let mode = self.settings.permission_mode.as_deref().or(own).unwrap_or("default");
            if !mode.eq_ignore_ascii_case("keep") {
                // Claude Code takes its modes in one letter case only.
                let mode = mode.parse().map_or(mode, |known: PermissionMode| known.name());
                added.extend(["--permission-mode".into(), mode.into()]);
            }
        }
        let own_line =
            [&flag, &local, &project, &user].into_iter().find_map(|settings| settings.get("statusLine")?.as_object());
        let status_line = self.status_line(own_line.cloned().unwrap_or_default())?;
        flag.insert("statusLine".into(), status_line.into());
        self.add_hooks(&mut flag)?;
        write_atomically(self.file, Value::from(flag).to_string())?;
        Ok(with_flags(added, words))
    }

    fn flag_settings(&self, given: &str) -> Result<Settings> {
        match given.trim_start().starts_with('{') {
            true => settings::parse(given).context("the JSON given to --settings is broken"),
            false => {
                settings::read(&self.cwd.join(given))?.with_context(|| format!("there is no settings file {given}"))
            }
        }
    }

    fn add_hooks(&self, settings: &mut Settings) -> Result<()> {
        settings.insert("disableAllHooks".into(), false.into());
        let hooks = settings.entry("hooks").or_insert(json!({})).as_object_mut();
        let hooks = hooks.context("`hooks` in --settings is not an object")?;
        let ours = hook_table(&self.shim.to_string_lossy(), &self.shim_arguments);
        for (event, groups) in ours.as_object().into_iter().flatten() {
            let theirs = hooks.entry(event).or_insert(json!([])).as_array_mut();
            let theirs = theirs.with_context(|| format!("`hooks.{event}` in --settings is not a list"))?;
            theirs.extend(groups.as_array().into_iter().flatten().cloned());
        }
        Ok(())
    }

    /// The status line is the only live source of a session's cost, so the shim goes in front of the user's.
    fn status_line(&self, mut line: Settings) -> Result<Settings> {
        let own = line.get("command").and_then(Value::as_str).and_then(own_status_line);
        let mut words = vec![self.shim.to_string_lossy().into_owned()];
        words.extend(self.shim_arguments.iter().cloned().chain(["--status-line".into()]));
        words.extend(own.into_iter().flat_map(|own| ["--then".into(), own]));
        line.insert("type".into(), "command".into());
        line.insert("command".into(), shlex::try_join(words.iter().map(String::as_str))?.into());
        Ok(line)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn launch(home: &Path, words: &[&str]) -> Result<(Vec<String>, Value)> {
        let file = home.join("launch.json");
        let launch = Launch {
            paths: &Paths::under(home),
            settings: &ClaudeSettings::default(),
            cwd: &home.join("project"),
            shim: Path::new("/my tools/cube-hook"),
            shim_arguments: vec!["--pane".into(), "7".into()],
            file: &file,
        };
        let words = launch.prepare(&words.iter().map(|word| word.to_string()).collect::<Vec<_>>())?;
        Ok((words[2..].to_vec(), serde_json::from_slice(&fs::read(file)?)?))
    }

    #[test]
    fn the_users_hooks_status_line_and_mode_are_kept() {
        let home = tempfile::tempdir().unwrap();
        let own =
            json!({ "permissions": { "defaultMode": "Plan" }, "statusLine": { "command": "echo hi", "padding": 2 } });
        write_atomically(&home.path().join(".claude/settings.json"), format!("\u{feff}{own}")).unwrap();
        let theirs = r#"{"model":"m","disableAllHooks":true,"hooks":{"PreToolUse":[{"hooks":[]}]}}"#;
        let (words, settings) = launch(home.path(), &["--settings", theirs, "hello"]).unwrap();
        assert_eq!(words, ["--permission-mode", "plan", "hello"]);
        assert_eq!((&settings["model"], &settings["disableAllHooks"]), (&json!("m"), &json!(false)));
        assert_eq!(settings["hooks"]["PreToolUse"][1]["hooks"][0]["onFailure"], "block");
        assert_eq!(settings["statusLine"]["command"], "'/my tools/cube-hook' --pane 7 --status-line --then 'echo hi'");
        assert_eq!(settings["statusLine"]["padding"], 2);
    }

    #[test]
    fn a_project_cannot_choose_the_mode() {
        let home = tempfile::tempdir().unwrap();
        let shared = r#"{"permissions":{"defaultMode":"bypassPermissions"}}"#;
        for file in ["settings.json", "settings.local.json"] {
            write_atomically(&home.path().join("project/.claude").join(file), shared).unwrap();
        }
        assert_eq!(launch(home.path(), &[]).unwrap().0, ["--permission-mode", "default"]);
        assert!(launch(home.path(), &["--settings", "gone.json"]).unwrap_err().to_string().contains("gone.json"));
    }
}
