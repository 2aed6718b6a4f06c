//! Turns the prefix and the plain `bind` lines of a tmux configuration into cube's `[keys]` table.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::config::{KeyAction, KeySettings, OwnCommand, Paths, RunsIn, parse};
use crate::text::visible;
use crate::ui::actions::COMMANDS;
use crate::ui::keys::{Key, Keymap};

/// Each of tmux's commands by its short name, with the flag that tells it apart, and cube's action for it.
const ACTIONS: [(&str, &str, &str); 42] = [
    ("neww", "", "new-shell"),
    ("splitw", "h", "split-right"),
    ("splitw", "", "split-down"),
    ("next", "", "next-tab"),
    ("prev", "", "previous-tab"),
    ("last", "", "last-tab"),
    ("selectw", "n", "next-tab"),
    ("selectw", "p", "previous-tab"),
    ("selectw", "l", "last-tab"),
    ("selectp", "L", "focus-left"),
    ("selectp", "R", "focus-right"),
    ("selectp", "U", "focus-up"),
    ("selectp", "D", "focus-down"),
    ("selectp", "l", "last-pane"),
    ("lastp", "", "last-pane"),
    ("resizep", "Z", "zoom"),
    ("resizep", "L", "resize-left"),
    ("resizep", "R", "resize-right"),
    ("resizep", "U", "resize-up"),
    ("resizep", "D", "resize-down"),
    ("swapp", "U", "swap-back"),
    ("swapp", "D", "swap-on"),
    ("selectl", "E", "even-out"),
    ("breakp", "", "break-pane"),
    ("killp", "", "close-pane"),
    ("killw", "", "close-tab"),
    ("copy-mode", "u", "page-up"),
    ("copy-mode", "", "copy-mode"),
    ("pasteb", "", "paste"),
    ("detach", "", "detach"),
    ("lsk", "", "help"),
    ("choose-tree", "s", "workspaces"),
    ("choose-tree", "", "picker"),
    ("choose-session", "", "workspaces"),
    ("choose-window", "", "picker"),
    ("switchc", "n", "next-workspace"),
    ("switchc", "p", "previous-workspace"),
    ("selectp", "t+", "next-pane"),
    ("selectw", "t+", "next-tab"),
    ("selectw", "t-", "previous-tab"),
    ("swapw", "t-", "move-tab-left"),
    ("swapw", "t+", "move-tab-right"),
];
/// tmux's long names, with its short ones.
const SHORT_NAMES: [(&str, &str); 23] = [
    ("new-window", "neww"),
    ("split-window", "splitw"),
    ("next-window", "next"),
    ("previous-window", "prev"),
    ("last-window", "last"),
    ("select-window", "selectw"),
    ("select-pane", "selectp"),
    ("last-pane", "lastp"),
    ("resize-pane", "resizep"),
    ("swap-pane", "swapp"),
    ("swap-window", "swapw"),
    ("select-layout", "selectl"),
    ("break-pane", "breakp"),
    ("kill-pane", "killp"),
    ("kill-window", "killw"),
    ("paste-buffer", "pasteb"),
    ("detach-client", "detach"),
    ("list-keys", "lsk"),
    ("switch-client", "switchc"),
    ("display-popup", "popup"),
    ("run-shell", "run"),
    ("bind-key", "bind"),
    ("set-option", "set"),
];
/// From this many cells on, a resize is cube's large one.
const LARGE_RESIZE: u16 = 3;

/// Print cube's settings for the prefix and the keys of your tmux configuration
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cube tmux-keys >> ~/.config/cube/config.toml")]
pub struct Args {
    /// [default: ~/.tmux.conf, or else ~/.config/tmux/tmux.conf]
    file: Option<PathBuf>,
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let file = self.file.or_else(|| usual_file(paths)).context("there is no tmux configuration; name its file")?;
        let import = Import::of(&parse::read(&file)?.with_context(|| format!("there is no file {}", file.display()))?);
        write!(io::stderr(), "{}", import.remarks())?;
        Ok(write!(io::stdout(), "{}", import.settings()?)?)
    }
}

pub fn usual_file(paths: &Paths) -> Option<PathBuf> {
    [paths.home.join(".tmux.conf"), paths.config.with_file_name("tmux/tmux.conf")]
        .into_iter()
        .find(|file| file.is_file())
}

#[derive(Default)]
pub struct Import {
    /// By the name of tmux's option.
    prefixes: BTreeMap<String, Key>,
    keys: KeySettings,
    /// Each line that was left out, with the reason.
    left_out: Vec<(String, String)>,
}

