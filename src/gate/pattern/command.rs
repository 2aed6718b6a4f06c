//! Matches the leading words of one parsed command.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Stance, wildcard, wildcard_in_any_case};
use crate::shell::{Part, PartKind, Word};

/// As a word of a pattern, this stands for any whole number.
const NUMBER: &str = "NUMBER";
const MAX_CHOICES: usize = 2000;
const OPERATORS: [&str; 7] = ["&&", "||", "|", ";", "&", ">", ">>"];
const NO_BREAK_SPACE: char = '\u{a0}';
/// The length of the shortest start of a long flag that counts as the flag, with its dashes.
const MIN_ABBREVIATION_BYTES: usize = 5;
/// A flag in a pattern with more letters after one dash is taken for a name, such as `-delete`.
const MAX_CLUSTER_LETTERS: usize = 3;

/// A long flag, and the letters that mean the same to most programs.
struct Synonyms {
    long: &'static str,
    letters: &'static str,
}

const SYNONYMS: [Synonyms; 2] =
    [Synonyms { long: "--force", letters: "f" }, Synonyms { long: "--recursive", letters: "rR" }];

#[derive(Debug, Clone)]
pub struct CommandPattern {
    /// Never empty.
    words: Vec<String>,
    further_words: FurtherWords,
}

/// Whether a command may go on after the words of a pattern.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FurtherWords {
    Allowed,
    Forbidden,
}

/// Whether a pattern applies. The order makes `max` an "or" and `min` an "and".
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// It depends on a word whose value is not known before the command runs.
    Maybe,
    Yes,
}

impl CommandPattern {
    /// One pattern for each way to take the choices in a text such as `npm {,run} {test,lint}`.
    pub fn all_in(text: &str, further_words: FurtherWords, stance: Stance) -> Result<Vec<Self>> {
        let mut patterns = Vec::new();
        for choice in choices(text)? {
            patterns.push(Self::new(&choice, further_words)?);

            // In Claude Code's own permissions, `make lint:*` and `make lint *` both take in `make lint`.
            let stem = choice.strip_suffix(":*").or_else(|| choice.strip_suffix(" *"));
            if stance == Stance::Tighten
                && let Some(stem) = stem
                && stem.ends_with(char::is_alphanumeric)
            {
                patterns.push(Self::new(stem, further_words)?);
            }
        }
        Ok(patterns)
    }

    fn new(text: &str, further_words: FurtherWords) -> Result<Self> {
        // Text pasted from a web page can have these. The pattern would look right, and never match.
        ensure!(!text.contains(NO_BREAK_SPACE), "`{text}` has a no-break space where a plain one belongs");
        let words = shlex::split(text).with_context(|| format!("`{text}` has an unclosed quote"))?;
        ensure!(!words.is_empty(), "a command needs at least a program's name");

        // An operator inside quotes is only a piece of a longer word.
        let operator = text.split_whitespace().find(|word| OPERATORS.contains(word));
        let joins_commands = operator.is_some_and(|operator| words.iter().any(|word| word == operator));
        ensure!(!joins_commands, "`{text}` is more than one command; a pattern matches one at a time");
        Ok(Self { words, further_words })
    }

    fn is_exact(&self) -> bool {
        self.further_words == FurtherWords::Forbidden
    }

    /// The narrow reading: these very words come first, with nothing around them that changes their meaning.
    /// `own_words` are those of the part that count.
    pub fn covers(&self, part: &Part, own_words: &[Word], home: &Path) -> bool {
        if part.kind != PartKind::Command {
            return false;
        }
        let prelude = prelude(part);
        // `sudo` or `X=1` alone names no program.
        if self.words.len() <= prelude.len() {
            return false;
        }

        let mut words = prelude.iter().chain(own_words);
        for pattern in &self.words {
            let Some(word) = words.next() else { return false };
            if !covers_word(pattern, word, home) {
                return false;
            }
        }
        let has_more_words = words.next().is_some();
        !(self.is_exact() && has_more_words)
    }

