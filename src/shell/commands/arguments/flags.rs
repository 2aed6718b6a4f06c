//! Reads one word of flags: clusters, long and abbreviated flags, and their values.

use super::Call;
use crate::shell::programs::spec::{Flag, Short, When};
use crate::shell::programs::vocabulary::{Effect, Role, Trait};
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::wildcard;

impl<'a> Call<'a> {
    /// Finds a flag among those that hold here, and sets off each `when` that lists it and that `may_trigger`.
    pub(super) fn look_up(
        &mut self,
        fits: impl Fn(&str) -> bool,
        may_trigger: impl Fn(&When) -> bool,
    ) -> Option<&'a Flag> {
        let nearest = self.levels.len() - 1;
        let furthest = if self.inherits(Trait::GlobalFlags) { 0 } else { nearest };
        (furthest..=nearest).rev().find_map(|level| {
            let spec = self.levels[level];
            let mut found = spec.flags.list.iter().find(|flag| fits(&flag.name));
            for (index, (flags, Short(when))) in spec.when.0.iter().enumerate() {
                if let Some(flag) = flags.list.iter().find(|flag| fits(&flag.name)) {
                    found = found.or(Some(flag));
                    if may_trigger(when) {
                        self.trigger((level, index));
                    }
                }
            }
            found
        })
    }

    /// Reads one word of flags, and returns how many of the following words are their values.
    pub(super) fn read_flags(&mut self, word: &Value, following: &[Value], old_style: bool) -> usize {
        let text = word.text.as_str();
        let is_number = word.with_numbers().is_some_and(|text| text.bytes().skip(1).all(|byte| byte.is_ascii_digit()));
        if is_number && self.look_up(|name| name == "--NUMBER", |_| true).is_some() {
            self.flags.push(("NUMBER".into(), Some(word.with_text(&text[1..]))));
            return 0;
        }
        if text.starts_with("--") || self.inherits(Trait::LongFlags) {
            return self.read_long_flag(word, following);
        }
        let mut taken = 0;
        for (offset, letter) in text.char_indices().skip(usize::from(!old_style)).take(64) {
            let Some(flag) = self.look_up(|name| !name.starts_with("--") && name[1..].contains(letter), |_| true)
            else {
                self.unlisted(word);
                continue;
            };
            let attached = Some(&text[offset + letter.len_utf8()..]).filter(|rest| !rest.is_empty() && !old_style);
            let attached = attached.filter(|_| !flag.values.is_empty());
            // Go's and Rust's parsers drop the `=` of `-o=file`.
            let value = attached
                .map(|rest| word.with_text(rest.strip_prefix('=').filter(|rest| !rest.is_empty()).unwrap_or(rest)));
            taken += self.take_values(letter.into(), flag, value, &following[taken..]);
            if attached.is_some() {
                return taken;
            }
        }
        if text.len() > 64 {
            self.unknown_flag.get_or_insert_with(|| word.shown());
        }
        taken
    }

    /// In some version of the program a flag may take no value. A value that looks like a flag is then one.
    pub(super) fn read_values_as_flags(&mut self, values: &[Value], following: &[Value]) {
        for value in values {
            let name = value.text.split('=').next().unwrap_or_default();
            let stem = name.trim_start_matches('-');
            let is_spelt_as_flag = stem.len() < name.len()
                && stem.starts_with(|first: char| first.is_ascii_alphabetic())
                && (!name.contains(char::is_whitespace) || !name.starts_with("--"));
            if is_spelt_as_flag {
                // Nothing milder may follow from it, since it may be a value after all.
                let (triggered, unknown) = (self.triggered.clone(), self.unknown_flag.clone());
                self.read_flags(value, following, false);
                if self.triggered != triggered {
                    self.triggered = triggered;
                    self.unknown_flag = unknown.or_else(|| Some(value.shown()));
                }
            }
        }
    }

    fn read_long_flag(&mut self, word: &Value, following: &[Value]) -> usize {
        let (name, attached) = match word.text.split_once('=') {
            Some((name, value)) => (name, Some(word.with_text(value))),
            None => (word.text.as_str(), None),
        };
        let bare = name.trim_start_matches('-');
        let one_dash = self.inherits(Trait::LongFlags);
        let long = |listed: &'_ str| listed.strip_prefix("--").or(listed.get(1..).filter(|_| one_dash)).map(str::len);
        let stem = |listed: &str, fits: &dyn Fn(&str) -> bool| {
            long(listed).is_some_and(|length| fits(&listed[listed.len() - length..]))
        };
        let exact = |listed: &str| {
            stem(listed, &|listed| listed == bare || listed.ends_with('*') && wildcard::matches(listed, bare))
        };
        // `--dry-run=false` switches a flag off, so nothing milder may follow from it.
        let worsens = |when: &When| {
            let softens =
                [Trait::Quiet, Trait::DryRun, Trait::Lists, Trait::PrintsNumber, Trait::PrintsName, Trait::Verifies]
                    .iter()
                    .any(|soft| when.does.traits.has(*soft));
            !softens && when.does.effect != Some(Effect::Read)
        };
        let switched = attached.as_ref().is_some_and(|value| {
            value.gap != Gap::None
                || ["false", "f", "0", "no", "none", "off"].iter().any(|off| value.text.eq_ignore_ascii_case(off))
        });
        if !name.contains(HOLE)
            && let Some(flag) = self.look_up(exact, |when| !switched || worsens(when))
        {
            return self.take_values(bare.to_owned(), flag, attached, following);
        }
        // Many programs take any unique start of a flag for the flag.
        let abbreviated = self.look_up(|listed| !one_dash && stem(listed, &|listed| listed.starts_with(bare)), worsens);
        if abbreviated.is_some_and(|flag| flag.values.iter().any(|role| *role != Role::Text)) {
            self.unknown_flag.get_or_insert_with(|| word.shown());
        }
        self.unlisted(&word.with_text(name));
        let role = abbreviated.and_then(|flag| flag.values.first()).filter(|role| **role != Role::Text);
        self.items.extend(attached.map(|value| (role.copied().unwrap_or(Role::Mention), value)));
        0
    }

    fn unlisted(&mut self, word: &Value) {
        self.flags.push((String::new(), None));
        if !self.spec().flags.any || word.text.contains(HOLE) && word.gap != Gap::Number && !self.is_tame() {
            self.unknown_flag.get_or_insert_with(|| word.shown());
        }
    }

    fn take_values(&mut self, name: String, flag: &Flag, attached: Option<Value>, following: &[Value]) -> usize {
        let wanted = match flag.values.as_slice() {
            // BSD's `sed -i ''`.
            [Role::Suffix] if flag.optional => {
                usize::from(attached.is_none() && following.first().is_some_and(|next| next.is("") || next.is(".bak")))
            }
            _ if flag.optional => 0,
            roles => roles.len().saturating_sub(usize::from(attached.is_some())).min(following.len()),
        };
        let values: Vec<_> = attached.into_iter().chain(following[..wanted].iter().cloned()).collect();
        self.flags.push((name, values.first().cloned()));
        self.items.extend(flag.values.iter().copied().zip(values));
        wanted
    }
}
