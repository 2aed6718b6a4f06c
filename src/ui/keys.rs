//! Keys by name, what they are bound to, and the user's changes to that.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use terminput::{Event, KeyCode, KeyModifiers};

use super::actions::{COMMANDS, Command, OVERLAY_COMMANDS, OverlayCommand};
use crate::config::parse::hint;
use crate::config::{KeyAction, KeySettings, OwnCommand};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

const NAMED: [(&str, KeyCode); 15] = [
    ("Space", KeyCode::Char(' ')),
    ("Enter", KeyCode::Enter),
    ("Esc", KeyCode::Esc),
    ("Tab", KeyCode::Tab),
    ("Backspace", KeyCode::Backspace),
    ("Delete", KeyCode::Delete),
    ("Insert", KeyCode::Insert),
    ("Left", KeyCode::Left),
    ("Right", KeyCode::Right),
    ("Up", KeyCode::Up),
    ("Down", KeyCode::Down),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
    ("PageUp", KeyCode::PageUp),
    ("PageDown", KeyCode::PageDown),
];
const TMUX_NAMES: [(&str, KeyCode); 8] = [
    ("Escape", KeyCode::Esc),
    ("BSpace", KeyCode::Backspace),
    ("DC", KeyCode::Delete),
    ("IC", KeyCode::Insert),
    ("PPage", KeyCode::PageUp),
    ("PgUp", KeyCode::PageUp),
    ("NPage", KeyCode::PageDown),
    ("PgDn", KeyCode::PageDown),
];
/// Each modifier with its name and tmux's letter for it.
const MODIFIERS: [(KeyModifiers, &str, &str); 3] =
    [(KeyModifiers::CTRL, "Ctrl", "C"), (KeyModifiers::ALT, "Alt", "M"), (KeyModifiers::SHIFT, "Shift", "S")];

impl Key {
    pub fn of(event: &Event) -> Option<Self> {
        event.as_key().map(|key| Self { code: key.code, modifiers: key.modifiers })
    }

    pub fn pressed(self) -> Event {
        Event::Key(terminput::KeyEvent::new(self.code).modifiers(self.modifiers))
    }

    /// The key's code, if no modifier is held.
    pub fn plain(event: &Event) -> Option<KeyCode> {
        let key = Self::of(event)?;
        key.modifiers.is_empty().then_some(key.code)
    }

    pub fn is_ctrl(event: &Event, letter: char) -> bool {
        Self::of(event) == Some(Self { code: KeyCode::Char(letter), modifiers: KeyModifiers::CTRL })
    }

    /// Esc or Ctrl-c, which close any of cube's dialogs.
    pub fn cancels(event: &Event) -> bool {
        Self::plain(event) == Some(KeyCode::Esc) || Self::is_ctrl(event, 'c')
    }

    pub fn refuse_if_text(self) -> Result<()> {
        let is_control_code = self.is_text() && self.modifiers == KeyModifiers::CTRL;
        ensure!(!is_control_code, "terminals send `{self}` for a new line, Enter or Tab, so cube cannot take it");
        ensure!(
            !self.is_text(),
            "`{self}` is ordinary typing, which must never reach cube; add Ctrl or Alt, or use a function key"
        );
        Ok(())
    }

    /// Whether ordinary typing can send this key.
    fn is_text(self) -> bool {
        let is_typing_key =
            matches!(self.code, KeyCode::Char(_) | KeyCode::Enter | KeyCode::Tab | KeyCode::Backspace | KeyCode::Esc);
        let has_ctrl_or_alt = self.modifiers.intersects(KeyModifiers::CTRL | KeyModifiers::ALT);
        // A terminal sends the same bytes for these as for a new line, Enter and Tab.
        let is_control_code_of_text =
            self.modifiers == KeyModifiers::CTRL && matches!(self.code, KeyCode::Char('j' | 'm' | 'i'));
        (is_typing_key && !has_ctrl_or_alt) || is_control_code_of_text
    }
}