    /// The wide reading: the program by any path and under any wrapper, with flags between the words.
    /// From the pattern's first flag on, its words may stand anywhere.
    pub fn catches(&self, part: &Part, home: &Path) -> Fit {
        let may_name_home = self.words.iter().any(|word| word.starts_with(['~', '$']));
        if !may_name_home {
            return self.catches_part(part);
        }
        let words = self.words.iter().map(|word| with_home(word, home).into_owned()).collect();
        let expanded = Self { words, further_words: self.further_words };
        expanded.catches_part(part).max(self.catches_part(part))
    }

    /// Tries the command's own words, and then the words from each one of its prelude on.
    fn catches_part(&self, part: &Part) -> Fit {
        let prelude = prelude(part);
        let mut best = if self.catches_as_written(part) { Fit::Yes } else { self.catches_words(&part.words) };
        if prelude.is_empty() {
            return best;
        }

        let prelude_length = prelude.len();
        let whole = [prelude, part.words.clone()].concat();
        for start in 0..prelude_length {
            best = best.max(self.catches_words(&whole[start..]));
        }
        best
    }

    /// As written, a command also shows what its words leave out, such as `NODE_ENV=production`.
    fn catches_as_written(&self, part: &Part) -> bool {
        if part.kind != PartKind::Command {
            return false;
        }
        let pattern = self.words.join(" ");
        let is_between_stars = pattern.starts_with('*') && pattern.ends_with('*');
        let starts_with_assignment = self.words[0].contains('=');
        if !is_between_stars && !starts_with_assignment {
            return false;
        }
        if wildcard(&pattern, &part.text) {
            return true;
        }
        !self.is_exact() && wildcard(&format!("{pattern} *"), &part.text)
    }

    fn catches_words(&self, words: &[Word]) -> Fit {
        let Some((program, arguments)) = words.split_first() else { return Fit::No };
        if !wildcard_in_any_case(file_name(&self.words[0]), file_name(&program.text)) {
            return Fit::No;
        }
        if self.is_exact() && words.len() != self.words.len() {
            return Fit::No;
        }

        let wanted = &self.words[1..];
        let first_flag = wanted.iter().position(|word| is_flag(word) || word.contains('='));
        let (leading, anywhere) = wanted.split_at(first_flag.unwrap_or(wanted.len()));
        let mut fit = leads_with(leading, arguments);
        for word in anywhere {
            let found = if is_flag(word) { has_flag(word, arguments) } else { has_value(word, arguments) };
            fit = fit.min(found);
        }
        fit
    }
}

/// Expands each `{a,b}`. A text with quotes is taken as it is, so that a pattern can still name a brace.
fn choices(text: &str) -> Result<Vec<String>> {
    if text.contains(['\'', '"']) {
        return Ok(vec![text.to_owned()]);
    }
    let mut starts = vec![String::new()];
    let mut rest = text;
    while let Some((before, group)) = rest.split_once('{')
        && let Some((inside, after)) = group.split_once('}')
    {
        // Braces without a comma, such as the `{}` of `find`, stand for themselves.
        let braced = format!("{{{inside}}}");
        let options: Vec<&str> =
            if inside.contains(',') { inside.split(',').map(str::trim).collect() } else { vec![&braced] };
        let total = starts.len() * options.len();
        ensure!(total <= MAX_CHOICES, "`{text}` has more than the limit of {MAX_CHOICES} choices");

        let mut longer = Vec::with_capacity(total);
        for start in &starts {
            for option in &options {
                longer.push(format!("{start}{before}{option}"));
            }
        }
        starts = longer;
        rest = after;
    }
    Ok(starts.into_iter().map(|start| start + rest).collect())
}

/// A command's words are matched once the shell has expanded them, so `~` in a pattern must be expanded too.
fn with_home<'a>(word: &'a str, home: &Path) -> Cow<'a, str> {
    let after_home = ["~", "$HOME", "${HOME}"].iter().find_map(|start| word.strip_prefix(start));
    match after_home {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("{}{rest}", home.display()).into(),
        _ => word.into(),
    }
}

