//! Turns the prefix and the plain `bind` lines of a tmux configuration into cube's `[keys]` table.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::config::{KeyAction, KeySettings, OwnCommand, Paths, RunsIn};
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
/// For each command, the flags that take a value, and those that make no difference to cube.
const FLAGS: [(&str, &str, &str); 7] = [
    ("popup", "bcdehsStTwxy", "BEbhsSTwxy"),
    ("splitw", "celpt", "vlp"),
    ("neww", "cent", "an"),
    ("run", "cdt", "b"),
    ("choose-tree", "t", "wZ"),
    ("swapw", "t", "d"),
    ("pasteb", "bst", "p"),
];
const BIND_VALUES: &str = "TN";
/// From this many cells on, a resize is cube's large one.
const LARGE_RESIZE: u16 = 3;

/// Print cube's settings for the prefix and the keys of your tmux configuration
#[derive(clap::Args)]
#[command(after_help = "Put what it prints into config.toml, in place of any [keys] tables there.")]
pub struct Args {
    /// [default: ~/.tmux.conf, or else ~/.config/tmux/tmux.conf]
    file: Option<PathBuf>,
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let file = self.file.or_else(|| usual_file(paths)).context("there is no tmux configuration; name its file")?;
        let import = Import::read(&file)?;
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
    /// tmux's `base-index`. cube counts its tabs from 0.
    first_window: u8,
    keys: KeySettings,
    /// Each line that was left out, with the reason.
    left_out: Vec<(String, String)>,
}

impl Import {
    /// A file in another encoding still has its commands in ASCII.
    pub fn read(file: &Path) -> Result<Self> {
        let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        Ok(Self::of(&String::from_utf8_lossy(&bytes)))
    }

