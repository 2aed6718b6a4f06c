//! Matches the leading words of one parsed command.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Stance, wildcard, wildcard_in_any_case};
use crate::shell::{Part, PartKind, Word};

/// As a word of a pattern, this stands for any whole number.
const NUMBER: &str = "NUMBER";
const MAX_CHOICES: usize = 2000;

#[derive(Debug, Clone)]
pub struct CommandPattern {
    /// Never empty.
    words: Vec<String>,
    exact: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// It depends on a word whose value is not known before the command runs.
    Maybe,
    Yes,
}

impl CommandPattern {
    /// One pattern for each way to take the choices in a text such as `npm {,run} {test,lint}`.
    pub fn all_in(text: &str, exact: bool, stance: Stance) -> Result<Vec<Self>> {
        let mut patterns = Vec::new();
        for choice in choices(text)? {
            patterns.push(Self::new(&choice, exact)?);
            // In Claude Code's own permissions, `make lint:*` and `make lint *` both take in `make lint`.
            let stem = choice.strip_suffix(":*").or_else(|| choice.strip_suffix(" *"));
            if let Some(stem) = stem.filter(|stem| stem.ends_with(char::is_alphanumeric) && stance == Stance::Tighten) {
                patterns.push(Self::new(stem, exact)?);
            }
        }
        Ok(patterns)
    }

    pub fn new(text: &str, exact: bool) -> Result<Self> {
        // As pasted from a web page. The pattern would look right, and never match.
        ensure!(!text.contains('\u{a0}'), "`{text}` has a no-break space where a plain one belongs");
        let words = shlex::split(text).with_context(|| format!("`{text}` has an unclosed quote"))?;
        ensure!(!words.is_empty(), "a command needs at least a program's name");
        let operator = text.split_whitespace().find(|word| matches!(*word, "&&" | "||" | "|" | ";" | "&" | ">" | ">>"));
        ensure!(
            !operator.is_some_and(|operator| words.iter().any(|word| word == operator)),
            "`{text}` is more than one command; a pattern matches one at a time"
        );
        Ok(Self { words, exact })
    }

    /// The narrow reading: these very words come first, with nothing around them that changes their meaning.
    /// `own_words` are those of the part that count.
    pub fn covers(&self, part: &Part, own_words: &[Word], home: &Path) -> bool {
        if part.kind != PartKind::Command {
            return false;
        }
        let prelude = prelude(part);
        let mut words = prelude.iter().chain(own_words);
        let fits = |pattern: &String| {
            words.next().is_some_and(|word| {
                let climbs_out = pattern.contains('*') && word.text.split('/').any(|name| name == "..");
                let is_number = pattern == NUMBER && word.text.parse::<u32>().is_ok();
                word.resolved && (is_number || wildcard(&with_home(pattern, home), &word.text)) && !climbs_out
            })
        };
        // `sudo` or `X=1` alone names no program.
        self.words.len() > prelude.len() && self.words.iter().all(fits) && !(self.exact && words.next().is_some())
    }

    /// The wide reading: the program by any path and under any wrapper, with flags between the words.
    /// From the pattern's first flag on, its words may stand anywhere.
    pub fn catches(&self, part: &Part, home: &Path) -> Fit {
        if !self.words.iter().any(|word| word.starts_with(['~', '$'])) {
            return self.catches_part(part);
        }
        let words = self.words.iter().map(|word| with_home(word, home).into_owned()).collect();
        Self { words, exact: self.exact }.catches_part(part).max(self.catches_part(part))
    }

    fn catches_part(&self, part: &Part) -> Fit {
        let prelude = prelude(part);
        // As written, a command also shows what its words leave out, such as `NODE_ENV=production`.
        let text = self.words.join(" ");
        let is_as_written = part.kind == PartKind::Command
            && (text.starts_with('*') && text.ends_with('*') || self.words[0].contains('='))
            && (wildcard(&text, &part.text) || !self.exact && wildcard(&format!("{text} *"), &part.text));
        let bare = if is_as_written { Fit::Yes } else { self.catches_words(&part.words) };
        if prelude.is_empty() {
            return bare;
        }
        let starts = 0..prelude.len();
        let whole = [prelude, part.words.clone()].concat();
        starts.map(|start| self.catches_words(&whole[start..])).fold(bare, Fit::max)
    }

