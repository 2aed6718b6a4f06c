//! Colour themes: the ones compiled in from `themes/`, and the user's own.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Result, bail};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;
use serde::{Deserialize, Deserializer, de};

use crate::call::{Class, Decision};
use crate::config::{parse, refuse_near_misses};

const BUILT_IN: [(&str, &str); 4] = [
    ("terminal", include_str!("../../themes/terminal.toml")),
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("colour-blind", include_str!("../../themes/colour-blind.toml")),
];

#[derive(Debug, Clone, Copy, PartialEq, Default)]
struct Colour(Color);

impl<'de> Deserialize<'de> for Colour {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a colour: a name such as \"red\", a number up to 255, or \"#rrggbb\"")]
        enum Written {
            Name(String),
            Number(i64),
        }
        let name = match Written::deserialize(deserializer)? {
            Written::Name(name) => name.trim().to_owned(),
            Written::Number(number) => number.to_string(),
        };
        let Ok(colour) = Color::from_str(&name) else {
            let message = format!("`{name}` is not a colour; use a name such as red, a number up to 255, or #rrggbb");
            return Err(de::Error::custom(message));
        };
        Ok(Self(colour))
    }
}

/// The default has no colours at all, for `NO_COLOR`. A colour that a theme leaves out is the terminal's own.
#[derive(Debug, Clone, PartialEq, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Theme {
    text: Colour,
    background: Colour,
    muted: Colour,
    accent: Colour,
    good: Colour,
    warning: Colour,
    bad: Colour,
    read: Colour,
    create: Colour,
    update: Colour,
    exec: Colour,
    delete: Colour,
}

impl Theme {
    /// The theme of this name in the user's folder, or else among those built in.
    pub fn load(name: &str, folder: &Path) -> Result<Self> {
        let file = folder.join(format!("{name}.toml"));
        match parse::read(&file)? {
            Some(text) => parse::toml(&text, &file),
            None => {
                refuse_near_misses(&file, &[])?;
                Self::built_in(name)
            }
        }
    }

    pub fn built_in(name: &str) -> Result<Self> {
        match BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some((name, text)) => parse::toml(text, Path::new(name)),
            None => bail!("there is no theme `{name}`; cube has {}", BUILT_IN.map(|(name, _)| name).join(", ")),
        }
    }

    /// Plain text on the background of cube's own views.
    pub fn base(&self) -> Style {
        Style::new().fg(self.text.0).bg(self.background.0)
    }

    pub fn muted(&self) -> Style {
        match self.muted.0 {
            Color::Reset => Style::new().add_modifier(Modifier::DIM),
            colour => Style::new().fg(colour),
        }
    }

    pub fn accent(&self) -> Style {
        Style::new().fg(self.accent.0)
    }

    pub fn heading(&self) -> Style {
        self.accent().add_modifier(Modifier::BOLD)
    }

    pub fn selected(&self) -> Style {
        self.accent().add_modifier(Modifier::REVERSED)
    }

    pub fn good(&self) -> Style {
        Style::new().fg(self.good.0)
    }

    pub fn warning(&self) -> Style {
        Style::new().fg(self.warning.0)
    }

    pub fn bad(&self) -> Style {
        Style::new().fg(self.bad.0)
    }

    pub fn class(&self, class: Class) -> Style {
        let colour = match class {
            Class::Read => self.read,
            Class::Create => self.create,
            Class::Update => self.update,
            Class::Exec => self.exec,
            Class::Delete => self.delete,
        };
        Style::new().fg(colour.0)
    }

    /// The class's sign and name, in its colour.
    pub fn class_label(&self, class: Class) -> Span<'static> {
        Span::styled(format!("{} {class}", class.sign()), self.class(class).add_modifier(Modifier::BOLD))
    }

    pub fn decision(&self, decision: Decision) -> Style {
        match decision {
            Decision::Approved => self.good(),
            Decision::Denied => self.bad(),
            Decision::Timeout => self.warning(),
            Decision::Skipped | Decision::Cancelled => self.muted(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_theme_tells_a_read_from_a_delete() {
        for (name, _) in BUILT_IN {
            let theme = Theme::built_in(name).unwrap();
            assert_ne!(theme.class(Class::Read), theme.class(Class::Delete), "{name}");
        }
    }

    #[test]
    fn a_colour_may_be_a_bare_number() {
        let theme: Theme = parse::toml("accent = 208", Path::new("f")).unwrap();
        assert_eq!(theme.accent.0, Color::Indexed(208));
        let error = parse::toml::<Theme>("accent = 256", Path::new("f")).unwrap_err().to_string();
        assert!(error.starts_with("f:1: `256` is not a colour"), "{error}");
    }

    #[test]
    fn a_theme_under_another_ending_is_not_passed_over_for_the_built_in_one() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("dark.toml.txt"), "accent = 'red'").unwrap();
        assert!(Theme::load("dark", folder.path()).unwrap_err().to_string().contains("dark.toml.txt is not read"));
    }

    #[test]
    fn a_theme_of_the_users_is_read_as_saved_and_its_faults_are_placed() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("mine.toml"), "\u{feff}Delete = \"#FF0000\"\r\n\r\nread = 'Blue'\r\n")
            .unwrap();
        let theme = Theme::load("mine", folder.path()).unwrap();
        assert_eq!((theme.delete.0, theme.read.0), (Color::Rgb(255, 0, 0), Color::Blue));
        std::fs::write(folder.path().join("mine.toml"), "\nread = 'blew'").unwrap();
        assert!(Theme::load("mine", folder.path()).unwrap_err().to_string().contains("mine.toml:2: `blew`"));
    }
}
