//! The conditions of an allow rule on a command's further words: `unless`, `flags` and `arguments`.

use super::{PathPattern, wildcard};
use crate::gate::MatchContext;
use crate::gate::format::List;
use crate::shell::{Part, Word};

/// After a flag in `flags`, this stands for a file that is not there yet, and so cannot be overwritten.
const NEW_FILE: &str = "=NEW";

/// Whether one of the words is `barred`. A flag counts however it is spelt: with a value, abbreviated, or among other letters.
pub fn has_barred_word(words: &[Word], barred: &str) -> bool {
    // Go's long flags have one dash, and it takes no clusters.
    let takes_clusters = words.first().is_some_and(|program| program.text != "go");
    let letter = barred.strip_prefix('-').filter(|letter| letter.len() == 1 && takes_clusters);
    words.iter().any(|Word { text, resolved, .. }| {
        let (name, value) = text.split_once('=').unwrap_or((text, ""));
        let spelt_shorter = match name.strip_prefix('-') {
            Some(long) if long.starts_with('-') => long.len() > 2 && barred.starts_with(name),
            letters => letters
                .zip(letter)
                .is_some_and(|(letters, letter)| !letters.starts_with(' ') && letters.contains(letter)),
        };
        let is_value = !barred.starts_with('-') && name.starts_with('-') && wildcard(barred, value);
        !resolved || wildcard(barred, text) || wildcard(barred, name) || spelt_shorter || is_value
    })
}

/// Whether every flag among the words is one of those listed.
pub fn has_only_flags(words: &[Word], listed: &List, is_new_file: impl Fn(&str) -> bool) -> bool {
    let known = || listed.iter().flat_map(str::split_whitespace);
    let is_listed = |flag: &str| known().any(|known| !known.ends_with(NEW_FILE) && wildcard(known, flag));
    let is_listed_with = |name: &str, value: &str| {
        let takes_new_file = known().any(|known| known.strip_suffix(NEW_FILE) == Some(name));
        is_listed(&format!("{name}={value}")) || takes_new_file && is_new_file(value)
    };
    let is_allowed = |flag: &str, next: Option<&Word>| {
        // `-xvs` is three flags, and `-j8` is one with its number.
        let letters = flag[1..].trim_end_matches(|letter: char| letter.is_ascii_digit());
        let is_cluster = letters.chars().all(|letter| letter.is_ascii_alphabetic() && is_listed(&format!("-{letter}")));
        match flag.split_once('=') {
            Some((name, value)) => is_listed(name) || is_listed_with(name, value),
            None => {
                flag == "--"
                    || is_listed(flag)
                    || is_cluster
                    || next.is_some_and(|next| is_listed_with(flag, &next.text))
            }
        }
    };
    let mut numbered = words.iter().enumerate();
    numbered.all(|(index, word)| {
        word.resolved && (!word.text.starts_with('-') || is_allowed(&word.text, words.get(index + 1)))
    })
}

/// Whether each argument, taken for a path, lies in one of the places. A word that is no path passes as one that is near.
pub fn stays_within(part: &Part, places: &[PathPattern], scene: &MatchContext) -> bool {
    let Some(folder) = part.folder.as_deref() else { return false };
    let is_within = |text: &str| {
        let path = scene.surroundings.resolve(&folder.join(text));
        // What does not exist is taken by its text, in which `..` could still climb out.
        let climbs = path.iter().any(|name| name == "..");
        !text.starts_with('~') && !text.contains("://") && !climbs && places.iter().any(|it| it.matches(&path, scene))
    };
    part.words.iter().skip(1).all(|word| {
        let value = word.text.split_once('=').map(|(_, value)| value);
        word.resolved && is_within(without_test_name(&word.text)) && value.is_none_or(is_within)
    })
}

/// pytest names a test as `file::name`.
fn without_test_name(text: &str) -> &str {
    text.split("::").next().unwrap_or(text)
}