impl Import {
    pub fn of(configuration: &str) -> Self {
        let mut import = Self::default();
        let joined = configuration.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace("\\\n", " ");
        let mut depth = 0usize;
        for line in joined.lines().map(str::trim) {
            let opens_block = line.starts_with("%if") || line.ends_with(" {");
            let closes_block = line.starts_with("%endif") || line.starts_with('}');
            if let Err(why) = import.take(line, depth > 0) {
                import.left_out.push((line.to_owned(), why.to_string()));
            }
            depth = (depth + usize::from(opens_block)).saturating_sub(closes_block.into());
        }
        import.name_prefixes();
        import
    }

    pub fn is_empty(&self) -> bool {
        self.keys == KeySettings::default()
    }

    fn take(&mut self, line: &str, is_conditional: bool) -> Result<()> {
        let name = short_name(line.split_whitespace().next().unwrap_or_default());
        let sets_prefix = name == "set" && line.split_whitespace().any(|word| word == "prefix" || word == "prefix2");
        ensure!(name != "source" && name != "source-file", "cube reads no other file");
        if name != "bind" && !sets_prefix {
            return Ok(());
        }
        ensure!(!is_conditional, "it depends on a condition");
        let words = shlex::split(line).context("its quotes cannot be read")?;
        let (flags, rest) = split_flags(&words[1..], "TNt");
        match rest {
            [_, key] if sets_prefix && key == "None" => {}
            [option, key] if sets_prefix => _ = self.prefixes.insert(option.clone(), key_without_prefix(key)?),
            [_, command] if command == "send-prefix" => {}
            [key, command @ ..] if !sets_prefix => self.bind(&flags, key, command)?,
            _ => bail!("it is incomplete"),
        }
        Ok(())
    }

    fn bind(&mut self, flags: &BTreeMap<char, String>, key: &str, command: &[String]) -> Result<()> {
        let table = flags.get(&'T').map_or(if flags.contains_key(&'n') { "root" } else { "prefix" }, String::as_str);
        let (key, bound) = match table {
            "prefix" => (key.parse()?, &mut self.keys.after_prefix),
            "root" => (key_without_prefix(key)?, &mut self.keys.direct),
            _ => bail!("cube has no such table of keys"),
        };
        bound.insert(key.to_string(), action_of(command)?);
        Ok(())
    }

    /// cube's second prefix stays, for use inside a tmux that takes the first.
    fn name_prefixes(&mut self) {
        if self.prefixes.is_empty() {
            return;
        }
        let mut prefixes: Vec<_> = self.prefixes.values().map(Key::to_string).collect();
        prefixes.extend(self.keys.prefix.pop().filter(|spare| !prefixes.contains(spare)));
        self.keys.direct.retain(|key, _| !prefixes.contains(key));
        self.keys.prefix = prefixes;
    }

    /// As text for `config.toml`.
    pub fn settings(&self) -> Result<String> {
        Keymap::new(&self.keys)?;
        let quoted = |text: &str| toml::Value::from(text).to_string();
        let mut text = format!("\n[keys]\nprefix = {}\n", toml::Value::from(self.keys.prefix.clone()));
        for (table, bound) in [("after_prefix", &self.keys.after_prefix), ("direct", &self.keys.direct)] {
            if !bound.is_empty() {
                writeln!(text, "\n[keys.{table}]")?;
            }
            for (key, action) in bound {
                writeln!(text, "{} = {}", quoted(key), toml::Value::try_from(action)?)?;
            }
        }
        Ok(text)
    }

    /// What was left out, and which of cube's actions would have no key any more.
    pub fn remarks(&self) -> String {
        let mut text = String::new();
        if !self.left_out.is_empty() {
            text += "These lines cannot be taken:\n";
        }
        for (line, why) in &self.left_out {
            _ = writeln!(text, "  {}\n      {}", visible(line), visible(why));
        }
        let keymap = Keymap::new(&self.keys).unwrap_or_default();
        let has_no_key = |action| keymap.commands.keys(action).chain(keymap.direct.keys(action)).next().is_none();
        let lost: Vec<_> =
            COMMANDS.iter().filter(|binding| has_no_key(binding.action)).map(|binding| binding.name).collect();
        if !lost.is_empty() {
            _ = writeln!(text, "These actions lose their keys, and need others in config.toml: {}.", lost.join(", "));
        }
        text
    }
}

fn key_without_prefix(name: &str) -> Result<Key> {
    let key: Key = name.parse()?;
    key.refuse_if_text()?;
    ensure!(key != Keymap::default().enter_overlay, "`{key}` enters cube's overlay");
    Ok(key)
}

fn short_name(name: &str) -> &str {
    SHORT_NAMES.iter().find(|(long, _)| *long == name).map_or(name, |(_, short)| short)
}

