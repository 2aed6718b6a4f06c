//! Works out how a program goes through the files that it reads: how deep, which ones, and what it looks for.

use super::{CommandAnalyser, Reading};
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::value::{Listing, Reach, Value};
use crate::shell::world::{Dialect, Search};

impl<'a> CommandAnalyser<'a, '_> {
    /// A recursive search that names no file goes through the current folder.
    pub fn search_here(&mut self, reading: &Reading) {
        let call = self.call;
        let searches = call.items.iter().any(|(role, _)| matches!(role, Role::Pattern | Role::PatternFile));
        let names_files = call.values(Role::Read).next().is_some() && !self.may_gain_flags();
        // ripgrep and its like search their input instead, if there is any.
        let is_fed = call.has(Trait::SkipsHidden) && !self.input.is("");
        // Git is asked which of the files that it tracks hold a match.
        let is_gits = call.inherits(Trait::InRepository) && call.flag(&["no-index", "untracked"]).is_none();
        if searches && !is_gits && self.is_recursive() && !names_files && !is_fed {
            self.step.read(&Value::known("."), reading);
        }
    }

    fn is_recursive(&self) -> bool {
        self.call.has(Trait::Recursive) || self.may_gain_flags()
    }

    /// A search whose unknown pattern could be `-r` or `-v`.
    fn may_gain_flags(&self) -> bool {
        self.call.uncertain.iter().any(|word| word.is_open()) && self.call.values(Role::Pattern).next().is_some()
    }

    fn reach(&self) -> Reach {
        let call = self.call;
        let is_shallow = call.has(Trait::Shallow) && !call.has(Trait::Recursive);
        let only_opens = call.has(Trait::OpensFolders) && !self.is_recursive();
        Reach {
            // A glob of ripgrep's brings hidden files back.
            skips_hidden: call.has(Trait::SkipsHidden)
                && !call.has(Trait::Hidden)
                && call.values(Role::Include).next().is_none(),
            follows_links: call.has(Trait::Follows),
            depth: (is_shallow || only_opens).then_some(1),
        }
    }

    pub fn reading(&self) -> Reading<'a> {
        let call = self.call;
        let patterns: Option<Vec<_>> = call.values(Role::Pattern).map(Value::literal).collect();
        // Of two dialects the later one counts, and their order is not kept.
        let has_one_dialect =
            !(call.has(Trait::Fixed) && call.has(Trait::Extended) && call.flag(&["E", "P"]).is_some());
        let is_exact = has_one_dialect && !call.has(Trait::Inverts) && call.values(Role::PatternFile).next().is_none();
        let dialect = match (call.has(Trait::Fixed), call.has(Trait::Extended)) {
            (true, _) => Dialect::Fixed,
            (_, true) => Dialect::Extended,
            _ => Dialect::Basic,
        };
        let patterns = patterns.filter(|patterns| is_exact && !patterns.is_empty());
        let mut filter = Listing { reach: self.reach(), ..Listing::default() };
        call.values(Role::Include).for_each(|glob| filter.include(&glob.text));
        // With both kinds of glob, which one wins depends on their order and on the program.
        if filter.names.is_empty() {
            let negated = call.values(Role::Include).filter_map(|glob| glob.text.strip_prefix('!'));
            filter.excluded =
                call.values(Role::Exclude).map(|glob| glob.text.as_str()).chain(negated).map(str::to_owned).collect();
        } else if call.values(Role::Exclude).next().is_some() {
            let first = call.items.iter().find(|(role, _)| matches!(role, Role::Include | Role::Exclude));
            filter.only_names &= first.is_some_and(|(role, _)| *role == Role::Include);
        }
        let ignore_case = call.has(Trait::IgnoresCase);
        let surrounds = call.has(Trait::Surrounds);
        Reading {
            recursive: self.is_recursive() || call.has(Trait::OpensFolders),
            quiet: call.has(Trait::Quiet) && !call.has(Trait::Shows),
            search: patterns.map(|patterns| Search { patterns, dialect, ignore_case, surrounds }),
            filter,
        }
    }
}
