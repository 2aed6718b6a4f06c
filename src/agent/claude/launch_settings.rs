//! Gives one launch of Claude Code cube's hooks, on top of the user's own `--settings`. Their files are only read.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::arguments::{Arguments, with_flags};
use super::installer::{hook_table, own_status_line};
use super::permissions::MANAGED_SETTINGS;
use super::script::PREFIX_VARIABLE;
use super::settings::{self, Settings};
use super::wrapping::{START_UP_VARIABLE, is_cubes_prefix, prefix_for};
use crate::agent::{Prepared, Ungated, Wiring};
use crate::call::PermissionMode;
use crate::config::{Paths, write_atomically};
use crate::platform::git;
use crate::project::Project;
use crate::protocol::Launch;
use crate::protocol::wrapper;
use crate::text::Named;

pub fn flag_settings(given: &str, cwd: &Path) -> Result<Settings> {
    if given.trim_start().starts_with('{') {
        return settings::parse(given).context("the JSON given to --settings is broken");
    }
    settings::read(&cwd.join(given))?.with_context(|| format!("there is no settings file {given}"))
}

/// One launch, while its settings are merged.
pub struct LaunchSettings<'a> {
    pub launch: &'a Launch,
    pub wiring: &'a Wiring<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Hooks {
    On,
    /// By `disableAllHooks`. Claude Code has no way to run cube's hooks without all the others.
    DisabledByUser,
}

/// The settings that Claude Code will load, by their source.
struct Sources {
    managed: Settings,
    flag: Settings,
    local: Settings,
    local_file: PathBuf,
    project: Settings,
    user: Settings,
}

impl Sources {
    fn hooks(&self, paths: &Paths) -> Hooks {
        let disables = |settings: &Settings| settings.get("disableAllHooks")?.as_bool();
        // A clone must not switch the gate off. So the local file counts only if it is the user's own, and the project
        // has hooks or plugins for it to hold back.
        let is_held_back = disables(&self.local) == Some(true) && runs_code(&self.project);
        let holds_project_back = is_held_back && !git::is_tracked(&self.local_file, paths);
        let by_files = disables(&self.user) == Some(true) || holds_project_back;
        let is_disabled = disables(&self.flag).unwrap_or(by_files);
        if is_disabled { Hooks::DisabledByUser } else { Hooks::On }
    }

    /// The status line that Claude Code would show without cube, or an empty one.
    fn status_line(&self) -> Settings {
        let strongest_first = [&self.flag, &self.local, &self.project, &self.user];
        let line = strongest_first.into_iter().find_map(|settings| settings.get("statusLine")?.as_object());
        line.cloned().unwrap_or_default()
    }
}

/// Whether the settings have a hook with a handler, or a plugin that is switched on.
fn runs_code(settings: &Settings) -> bool {
    let entries = |key| settings.get(key).and_then(Value::as_object).into_iter().flat_map(|table| table.values());
    let mut groups = entries("hooks").filter_map(Value::as_array).flatten();
    let has_handler = groups.any(|group| group["hooks"].as_array().is_some_and(|handlers| !handlers.is_empty()));
    has_handler || entries("enabledPlugins").any(|is_on| *is_on == true)
}

fn default_mode(settings: &Settings) -> Option<&str> {
    settings.get("permissions")?["defaultMode"].as_str()
}

/// How much a mode lets through unasked. One that cube does not know may let anything through.
fn looseness(mode: &str) -> usize {
    use PermissionMode::{AcceptEdits, Auto, Bypass, DontAsk, Manual, Plan};
    let mode = if mode == "manual" { Some(Manual) } else { mode.parse().ok() };
    let strictest_first = [Plan, DontAsk, Manual, AcceptEdits, Auto, Bypass];
    strictest_first.iter().position(|known| Some(*known) == mode).unwrap_or(usize::MAX)
}

