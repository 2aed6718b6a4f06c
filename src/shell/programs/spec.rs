//! One program's description, as it is written in YAML.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::examples::Examples;
use super::vocabulary::{Does, Role};
use crate::shell::wildcard;

/// A program or a subcommand.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// Another program whose description holds from here on, as `pip` for `python -m pip`.
    pub like: Option<String>,
    pub does: Does,
    pub flags: Flags,
    pub operands: Option<Operands>,
    pub when: Ordered<Flags, Short<When>>,
    pub commands: Ordered<String, Short<Spec>>,
    /// Words that may come before a subcommand, such as `container` in `docker container ls`.
    pub groups: String,
    /// Arguments that, alone, only print a version or help.
    pub info: String,
    /// Files through which a project can make the program run its code, each with the words that give that away.
    pub obeys: Ordered<String, String>,
    pub examples: Examples,
    #[serde(skip)]
    pub line: usize,
}

/// What changes when one of some flags is given.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct When {
    pub does: Does,
    pub operands: Option<Operands>,
}

impl From<Does> for Spec {
    fn from(does: Does) -> Self {
        Self { does, ..Self::default() }
    }
}

impl From<Does> for When {
    fn from(does: Does) -> Self {
        Self { does, operands: None }
    }
}

/// The subcommand that a word selects.
pub struct Subcommand<'a> {
    pub spec: &'a Spec,
    /// The description names it outright, and not by a pattern.
    pub is_named_outright: bool,
}

/// What the keys of a map of descriptions name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nesting {
    /// Each key starts a line.
    Programs,
    /// A key may be indented, or stand inside braces.
    Subcommands,
}

impl Spec {
    /// The first subcommand that matches the word.
    pub fn subcommand(&self, word: &str) -> Option<Subcommand<'_>> {
        let fits = |name: &&str| wildcard::matches(name, word) && name.starts_with('-') == word.starts_with('-');
        for (names, Short(spec)) in &self.commands.0 {
            if let Some(name) = names.split_whitespace().find(fits) {
                return Some(Subcommand { spec, is_named_outright: name == word });
            }
        }
        None
    }

    /// Whether `operands` lists the role. The operands that a `when` brings do not count.
    pub fn takes_operand(&self, role: Role) -> bool {
        self.operands.as_ref().is_some_and(|operands| operands.roles.contains(&role))
    }

    /// Finds the line of each subcommand in the text that this was read from, which starts at `first_line`.
    /// The search starts at the index `at`, and returns where it ended.
    pub fn number_lines(&mut self, lines: &[&str], first_line: usize, mut at: usize, nesting: Nesting) -> usize {
        self.line = first_line + at;
        for (names, Short(spec)) in &mut self.commands.0 {
            let distance = lines[at..].iter().position(|line| has_key(line, names, nesting));
            at += distance.unwrap_or(0);
            at = spec.number_lines(lines, first_line, at, Nesting::Subcommands);
        }
        at
    }
}

/// Whether a line of YAML holds `key` as the key of a map.
fn has_key(line: &str, key: &str, nesting: Nesting) -> bool {
    const QUOTES: [char; 2] = ['"', '\''];
    line.match_indices(key).any(|(start, _)| {
        let before = line[..start].trim_end_matches(QUOTES);
        let after = line[start + key.len()..].trim_start_matches(QUOTES);
        let is_where_a_key_starts = match nesting {
            Nesting::Programs => before.is_empty(),
            Nesting::Subcommands => before.trim().is_empty() || before.trim_end().ends_with(['{', ',']),
        };
        is_where_a_key_starts && after.starts_with(':')
    })
}

/// The flags that a description lists, or the condition of a `when`.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Flags {
    pub list: Vec<Flag>,
    /// Flags that are not listed are harmless too.
    pub any: bool,
    /// The `when` holds if there are no operands.
    pub bare: bool,
    /// The `when` holds if there are at least this many operands.
    pub least_operands: Option<usize>,
}

#[derive(Debug)]
pub struct Flag {
    /// `--name`, or a dash and the letters of several short flags.
    pub name: String,
    pub values: Vec<Role>,
    /// The value can only be attached, and may be left out.
    pub optional: bool,
}

impl Flag {
    /// Reads a word such as `-v`, `-n=`, `-i?suffix` or `--arg=text+read`.
    fn parse(word: &str) -> Result<Self, String> {
        let Some((name, roles)) = word.split_once(['=', '?']) else {
            return Ok(Self { name: word.to_owned(), values: Vec::new(), optional: false });
        };
        let mut values = Vec::new();
        for role in roles.split('+') {
            values.push(if role.is_empty() { Role::Text } else { Role::named(role)? });
        }
        let optional = word[name.len()..].starts_with('?');
        Ok(Self { name: name.to_owned(), values, optional })
    }
}

impl TryFrom<String> for Flags {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut flags = Self::default();
        for word in text.split_whitespace() {
            match word {
                "any" => flags.any = true,
                "bare" => flags.bare = true,
                "operand" => flags.least_operands = Some(1),
                "operands" => flags.least_operands = Some(2),
                _ if word.starts_with('-') => flags.list.push(Flag::parse(word)?),
                _ => return Err(format!("`{word}` is not a flag: it must start with a dash")),
            }
        }
        Ok(flags)
    }
}

/// The role of each operand. The one marked `...`, or else the last, takes as many as there are.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Operands {
    pub roles: Vec<Role>,
    pub repeated: usize,
}

impl TryFrom<String> for Operands {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let roles = text.split_whitespace().map(|word| Role::named(word.trim_end_matches("...")));
        let roles: Vec<_> = roles.collect::<Result<_, _>>()?;
        let last = roles.len().checked_sub(1).ok_or("`operands` is empty: write `none` if there are none")?;
        let marked = text.split_whitespace().position(|word| word.ends_with("..."));
        Ok(Self { roles, repeated: marked.unwrap_or(last) })
    }
}

/// A map whose order matters.
#[derive(Debug)]
pub struct Ordered<K, V>(pub Vec<(K, V)>);

impl<K, V> Default for Ordered<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Ordered<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for Ordered<K, V> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// A map, or just the value of its `does`.
#[derive(Debug)]
pub struct Short<T>(pub T);

struct ShortVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + From<Does>> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ShortVisitor(PhantomData)).map(Self)
    }
}

impl<'de, T: Deserialize<'de> + From<Does>> Visitor<'de> for ShortVisitor<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an effect such as `read`, or a map")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        Does::try_from(text.to_owned()).map(T::from).map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map))
    }
}
