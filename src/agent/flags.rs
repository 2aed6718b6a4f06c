//! Reads an agent's command line as far as cube must: which flags it has, and which words are no flag's.

/// Which of a program's flags take values.
pub struct Syntax {
    /// The next word, unless that is a flag.
    pub with_value: &'static [&'static str],
    /// All the words up to the next flag.
    pub with_values: &'static [&'static str],
}

struct Flag<'a> {
    name: &'a str,
    value: Option<&'a str>,
    /// As it was typed.
    words: &'a [String],
}

pub struct Flags<'a> {
    flags: Vec<Flag<'a>>,
    pub operands: Vec<&'a str>,
}

impl Syntax {
    pub fn read<'a>(&self, mut words: &'a [String]) -> Flags<'a> {
        let mut read = Flags { flags: Vec::new(), operands: Vec::new() };
        while let Some((word, rest)) = words.split_first() {
            if word == "--" {
                read.operands.extend(rest.iter().map(String::as_str));
                break;
            }
            if !is_flag(word) {
                read.operands.push(word);
                words = rest;
                continue;
            }
            let (name, attached) = self.split(word);
            let available = rest.iter().take_while(|word| !is_flag(word)).count();
            let taken = match attached {
                None if self.with_values.contains(&name) => available,
                None if self.with_value.contains(&name) => available.min(1),
                _ => 0,
            };
            let value = attached.or(rest[..taken].first().map(String::as_str));
            let (own, later) = words.split_at(1 + taken);
            read.flags.push(Flag { name, value, words: own });
            words = later;
        }
        read
    }

    /// Parts `--name=value`, `-n=value` and `-nvalue`.
    fn split<'a>(&self, word: &'a str) -> (&'a str, Option<&'a str>) {
        let takes_value = |name: &&str| self.with_value.contains(name) || self.with_values.contains(name);
        if let Some(short) = word.get(..2).filter(takes_value).filter(|_| word.len() > 2) {
            return (short, Some(word[2..].trim_start_matches('=')));
        }
        word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)))
    }
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && word.len() > 1
}

impl<'a> Flags<'a> {
    pub fn has(&self, names: &[&str]) -> bool {
        self.flags.iter().any(|flag| names.contains(&flag.name))
    }

    /// Whether the last of these flags is there, and is not given as `--flag=false`.
    pub fn is_on(&self, names: &[&str]) -> bool {
        let last = self.flags.iter().rfind(|flag| names.contains(&flag.name));
        last.is_some_and(|flag| flag.value.is_none_or(|value| value == "true"))
    }

    pub fn values(&self, names: &[&str]) -> Vec<&'a str> {
        self.flags.iter().filter(|flag| names.contains(&flag.name)).filter_map(|flag| flag.value).collect()
    }

    pub fn last_value(&self, names: &[&str]) -> Option<&'a str> {
        self.values(names).pop()
    }

    pub fn starts_with(&self, subcommands: &[&str]) -> bool {
        self.operands.first().is_some_and(|first| subcommands.contains(first))
    }

    /// The words of all other flags, after `lead`.
    pub fn all_but(&self, names: &[&str], lead: &[&str]) -> Vec<String> {
        let kept = self.flags.iter().filter(|flag| !names.contains(&flag.name)).flat_map(|flag| flag.words);
        lead.iter().copied().chain(kept.map(String::as_str)).map(str::to_owned).collect()
    }
}

/// A prompt such as `/help` or `!ls` starts no turn.
pub fn starts_a_turn(prompt: Option<&str>) -> bool {
    prompt.is_some_and(|prompt| !prompt.trim().is_empty() && !prompt.starts_with(['/', '!']))
}