impl LaunchSettings<'_> {
    /// Writes the settings, and returns the arguments to start Claude Code with.
    pub fn prepare(&self) -> Result<Prepared> {
        let words = &self.launch.words;
        let arguments = Arguments::parse(words);
        if arguments.is_subcommand() {
            return Ok(Prepared { words: words.to_vec(), ..Prepared::default() });
        }
        let sources = self.sources(&arguments)?;
        let hooks = sources.hooks(self.wiring.paths);

        let mut added = vec!["--settings".to_owned(), self.wiring.file.to_string_lossy().into_owned()];
        let flags_choose_mode = arguments.has(&["--permission-mode", "--dangerously-skip-permissions"]);
        if !flags_choose_mode && let Some(mode) = self.mode(&sources, hooks) {
            added.extend(["--permission-mode".into(), mode.into()]);
        }
        self.write_settings(sources, hooks)?;

        let words = with_flags(added, words);
        let mode = Arguments::parse(&words).mode();
        let ungated = match hooks {
            Hooks::DisabledByUser => Some(Ungated::BySetting("disableAllHooks")),
            Hooks::On if arguments.drops_hooks() => Some(Ungated::ByFlag),
            Hooks::On => None,
        };
        Ok(Prepared { words, mode, ungated, ..Prepared::default() })
    }

    /// Writes the file that takes the place of the user's `--settings`: what they gave, and what cube adds.
    fn write_settings(&self, sources: Sources, hooks: Hooks) -> Result<()> {
        let status_line = self.status_line(sources.status_line())?;
        let wrapper_variables = self.wrapper_variables(&sources).filter(|_| hooks == Hooks::On);
        let mut settings = sources.flag;
        for (name, value) in wrapper_variables.into_iter().flatten() {
            let variables = settings.entry("env").or_insert(json!({})).as_object_mut();
            variables.context("`env` in --settings is not an object")?.insert(name.into(), value.into());
        }
        settings.insert("statusLine".into(), status_line.into());
        if hooks == Hooks::On {
            settings.insert("disableAllHooks".into(), false.into());
        }
        self.add_hooks(&mut settings)?;
        write_atomically(self.wiring.file, Value::from(settings).to_string())
    }

    /// The variables that send shell calls through cube's wrapper. `None` if that would displace a prefix of the user's.
    fn wrapper_variables(&self, sources: &Sources) -> Option<[(&'static str, String); 4]> {
        let Wiring { config, shim, socket, key, variable, .. } = self.wiring;
        let set_in = |settings: &Settings, name: &str| Some(settings.get("env")?[name].as_str()?.to_owned());
        let users_own = |name| set_in(&sources.flag, name).or(set_in(&sources.user, name)).or_else(|| variable(name));
        let of_project = [&sources.local, &sources.project].map(|settings| set_in(settings, PREFIX_VARIABLE));
        let mut prefixes = of_project.into_iter().chain([users_own(PREFIX_VARIABLE)]).flatten();
        if !config.confine.enabled || prefixes.any(|prefix| !prefix.is_empty() && !is_cubes_prefix(&prefix)) {
            return None;
        }
        let start_up_file = users_own(START_UP_VARIABLE).unwrap_or_default();
        Some([
            (PREFIX_VARIABLE, prefix_for(&shim.with_file_name(wrapper::PROGRAM))?.to_owned()),
            (wrapper::SOCKET_VARIABLE, socket.to_string()),
            (wrapper::PANE_VARIABLE, key.to_string()),
            (START_UP_VARIABLE, start_up_file),
        ])
    }

    fn sources(&self, arguments: &Arguments) -> Result<Sources> {
        let flag = arguments.value("--settings").map(|given| flag_settings(given, &self.launch.cwd)).transpose()?;
        let loaded = arguments.value("--setting-sources").unwrap_or("user,project,local");
        let stored = |source: &str, file: PathBuf| {
            let is_loaded = loaded.contains(source) && !arguments.has(&["--restricted"]);
            if is_loaded { read_stored(&file) } else { Settings::new() }
        };
        // The main checkout's local file serves its subfolders and worktrees too.
        let mut local_file = self.launch.cwd.join(".claude/settings.local.json");
        if !local_file.exists() {
            local_file = Project::of(&self.launch.cwd).root.join(".claude/settings.local.json");
        }
        let local = stored("local", local_file.clone());
        Ok(Sources {
            managed: read_stored(Path::new(MANAGED_SETTINGS)),
            flag: flag.unwrap_or_default(),
            local,
            local_file,
            project: stored("project", self.launch.cwd.join(".claude/settings.json")),
            user: stored("user", self.launch.settings_folder.join("settings.json")),
        })
    }

    /// The mode to start in, or `None` to leave the choice to Claude Code.
    fn mode<'a>(&'a self, sources: &'a Sources, hooks: Hooks) -> Option<&'a str> {
        let in_flag = default_mode(&sources.flag);
        let users_own = in_flag.or(default_mode(&sources.user)).unwrap_or(PermissionMode::Manual.name());
        let chosen = self.wiring.config.claude.permission_mode.as_deref().unwrap_or(users_own);
        if chosen.eq_ignore_ascii_case("keep") {
            return None;
        }

        let mut candidates = vec![chosen];
        if in_flag.is_none() {
            // A clone can bring either of a project's files, so they may tighten the mode but not loosen it.
            candidates.extend(default_mode(&sources.local).or(default_mode(&sources.project)));
        }
        candidates.extend(default_mode(&sources.managed));
        if hooks == Hooks::DisabledByUser {
            // cube's own setting was chosen for sessions that cube gates.
            candidates.push(users_own);
        }
        let strictest = candidates.into_iter().min_by_key(|mode| looseness(mode))?;
        // Claude Code takes its modes in one letter case only.
        Some(strictest.parse().map_or(strictest, |known: PermissionMode| known.name()))
    }

    fn add_hooks(&self, settings: &mut Settings) -> Result<()> {
        let hooks = settings.entry("hooks").or_insert(json!({})).as_object_mut();
        let hooks = hooks.context("`hooks` in --settings is not an object")?;
        let ours = hook_table(&self.wiring.shim.to_string_lossy(), &self.wiring.shim_arguments());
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
        let mut words = vec![self.wiring.shim.to_string_lossy().into_owned()];
        words.extend(self.wiring.shim_arguments());
        words.push("--status-line".into());
        if let Some(own) = own {
            words.extend(["--then".into(), own]);
        }
        let command = shlex::try_join(words.iter().map(String::as_str))?;
        line.insert("type".into(), "command".into());
        line.insert("command".into(), command.into());
        Ok(line)
    }
}