    fn of(configuration: &str) -> Self {
        let mut import = Self::default();
        let joined = configuration.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace("\\\n", " ");
        let mut depth = 0usize;
        let mut bindings = Vec::new();
        for line in joined.lines().map(str::trim) {
            let words = shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect());
            let name = short_name(words.first().map_or("", String::as_str));
            if name == "bind" && depth == 0 {
                bindings.push(line);
            } else {
                let taken = import.take_setting(name, &words, depth > 0);
                import.note(line, taken);
            }
            // A brace that is the key of a binding opens no block.
            let key = if name == "bind" { split_flags(&words[1..], BIND_VALUES).1.first() } else { None };
            let count = |marks: [&str; 2]| {
                words
                    .iter()
                    .filter(|word| marks.contains(&word.as_str()) && !key.is_some_and(|key| std::ptr::eq(key, *word)))
                    .count()
            };
            depth = (depth + count(["{", "%if"])).saturating_sub(count(["}", "%endif"]));
        }
        // The options hold for every binding, wherever in the file they stand.
        import.name_prefixes();
        for line in bindings {
            let taken = import.bind(line);
            import.note(line, taken);
        }
        import
    }

    pub fn is_empty(&self) -> bool {
        self.keys == KeySettings::default()
    }

    fn note(&mut self, line: &str, taken: Result<()>) {
        self.left_out.extend(taken.err().map(|why| (line.to_owned(), why.to_string())));
    }

    fn take_setting(&mut self, name: &str, words: &[String], is_conditional: bool) -> Result<()> {
        ensure!(name != "source" && name != "source-file", "cube reads no other file");
        let arguments = split_flags(words.get(1..).unwrap_or_default(), "t").1;
        match (name, arguments) {
            ("set", [option, first]) if option == "base-index" && !is_conditional => {
                self.first_window = first.parse()?
            }
            ("set", [option, key]) if is_prefix_option(option) && !is_conditional => {
                if key != "None" {
                    self.prefixes.insert(option.clone(), key_without_prefix(key)?);
                }
            }
            _ => {
                let mut inner_words = words.iter().flat_map(|word| word.split_whitespace());
                let has_keys = inner_words.any(|word| short_name(word) == "bind" || is_prefix_option(word));
                ensure!(
                    !has_keys || name.starts_with("unbind") && !words.iter().any(|word| word.ends_with(';')),
                    "it depends on a condition, or shares its line"
                );
            }
        }
        Ok(())
    }

    fn bind(&mut self, line: &str) -> Result<()> {
        let words = shlex::split(line).context("its quotes cannot be read")?;
        let (flags, rest) = split_flags(&words[1..], BIND_VALUES);
        let (key, command) = match rest {
            [key, quoted] => (key, shlex::split(quoted).context("its quotes cannot be read")?),
            [key, open, command @ .., close] if open == "{" && close == "}" => (key, command.to_vec()),
            [key, command @ ..] => (key, command.to_vec()),
            [] => bail!("it is incomplete"),
        };
        if command == ["send-prefix"] {
            return Ok(());
        }
        let mut keys = self.keys.clone();
        let table = flags.get(&'T').map_or(if flags.contains_key(&'n') { "root" } else { "prefix" }, String::as_str);
        let bound = match table {
            "prefix" => &mut keys.after_prefix,
            "root" => &mut keys.direct,
            _ => bail!("cube has no such table of keys"),
        };
        bound.insert(key.parse::<Key>()?.to_string(), action_of(&command, self.first_window)?);
        Keymap::new(&keys)?;
        self.keys = keys;
        Ok(())
    }

    /// cube's second prefix stays, for use inside a tmux that takes the first.
    fn name_prefixes(&mut self) {
        if let Some(prefix) = self.prefixes.get("prefix") {
            self.keys.prefix[0] = prefix.to_string();
        }
        self.keys.prefix.extend(self.prefixes.get("prefix2").map(Key::to_string));
        self.keys.prefix.dedup();
    }

    /// As text for `config.toml`.
    pub fn settings(&self) -> Result<String> {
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

fn is_prefix_option(word: &str) -> bool {
    word == "prefix" || word == "prefix2"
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

fn action_of(command: &[String], first_window: u8) -> Result<KeyAction> {
    ensure!(!command.iter().any(|word| word.ends_with(';') || word == "{"), "it runs several commands");
    let (name, arguments) = command.split_first().context("it is incomplete")?;
    let name = short_name(name);
    let (_, with_values, harmless) = FLAGS.iter().find(|(command, ..)| *command == name).unwrap_or(&("", "t", ""));
    let (mut flags, operands) = split_flags(arguments, with_values);
    // cube always starts in the current folder.
    flags.retain(|flag, value| !harmless.contains(*flag) && value != "#{pane_current_path}");
    let place = match name {
        "popup" => RunsIn::Popup,
        "run" => RunsIn::Background,
        "splitw" if !operands.is_empty() => RunsIn::Split,
        "neww" if !operands.is_empty() => RunsIn::Tab,
        _ => {
            return built_in_action(name, &flags, operands, first_window)
                .context("cube has no such action")
                .map(KeyAction::Named);
        }
    };
    flags.remove(&'h');
    if let Some(flag) = flags.keys().next() {
        bail!("cube has nothing like its -{flag}");
    }
    let quoted = |word: &String| {
        if word.starts_with("~/") && !word.contains(' ') {
            Ok(word.clone())
        } else {
            shlex::try_quote(word).map(String::from)
        }
    };
    let run = match operands {
        [] if place == RunsIn::Popup => "exec \"${SHELL:-sh}\"".to_owned(),
        [line] => line.clone(),
        words => words.iter().map(quoted).collect::<Result<Vec<_>, _>>()?.join(" "),
    };
    ensure!(!["#", "tmux", "cube inbox"].iter().any(|sign| run.contains(sign)), "its command needs tmux");
    Ok(KeyAction::Run(OwnCommand { run, place }))
}

/// A flag that cube does not know could turn the command round, as `-a` makes `kill-pane` spare the pane.
fn built_in_action(
    name: &str,
    flags: &BTreeMap<char, String>,
    operands: &[String],
    first_window: u8,
) -> Option<String> {
    let mut given = String::new();
    for (flag, value) in flags {
        given.push(*flag);
        given += value.trim_start_matches([':', '.', '=']);
    }
    if let Some(window) = given
        .strip_prefix('t')
        .filter(|number| name == "selectw" && !number.starts_with('+'))
        .and_then(|number| number.parse::<u8>().ok())
    {
        return Some(format!("tab-{}", window.checked_sub(first_window).filter(|number| *number <= 9)?));
    }
    let given = given.replace("+1", "+").replace("-1", "-");
    let (_, _, action) = ACTIONS.iter().find(|(command, flag, _)| *command == name && *flag == given)?;
    let is_large =
        name == "resizep" && operands.first().and_then(|cells| cells.parse::<u16>().ok()) >= Some(LARGE_RESIZE);
    Some(if is_large { format!("{action}-5") } else { (*action).to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Config, parse};

    const CONFIGURATION: &str = r##"
        # My keys {
        set -g base-index 1
        unbind C-c; set -g prefix2 C-c
        bind X kill-pane -a
        bind -n 'C-\' select-pane -l
        bind h "select-pane -L"
        bind { swap-pane -U
        bind j { select-pane -D }
        bind t new-window ~/bin/todo 'my list'
        bind u run-shell -d 2 date
        unbind C-b
        set -g prefix ^A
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
        if-shell true { # always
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