impl FromStr for Key {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let unknown = || format!("`{text}` is not a key; write it like q, Ctrl-a, Alt-Left or F5");
        if text.eq_ignore_ascii_case("BTab") {
            return Ok(Self { code: KeyCode::Tab, modifiers: KeyModifiers::SHIFT });
        }
        if let Some(letter) = text.strip_prefix('^').filter(|letter| letter.len() == 1) {
            return format!("C-{letter}").parse();
        }
        let mut rest = text;
        let mut modifiers = KeyModifiers::NONE;
        while let Some((word, after)) = rest.split_once(['-', '+']) {
            // With no word before it, the `-` or `+` is the key itself.
            if word.is_empty() {
                break;
            }
            modifiers |= modifier_named(word).with_context(unknown)?;
            rest = after;
        }
        let code = match rest.parse::<char>() {
            Ok(letter) if modifiers.contains(KeyModifiers::CTRL) => KeyCode::Char(letter.to_ascii_lowercase()),
            Ok(letter) if modifiers.contains(KeyModifiers::SHIFT) => {
                modifiers -= KeyModifiers::SHIFT;
                KeyCode::Char(letter.to_ascii_uppercase())
            }
            Ok(character) => KeyCode::Char(character),
            Err(_) => code_named(rest).with_context(unknown)?,
        };
        Ok(Self { code, modifiers })
    }
}

fn modifier_named(word: &str) -> Option<KeyModifiers> {
    for (modifier, name, letter) in MODIFIERS {
        if word.eq_ignore_ascii_case(name) || word.eq_ignore_ascii_case(letter) {
            return Some(modifier);
        }
    }
    None
}

/// The key with a name such as `Enter` or `F5`.
fn code_named(word: &str) -> Option<KeyCode> {
    if let Some((_, code)) = NAMED.iter().chain(&TMUX_NAMES).find(|(name, _)| name.eq_ignore_ascii_case(word)) {
        return Some(*code);
    }
    let number = word.strip_prefix(['F', 'f'])?;
    number.parse().ok().filter(|number| (1..=24).contains(number)).map(KeyCode::F)
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for (_, name, _) in MODIFIERS.iter().filter(|(modifier, ..)| self.modifiers.contains(*modifier)) {
            write!(formatter, "{name}-")?;
        }
        if let Some((name, _)) = NAMED.iter().find(|(_, code)| *code == self.code) {
            return write!(formatter, "{name}");
        }
        match self.code {
            KeyCode::Char(character) => write!(formatter, "{character}"),
            KeyCode::F(number) => write!(formatter, "F{number}"),
            other => write!(formatter, "{other:?}"),
        }
    }
}

/// One thing that a key can do.
pub struct Binding<T> {
    pub action: T,
    /// Its name in `config.toml`.
    pub name: &'static str,
    /// The default keys, with spaces between.
    pub keys: &'static str,
    pub help: &'static str,
}

#[derive(Debug, Clone)]
pub struct Bindings<T>(Vec<(Key, T)>);

impl<T: Copy + PartialEq> Bindings<T> {
    fn of(defaults: &[Binding<T>]) -> Result<Self> {
        let mut bound = Vec::new();
        for binding in defaults {
            for key in binding.keys.split(' ') {
                bound.push((key.parse()?, binding.action));
            }
        }
        Ok(Self(bound))
    }

    /// With no action, the key does nothing from now on.
    fn set(&mut self, key: Key, action: Option<T>) {
        self.0.retain(|(other, _)| *other != key);
        if let Some(action) = action {
            // It goes first, so that hints show the user's own key.
            self.0.insert(0, (key, action));
        }
    }

    pub fn all(&self) -> impl Iterator<Item = (Key, T)> {
        self.0.iter().rev().copied()
    }

    pub fn action(&self, key: Key) -> Option<T> {
        self.0.iter().find(|(bound, _)| *bound == key).map(|(_, action)| *action)
    }

    pub fn keys(&self, action: T) -> impl Iterator<Item = Key> {
        self.0.iter().filter(move |(_, bound)| *bound == action).map(|(key, _)| *key)
    }

    /// The name of the action's first key, for a hint.
    pub fn label(&self, action: T) -> String {
        self.keys(action).next().map(|key| key.to_string()).unwrap_or_default()
    }
}

/// `None` for the name that unbinds a key.
fn action_named<T: Copy>(name: &str, known: &[Binding<T>]) -> Result<Option<T>> {
    match known.iter().find(|binding| binding.name.eq_ignore_ascii_case(name)) {
        Some(binding) => Ok(Some(binding.action)),
        None if name.eq_ignore_ascii_case("none") => Ok(None),
        None => bail!("`{name}` is not an action; {}", hint(name, known.iter().map(|binding| binding.name))),
    }
}