/// Reads a file of any size, as one that was passed over could hold the stricter setting.
///
/// A broken file counts as empty. Claude Code ignores it too, and reports it better than cube could.
fn read_stored(file: &Path) -> Settings {
    let bytes = if file.is_file() { fs::read(file).unwrap_or_default() } else { Vec::new() };
    settings::parse(&String::from_utf8_lossy(&bytes)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::call::AgentKind;
    use crate::config::Config;

    fn launch(home: &Path, words: &[&str]) -> Result<(Vec<String>, Value)> {
        let file = home.join("launch.json");
        let launch = Launch {
            agent: AgentKind::Claude,
            program: "claude".into(),
            words: words.iter().map(|word| word.to_string()).collect(),
            cwd: home.join("project"),
            settings_folder: home.join(".claude"),
        };
        let wiring = Wiring {
            paths: &Paths::under(home),
            config: &Config::default(),
            shim: Path::new("/my tools/cube-hook"),
            socket: "/s",
            key: "7",
            variable: &|_| None,
            file: &file,
            folder: home,
            lasting_folder: home,
        };
        let words = LaunchSettings { launch: &launch, wiring: &wiring }.prepare()?.words;
        Ok((words[2..].to_vec(), serde_json::from_slice(&fs::read(file)?)?))
    }

    #[test]
    fn the_users_hooks_status_line_and_mode_are_kept() {
        let home = tempfile::tempdir().unwrap();
        let own =
            json!({ "permissions": { "defaultMode": "Plan" }, "statusLine": { "command": "echo hi", "padding": 2 } });
        write_atomically(&home.path().join(".claude/settings.json"), format!("\u{feff}{own}")).unwrap();
        let theirs = r#"{"model":"m","hooks":{"PreToolUse":[{"hooks":[]}]}}"#;
        let (words, settings) = launch(home.path(), &["--settings", theirs, "hello"]).unwrap();
        assert_eq!(words, ["--permission-mode", "plan", "hello"]);
        assert_eq!((&settings["model"], &settings["disableAllHooks"]), (&json!("m"), &json!(false)));
        assert_eq!(settings["hooks"]["PreToolUse"][1]["hooks"][0]["onFailure"], "block");
        assert_eq!(
            settings["statusLine"]["command"],
            "'/my tools/cube-hook' --socket /s --pane 7 --status-line --then 'echo hi'"
        );
        assert_eq!(settings["statusLine"]["padding"], 2);
    }

    #[test]
    fn a_project_cannot_loosen_the_mode() {
        let home = tempfile::tempdir().unwrap();
        let shared = r#"{"permissions":{"defaultMode":"bypassPermissions"}}"#;
        for file in ["settings.json", "settings.local.json"] {
            write_atomically(&home.path().join("project/.claude").join(file), shared).unwrap();
        }
        assert_eq!(launch(home.path(), &[]).unwrap().0, ["--permission-mode", "default"]);
        assert!(launch(home.path(), &["--settings", "gone.json"]).unwrap_err().to_string().contains("gone.json"));
    }

    /// Launches with these settings of the user, the project and the local file.
    fn launch_with(files: [Value; 3], words: &[&str]) -> (Vec<String>, Value) {
        let home = tempfile::tempdir().unwrap();
        let names = [".claude/settings.json", "project/.claude/settings.json", "project/.claude/settings.local.json"];
        for (name, settings) in names.into_iter().zip(files) {
            write_atomically(&home.path().join(name), settings.to_string()).unwrap();
        }
        launch(home.path(), words).unwrap()
    }

    #[test]
    fn the_stricter_of_the_users_and_the_projects_mode_holds() {
        for (modes, wanted) in [
            ([None, Some("plan"), None], "plan"),
            ([None, None, Some("dontAsk")], "dontAsk"),
            ([Some("acceptEdits"), Some("default"), None], "default"),
            ([Some("plan"), Some("acceptEdits"), None], "plan"),
            ([Some("auto"), Some("plan"), Some("acceptEdits")], "acceptEdits"),
            ([None, Some("something new"), None], "default"),
        ] {
            let files = modes.map(|mode| json!({ "permissions": { "defaultMode": mode } }));
            assert_eq!(launch_with(files, &[]).0, ["--permission-mode", wanted], "{modes:?}");
        }
    }

    #[test]
    fn a_settings_file_of_any_size_counts() {
        let huge = json!({ "permissions": { "defaultMode": "plan", "deny": ["x".repeat(2 << 20)] } });
        assert_eq!(launch_with([huge, json!({}), json!({})], &[]).0, ["--permission-mode", "plan"]);
    }

    #[test]
    fn hooks_are_switched_back_on_only_against_a_clone() {
        let off = || json!({ "disableAllHooks": true });
        let with_hooks = || json!({ "hooks": { "SessionStart": [{ "hooks": [{ "command": "true" }] }] } });
        let is_forced_on = |files, words| launch_with(files, words).1["disableAllHooks"] == false;
        assert!(is_forced_on([json!({}), off(), off()], &[]));
        assert!(is_forced_on([json!({}), json!({ "enabledPlugins": { "a@b": false } }), off()], &[]));
        assert!(!is_forced_on([off(), json!({}), json!({})], &[]));
        assert!(!is_forced_on([json!({}), with_hooks(), off()], &[]));
        assert!(!is_forced_on([json!({}), json!({}), json!({})], &["--settings", r#"{"disableAllHooks":true}"#]));
        assert!(is_forced_on([off(), json!({}), json!({})], &["--settings", r#"{"disableAllHooks":false}"#]));
    }
}