    fn catches_words(&self, words: &[Word]) -> Fit {
        let Some((program, arguments)) = words.split_first() else { return Fit::No };
        if !wildcard_in_any_case(file_name(&self.words[0]), file_name(&program.text))
            || (self.exact && words.len() != self.words.len())
        {
            return Fit::No;
        }
        let pattern = &self.words[1..];
        let (leading, anywhere) =
            pattern.split_at(pattern.iter().position(|it| is_flag(it) || it.contains('=')).unwrap_or(pattern.len()));
        let has = |word: &String| if is_flag(word) { has_flag(word, arguments) } else { has_value(word, arguments) };
        anywhere.iter().map(has).fold(leads_with(leading, arguments), Fit::min)
    }
}

/// A text with quotes is taken as it is, so that a pattern can still name a brace.
fn choices(text: &str) -> Result<Vec<String>> {
    if text.contains(['\'', '"']) {
        return Ok(vec![text.to_owned()]);
    }
    let mut texts = vec![String::new()];
    let mut rest = text;
    while let Some((before, group)) = rest.split_once('{')
        && let Some((inside, after)) = group.split_once('}')
    {
        let braced = format!("{{{inside}}}");
        let options: Vec<&str> =
            if inside.contains(',') { inside.split(',').map(str::trim).collect() } else { vec![&braced] };
        ensure!(
            texts.len() * options.len() <= MAX_CHOICES,
            "`{text}` has more than the limit of {MAX_CHOICES} choices"
        );
        texts = texts
            .iter()
            .flat_map(|start| options.iter().map(move |option| format!("{start}{before}{option}")))
            .collect();
        rest = after;
    }
    Ok(texts.into_iter().map(|start| start + rest).collect())
}

/// A command's words are matched once the shell has expanded them, so `~` in a pattern must be expanded too.
fn with_home<'a>(word: &'a str, home: &Path) -> Cow<'a, str> {
    let rest = ["~", "$HOME", "${HOME}"].iter().find_map(|start| word.strip_prefix(start));
    match rest.filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => format!("{}{rest}", home.display()).into(),
        None => word.into(),
    }
}

/// `build`, `./build` and `build/` are one operand, in any letter case.
fn is_operand(pattern: &str, word: &str) -> bool {
    fn bare(text: &str) -> &str {
        let text = text.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(text);
        text.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(text)
    }
    let is_number = pattern == NUMBER && word.parse::<u32>().is_ok();
    is_number || wildcard(pattern, word) || wildcard_in_any_case(bare(pattern), bare(word))
}

/// Whether the operands come first among the arguments, any flag being free to take one value.
fn leads_with(operands: &[String], arguments: &[Word]) -> Fit {
    // `reached[n]` says whether the arguments so far can be read as the first `n` operands.
    let mut reached = vec![Fit::No; operands.len() + 1];
    reached[0] = Fit::Yes;
    let mut after_flag = false;
    for word in arguments {
        let skippable = after_flag || is_flag(&word.text);
        for (index, operand) in operands.iter().enumerate().rev() {
            let fit = match word.resolved {
                true if is_operand(operand, &word.text) => Fit::Yes,
                // As `HEAD:main` is to `git push`.
                true if word.text.strip_prefix("HEAD:").is_some_and(|target| is_operand(operand, target)) => Fit::Yes,
                false if !skippable => Fit::Maybe,
                _ => Fit::No,
            };
            reached[index + 1] = reached[index + 1].max(reached[index].min(fit));
            if !skippable {
                reached[index] = reached[index].min(if may_split(word) { Fit::Maybe } else { Fit::No });
            }
        }
        after_flag = is_flag(&word.text) && !word.text.contains('=');
    }
    reached[operands.len()]
}