/// The flags at the start of the words, and the other words. `with_values` has the letters that take a value.
fn split_flags<'w>(mut words: &'w [String], with_values: &str) -> (BTreeMap<char, String>, &'w [String]) {
    let mut flags = BTreeMap::new();
    while let [word, rest @ ..] = words
        && let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty())
    {
        words = rest;
        for (at, letter) in letters.char_indices() {
            if !with_values.contains(letter) {
                flags.insert(letter, String::new());
                continue;
            }
            let mut value = &letters[at + 1..];
            if let ("", [next, rest @ ..]) = (value, words) {
                value = next;
                words = rest;
            }
            flags.insert(letter, value.to_owned());
            break;
        }
    }
    (flags, words)
}

fn action_of(command: &[String]) -> Result<KeyAction> {
    ensure!(!command.iter().any(|word| word.ends_with(';') || word == "{"), "it runs several commands");
    let (name, arguments) = command.split_first().context("it is incomplete")?;
    let name = short_name(name);
    let with_values = match name {
        "popup" => "bcdehsStTwxy",
        "splitw" => "celpt",
        "neww" => "cent",
        _ => "t",
    };
    let (flags, operands) = split_flags(arguments, with_values);
    let place = match name {
        "popup" => RunsIn::Popup,
        "run" => RunsIn::Background,
        "splitw" if !operands.is_empty() => RunsIn::Split,
        "neww" if !operands.is_empty() => RunsIn::Tab,
        _ => return built_in_action(name, &flags, operands).context("cube has no such action").map(KeyAction::Named),
    };
    let run = match operands {
        [] => "exec \"${SHELL:-sh}\"".to_owned(),
        [line] => line.clone(),
        words => shlex::try_join(words.iter().map(String::as_str))?,
    };
    ensure!(!run.contains("#{") && !run.contains("tmux") && !run.contains("cube inbox"), "its command needs tmux");
    ensure!(!run.trim().is_empty(), "it is incomplete");
    let folder = flags.get(if place == RunsIn::Popup { &'d' } else { &'c' });
    ensure!(folder.is_none_or(|folder| folder == "#{pane_current_path}"), "cube runs a command in the current folder");
    Ok(KeyAction::Run(OwnCommand { run, place }))
}

fn built_in_action(name: &str, flags: &BTreeMap<char, String>, operands: &[String]) -> Option<String> {
    let target = flags.get(&'t').map(|target| target.trim_start_matches([':', '.', '=']));
    let mut given: Vec<_> = flags.keys().map(char::to_string).collect();
    match target {
        Some(number @ ("0" | "1" | "2" | "3" | "4" | "5" | "6" | "7" | "8" | "9")) if name == "selectw" => {
            return Some(format!("tab-{number}"));
        }
        Some("+" | "+1") => given = vec!["t+".into()],
        Some("-" | "-1") => given = vec!["t-".into()],
        Some(_) => return None,
        None => given.push(String::new()),
    }
    let (_, _, action) =
        ACTIONS.iter().find(|(command, flag, _)| *command == name && given.iter().any(|one| one == flag))?;
    let is_large =
        name == "resizep" && operands.first().and_then(|cells| cells.parse::<u16>().ok()) >= Some(LARGE_RESIZE);
    Some(if is_large { format!("{action}-5") } else { (*action).to_owned() })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::config::Config;

    const CONFIGURATION: &str = r##"
        # My keys
        unbind C-b
        set -g prefix C-a
        set -g status-style bg=blue
        bind C-a send-prefix
        bind | split-window -h -c "#{pane_current_path}"
        bind - splitw -v
        bind '"' new-window
        bind -r H resize-pane -L 5 # wider
        bind -n M-Left select-pane -L
        bind-key -T root M-1 select-window -t :=1
        bind g display-popup -E -w 80% -d '#{pane_current_path}' \
            "lazygit"
        bind > swap-window -t +1
        bind r source-file ~/.tmux.conf \; display "Read"
        bind -n q kill-pane
        bind -T copy-mode-vi v send -X begin-selection
        bind y run-shell 'tmux save-buffer - | pbcopy'
        if-shell true {
            bind x kill-window
        }
    "##;

    #[test]
    fn plain_lines_are_taken_and_the_others_are_listed() {
        let import = Import::of(&CONFIGURATION.replace('\n', "\r\n"));
        let settings = import.settings().unwrap();
        let config: Config = parse::toml(&settings, Path::new("config.toml")).unwrap();
        assert_eq!(config.keys, import.keys);
        insta::assert_snapshot!(settings + "\n" + &import.remarks());
        assert!(Import::of("set -g mouse on\nbind\nbind -\nbind 'x").is_empty());
    }
}