/// The narrow reading of one word.
fn covers_word(pattern: &str, word: &Word, home: &Path) -> bool {
    let climbs_out = pattern.contains('*') && word.text.split('/').any(|name| name == "..");
    if !word.resolved || climbs_out {
        return false;
    }
    stands_for_number(pattern, &word.text) || wildcard(&with_home(pattern, home), &word.text)
}

fn stands_for_number(pattern: &str, word: &str) -> bool {
    pattern == NUMBER && word.parse::<u32>().is_ok()
}

/// The wide reading of one word: `build`, `./build` and `build/` are one operand, in any letter case.
fn is_operand(pattern: &str, word: &str) -> bool {
    stands_for_number(pattern, word)
        || wildcard(pattern, word)
        || wildcard_in_any_case(bare_path(pattern), bare_path(word))
}

/// Takes off a leading `./` and a trailing `/`, unless nothing would be left.
fn bare_path(text: &str) -> &str {
    let text = text.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(text);
    text.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(text)
}

/// Whether the operands come first among the arguments, any flag being free to take one value.
fn leads_with(operands: &[String], arguments: &[Word]) -> Fit {
    // `reached[n]` says whether the arguments so far can be read as the first `n` operands.
    let mut reached = vec![Fit::No; operands.len() + 1];
    reached[0] = Fit::Yes;
    let mut may_be_value = false;
    for word in arguments {
        let is_skippable = may_be_value || is_flag(&word.text);
        // Going backwards keeps one word from counting as two operands.
        for (index, operand) in operands.iter().enumerate().rev() {
            let as_operand = if word.resolved && is_leading_operand(operand, &word.text) {
                Fit::Yes
            } else if !word.resolved && !is_skippable {
                Fit::Maybe
            } else {
                Fit::No
            };
            let through_this_word = reached[index].min(as_operand);
            reached[index + 1] = reached[index + 1].max(through_this_word);

            if !is_skippable {
                let may_vanish = if may_split(word) { Fit::Maybe } else { Fit::No };
                reached[index] = reached[index].min(may_vanish);
            }
        }
        may_be_value = is_flag(&word.text) && !word.text.contains('=');
    }
    reached[operands.len()]
}

/// To `git push`, `HEAD:main` is `main` too.
fn is_leading_operand(operand: &str, word: &str) -> bool {
    is_operand(operand, word) || word.strip_prefix("HEAD:").is_some_and(|target| is_operand(operand, target))
}

fn has_value(value: &str, arguments: &[Word]) -> Fit {
    let fit = |word: &Word| {
        if !word.resolved {
            Fit::Maybe
        } else if holds_value(&word.text, value) {
            Fit::Yes
        } else {
            Fit::No
        }
    };
    arguments.iter().map(fit).max().unwrap_or(Fit::No)
}

/// `POST`, `--request=POST` and `-XPOST` all hold `POST`.
fn holds_value(word: &str, value: &str) -> bool {
    if !is_flag(word) {
        return is_operand(value, word);
    }
    let after_equals = word.split_once('=').map_or(word, |(_, joined)| joined);
    let follows_short_flag = !word.starts_with("--") && word.get(2..) == Some(value);
    is_operand(value, after_equals) || follows_short_flag
}

fn has_flag(flag: &str, arguments: &[Word]) -> Fit {
    for (index, word) in arguments.iter().enumerate() {
        if spells_flag(flag, &word.text, arguments.get(index + 1)) {
            return Fit::Yes;
        }
    }
    if has_each_letter(flag, arguments) {
        return Fit::Yes;
    }
    if arguments.iter().any(may_split) || has_usual_synonyms(flag, arguments) {
        return Fit::Maybe;
    }
    Fit::No
}