fn has_value(value: &str, arguments: &[Word]) -> Fit {
    let fit = |word: &Word| {
        let joined = word.text.split_once('=').filter(|_| is_flag(&word.text));
        match word.resolved {
            true if is_operand(value, joined.map_or(&word.text, |(_, value)| value)) => Fit::Yes,
            // As in `-XPOST`.
            true if is_flag(&word.text) && word.text.get(2..) == Some(value) && !word.text.starts_with("--") => {
                Fit::Yes
            }
            true => Fit::No,
            false => Fit::Maybe,
        }
    };
    arguments.iter().map(fit).max().unwrap_or(Fit::No)
}

fn has_flag(flag: &str, arguments: &[Word]) -> Fit {
    fn letters(word: &str) -> Option<&str> {
        word.strip_prefix('-').filter(|rest| rest.bytes().all(|byte| byte.is_ascii_alphabetic()))
    }
    let is_it = |(index, word): (usize, &Word)| {
        // Many programs take the start of a long flag for the flag.
        let is_abbreviation = word.text.len() > 4 && word.text.starts_with("--") && flag.starts_with(&word.text);
        wildcard(flag, &word.text)
            || is_abbreviation && !flag[word.text.len()..].starts_with(['-', '='])
            || word.text.split_once('=').is_some_and(|(name, _)| name == flag)
            || flag.split_once('=').is_some_and(|(name, value)| {
                name == word.text && arguments.get(index + 1).is_some_and(|next| wildcard(value, &next.text))
            })
    };
    // `-rf` is also `-fr` and `-r -f`.
    let is_clustered =
        |letter| arguments.iter().filter_map(|word| letters(&word.text)).any(|cluster| cluster.contains(letter));
    if arguments.iter().enumerate().any(is_it)
        || letters(flag).is_some_and(|letters| letters.len() <= 3 && letters.chars().all(is_clustered))
    {
        Fit::Yes
    } else if arguments.iter().any(may_split) || has_usual_synonyms(flag, arguments) {
        Fit::Maybe
    } else {
        Fit::No
    }
}

/// Whether the flag, or each of its letters, is there under a spelling that mostly means the same.
fn has_usual_synonyms(flag: &str, arguments: &[Word]) -> bool {
    const SYNONYMS: [(&str, &str); 2] = [("--force", "f"), ("--recursive", "rR")];
    let has_letter = |letters: &str| {
        let clusters = arguments.iter().filter(|word| is_flag(&word.text) && !word.text.starts_with("--"));
        clusters.into_iter().any(|word| word.text.contains(|letter| letters.contains(letter)))
    };
    let has = |(long, letters): &(&str, &str)| has_letter(letters) || arguments.iter().any(|word| word.text == *long);
    if flag.starts_with("--") {
        return SYNONYMS.iter().any(|synonyms| synonyms.0 == flag && has(synonyms));
    }
    let is_there = |letter: char| match SYNONYMS.iter().find(|(_, letters)| letters.contains(letter)) {
        Some(synonyms) => has(synonyms),
        None => has_letter(&letter.to_string()),
    };
    flag.len() <= 4 && flag.chars().skip(1).all(is_there)
}

/// An unquoted expansion can become any number of words, flags among them.
pub fn may_split(word: &Word) -> bool {
    !word.resolved && word.text.starts_with(['$', '`'])
}

/// What stands before a command's own words and changes their meaning.
fn prelude(part: &Part) -> Vec<Word> {
    let words = part.altered_by.iter().flat_map(|text| shlex::split(text).unwrap_or_else(|| vec![text.clone()]));
    words.map(|text| Word { resolved: !text.contains(['$', '`']), text }).collect()
}

/// Words as a person would type them.
pub fn spelling<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    let spell = |word: &'a Word| {
        let plain = |character: char| character.is_alphanumeric() || "-_./:=@%+,~*".contains(character);
        if !word.resolved || (!word.text.is_empty() && word.text.chars().all(plain)) {
            return Cow::Borrowed(word.text.as_str());
        }
        shlex::try_quote(&word.text).unwrap_or(Cow::Borrowed(&word.text))
    };
    words.into_iter().map(spell).collect::<Vec<_>>().join(" ")
}

fn is_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with(['-', '+'])
}

fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}