#[derive(Debug, Clone)]
pub struct Keymap {
    pub prefixes: Vec<Key>,
    pub enter_overlay: Key,
    pub commands: Bindings<Command>,
    /// These need no prefix.
    pub direct: Bindings<Command>,
    pub overlay_commands: Bindings<OverlayCommand>,
    pub own_commands: Vec<OwnCommand>,
}

impl Keymap {
    pub fn new(settings: &KeySettings) -> Result<Self> {
        let prefixes = settings.prefix.iter().map(|key| key.parse()).collect::<Result<Vec<Key>>>()?;
        let enter_overlay: Key = settings.enter_overlay.parse()?;
        ensure!(!prefixes.is_empty(), "`keys.prefix` needs at least one key");
        prefixes.iter().chain([&enter_overlay]).try_for_each(|key| key.refuse_if_text())?;
        ensure!(!prefixes.contains(&enter_overlay), "`{enter_overlay}` cannot be both a prefix and `enter_overlay`");
        let mut keymap = Self {
            prefixes,
            enter_overlay,
            commands: Bindings::of(COMMANDS)?,
            direct: Bindings::of(&[])?,
            overlay_commands: Bindings::of(OVERLAY_COMMANDS)?,
            own_commands: Vec::new(),
        };
        for (key, name) in &settings.overlay {
            keymap.overlay_commands.set(key.parse()?, action_named(name, OVERLAY_COMMANDS)?);
        }
        for (key, action) in &settings.after_prefix {
            let command = keymap.command_for(action)?;
            keymap.commands.set(key.parse()?, command);
        }
        for (key, action) in &settings.direct {
            let key: Key = key.parse()?;
            key.refuse_if_text()?;
            ensure!(
                !keymap.prefixes.contains(&key) && key != enter_overlay,
                "`{key}` is a prefix or enters the overlay, so it cannot be a direct key"
            );
            let command = keymap.command_for(action)?;
            keymap.direct.set(key, command);
        }
        Ok(keymap)
    }

    fn command_for(&mut self, action: &KeyAction) -> Result<Option<Command>> {
        match action {
            KeyAction::Named(name) => action_named(name, COMMANDS)
                .map_err(|error| anyhow!("{error}. A shell command is written {{ run = {name:?} }}")),
            KeyAction::Run(command) => {
                ensure!(!command.run.trim().is_empty(), "a key's `run` is empty");
                self.own_commands.push(command.clone());
                Ok(Some(Command::Run(self.own_commands.len() - 1)))
            }
        }
    }

    /// The keys for a command in full: "Ctrl-Space c".
    pub fn chord(&self, command: Command) -> String {
        format!("{} {}", self.prefixes[0], self.commands.label(command))
    }
}

impl Default for Keymap {
    fn default() -> Self {
        Self::new(&KeySettings::default()).expect("the default keys are valid")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: &str) -> KeyAction {
        KeyAction::Named(name.into())
    }

    #[test]
    fn keys_are_read_in_the_spellings_that_people_use() {
        for (written, meant) in
            [("C-a", "Ctrl-a"), ("ctrl+A", "Ctrl-a"), ("M--", "Alt--"), ("-", "-"), ("shift-x", "X"), ("f5", "F5")]
        {
            assert_eq!(written.parse::<Key>().unwrap().to_string(), meant);
        }
        assert!("Hyper-x".parse::<Key>().is_err());
    }

    #[test]
    fn changes_lie_over_the_defaults() {
        let mut settings = KeySettings::default();
        settings.after_prefix.extend([("v".into(), named("Zoom")), ("x".into(), named("none"))]);
        let keymap = Keymap::new(&settings).unwrap();
        assert_eq!(keymap.chord(Command::Zoom), "Ctrl-Space v");
        assert_eq!(keymap.commands.action("x".parse().unwrap()), None);
        settings.after_prefix.insert("y".into(), named("detatch"));
        assert!(Keymap::new(&settings).unwrap_err().to_string().contains("did you mean `detach`"));
    }

    #[test]
    fn a_key_that_is_text_cannot_open_the_overlay() {
        assert!(Keymap::new(&KeySettings { enter_overlay: "q".into(), ..KeySettings::default() }).is_err());
        for key in ["q", "Enter", "Ctrl-j", "Ctrl-Space"] {
            let direct = [(key.into(), named("overlay"))].into();
            assert!(Keymap::new(&KeySettings { direct, ..KeySettings::default() }).is_err(), "{key}");
        }
    }
}
