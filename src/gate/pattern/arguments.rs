//! The conditions of an allow rule on a command's further words: `unless`, `flags` and `arguments`.

use std::path::Path;

use super::{PathPattern, wildcard};
use crate::gate::MatchContext;
use crate::gate::format::List;
use crate::shell::{Part, Word};

/// After a flag in `flags`, this stands for a file that is not there yet, and so cannot be overwritten.
const NEW_FILE: &str = "=NEW";
/// The length of the shortest start of a long flag that counts as the flag, with its dashes.
const MIN_ABBREVIATION_BYTES: usize = 4;

/// Whether one of the words is `barred`, or could be. A flag counts however it is spelt: with a value, abbreviated,
/// or among other letters.
pub fn has_barred_word(words: &[Word], barred: &str) -> bool {
    // Go's long flags have one dash, and it takes no clusters.
    let takes_clusters = words.first().is_some_and(|program| program.text != "go");
    let barred_letter = barred.strip_prefix('-').filter(|letter| letter.len() == 1 && takes_clusters);
    words.iter().any(|word| !word.resolved || is_barred(&word.text, barred, barred_letter))
}

/// `barred_letter` is the `f` of a barred `-f`, if the program takes clusters such as `-rf`.
fn is_barred(word: &str, barred: &str, barred_letter: Option<&str>) -> bool {
    let (name, value) = word.split_once('=').unwrap_or((word, ""));
    if wildcard(barred, word) || wildcard(barred, name) {
        return true;
    }
    let Some(letters) = name.strip_prefix('-') else { return false };

    let is_spelt_shorter = if name.starts_with("--") {
        name.len() >= MIN_ABBREVIATION_BYTES && barred.starts_with(name)
    } else {
        barred_letter.is_some_and(|letter| !letters.starts_with(' ') && letters.contains(letter))
    };
    let is_flags_value = !barred.starts_with('-') && wildcard(barred, value);
    is_spelt_shorter || is_flags_value
}

/// Whether every flag among the words is one of those listed.
pub fn has_only_flags(words: &[Word], listed: &List, is_new_file: impl Fn(&str) -> bool) -> bool {
    let allowed = AllowedFlags { listed, is_new_file: &is_new_file };
    for (index, word) in words.iter().enumerate() {
        if !word.resolved {
            return false;
        }
        if word.text.starts_with('-') && !allowed.allows(&word.text, words.get(index + 1)) {
            return false;
        }
    }
    true
}

/// The `flags` of a rule.
struct AllowedFlags<'a> {
    listed: &'a List,
    is_new_file: &'a dyn Fn(&str) -> bool,
}

impl AllowedFlags<'_> {
    /// `flag` starts with a dash. `next` is the word after it, which may be its value.
    fn allows(&self, flag: &str, next: Option<&Word>) -> bool {
        if let Some((name, value)) = flag.split_once('=') {
            return self.lists(name) || self.lists_with_value(name, value);
        }
        if flag == "--" || self.lists(flag) || self.lists_each_letter(flag) {
            return true;
        }
        next.is_some_and(|next| self.lists_with_value(flag, &next.text))
    }

    fn patterns(&self) -> impl Iterator<Item = &str> {
        self.listed.iter().flat_map(str::split_whitespace)
    }

    fn lists(&self, flag: &str) -> bool {
        self.patterns().any(|pattern| !pattern.ends_with(NEW_FILE) && wildcard(pattern, flag))
    }

    fn lists_with_value(&self, name: &str, value: &str) -> bool {
        if self.lists(&format!("{name}={value}")) {
            return true;
        }
        let takes_new_file = self.patterns().any(|pattern| pattern.strip_suffix(NEW_FILE) == Some(name));
        takes_new_file && (self.is_new_file)(value)
    }

    /// `-xvs` is three flags, and `-j8` is one with its number.
    fn lists_each_letter(&self, flag: &str) -> bool {
        let letters = flag[1..].trim_end_matches(|letter: char| letter.is_ascii_digit());
        letters.chars().all(|letter| letter.is_ascii_alphabetic() && self.lists(&format!("-{letter}")))
    }
}

/// Whether each argument, taken for a path, lies in one of the places. A word that is no path is taken for a file in
/// the command's folder.
pub fn stays_within(part: &Part, places: &[PathPattern], context: &MatchContext) -> bool {
    let Some(folder) = part.folder.as_deref() else { return false };
    for word in part.words.iter().skip(1) {
        if !word.resolved || !is_within(without_test_name(&word.text), folder, places, context) {
            return false;
        }
        if let Some((_, value)) = word.text.split_once('=')
            && !is_within(value, folder, places, context)
        {
            return false;
        }
    }
    true
}

fn is_within(text: &str, folder: &Path, places: &[PathPattern], context: &MatchContext) -> bool {
    let path = context.surroundings.resolve(&folder.join(text));
    // What does not exist is taken by its text, in which `..` could still climb out.
    let climbs_out = path.iter().any(|name| name == "..");
    let names_another_place = text.starts_with('~') || text.contains("://");
    if names_another_place || climbs_out {
        return false;
    }
    places.iter().any(|place| place.matches(&path, context))
}

/// pytest names a test as `file::name`.
fn without_test_name(text: &str) -> &str {
    text.split("::").next().unwrap_or(text)
}