/// Whether a word is the flag: in full, abbreviated, with a value, or with the flag's value in the `next` word.
fn spells_flag(flag: &str, word: &str, next: Option<&Word>) -> bool {
    if wildcard(flag, word) || is_abbreviation(word, flag) {
        return true;
    }
    if word.split_once('=').is_some_and(|(name, _)| name == flag) {
        return true;
    }
    let Some((name, value)) = flag.split_once('=') else { return false };
    name == word && next.is_some_and(|next| wildcard(value, &next.text))
}

/// Many programs take the start of a long flag for the flag. `--force` is not short for `--force-with-lease`, though.
fn is_abbreviation(word: &str, flag: &str) -> bool {
    if word.len() < MIN_ABBREVIATION_BYTES || !word.starts_with("--") {
        return false;
    }
    flag.strip_prefix(word).is_some_and(|rest| !rest.starts_with(['-', '=']))
}

/// `-rf` is also `-fr` and `-r -f`.
fn has_each_letter(flag: &str, arguments: &[Word]) -> bool {
    let Some(letters) = cluster_letters(flag) else { return false };
    let is_given = |letter: char| {
        let mut clusters = arguments.iter().filter_map(|word| cluster_letters(&word.text));
        clusters.any(|cluster| cluster.contains(letter))
    };
    letters.len() <= MAX_CLUSTER_LETTERS && letters.chars().all(is_given)
}

/// The `rf` of `-rf`.
fn cluster_letters(word: &str) -> Option<&str> {
    word.strip_prefix('-').filter(|rest| rest.bytes().all(|byte| byte.is_ascii_alphabetic()))
}

/// Whether the flag, or each of its letters, is there under a spelling that mostly means the same.
fn has_usual_synonyms(flag: &str, arguments: &[Word]) -> bool {
    let has_one_of = |synonyms: &Synonyms| {
        has_any_letter(synonyms.letters, arguments) || arguments.iter().any(|word| word.text == synonyms.long)
    };
    if flag.starts_with("--") {
        return SYNONYMS.iter().any(|synonyms| synonyms.long == flag && has_one_of(synonyms));
    }

    let is_given = |letter: char| match SYNONYMS.iter().find(|synonyms| synonyms.letters.contains(letter)) {
        Some(synonyms) => has_one_of(synonyms),
        None => has_any_letter(&letter.to_string(), arguments),
    };
    let is_cluster = flag.len() <= "-".len() + MAX_CLUSTER_LETTERS;
    is_cluster && flag.chars().skip(1).all(is_given)
}

/// Whether a short flag among the arguments has one of the letters.
fn has_any_letter(letters: &str, arguments: &[Word]) -> bool {
    let mut short_flags = arguments.iter().filter(|word| is_flag(&word.text) && !word.text.starts_with("--"));
    short_flags.any(|word| word.text.contains(|letter| letters.contains(letter)))
}

/// An unquoted expansion can become any number of words, flags among them.
pub fn may_split(word: &Word) -> bool {
    !word.resolved && word.text.starts_with(['$', '`'])
}

/// What stands before a command's own words and changes their meaning, such as `sudo` or `X=1`.
fn prelude(part: &Part) -> Vec<Word> {
    let mut words = Vec::new();
    for written in &part.altered_by {
        let texts = shlex::split(written).unwrap_or_else(|| vec![written.clone()]);
        for text in texts {
            let resolved = !text.contains(['$', '`']);
            words.push(Word { text, resolved });
        }
    }
    words
}

/// Words as a person would type them.
pub fn spelling<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    let spelt: Vec<_> = words.into_iter().map(spell).collect();
    spelt.join(" ")
}

fn spell(word: &Word) -> Cow<'_, str> {
    let text = word.text.as_str();
    let needs_no_quotes = |character: char| character.is_alphanumeric() || "-_./:=@%+,~*".contains(character);
    let is_plain = !text.is_empty() && text.chars().all(needs_no_quotes);
    if !word.resolved || is_plain {
        return Cow::Borrowed(text);
    }
    shlex::try_quote(text).unwrap_or(Cow::Borrowed(text))
}

fn is_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with(['-', '+'])
}

fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}
