//! Reads the expression of `find`: which files it picks, and what it does with them.

use super::wrappers::fill;
use super::{CommandAnalyser, Reading};
use crate::call::Class;
use crate::shell::value::{Gap, HOLE, Kind, Listing, Value};

const LEADING: &str = "-H -L -P -E -X -d -s -x -O0 -O1 -O2 -O3 --";
const OPTIONS: &str = "-depth -d -xdev -mount -noleaf -daystart -warn -nowarn -ignore_readdir_race -noignore_readdir_race -true -a -and ( )";
const TESTS: &str = "-empty -readable -writable -executable -nouser -nogroup -false -prune -quit -acl -xattr -sparse";
const TESTS_WITH_VALUE: &str = "-amin -atime -anewer -cmin -ctime -cnewer -mmin -mtime -mnewer -Bmin -Btime -Bnewer -newer \
    -used -size -perm -user -group -uid -gid -links -inum -samefile -fstype -xtype -lname -ilname -context -flags -xattrname";
const ALWAYS_TRUE: &str = "echo printf ls chmod chown chattr";

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Which files reach the point of the expression that has been read so far.
#[derive(Default)]
struct Selection {
    listing: Listing,
    /// An `-o`, `,` or negated group lets files through that no name matches.
    leaks: bool,
    /// There is an `-o` between names, outside parentheses.
    has_choice: bool,
    groups: usize,
    /// The last test, if it was a name or the `-prune` before an `-o`.
    previous: &'static str,
}

impl Selection {
    /// What it costs to copy.
    fn size(&self) -> usize {
        let Listing { roots, names, excluded, .. } = &self.listing;
        roots.iter().chain(names).chain(excluded).map(|text| 2 + text.len() / 16).sum()
    }

    fn files(&self) -> Value {
        let only_names = self.listing.only_names && !self.leaks;
        let excluded = if self.leaks { Vec::new() } else { self.listing.excluded.clone() };
        // After an `-o`, a type that was tested on one side says nothing of the other.
        let kind = self.listing.kind.map(|kind| if self.leaks || self.has_choice { Kind::Other } else { kind });
        let listing = Listing { only_names, excluded, kind, ..self.listing.clone() };
        Value { written: Some("{}".into()), ..Value::listed(listing) }
    }
}

impl CommandAnalyser<'_, '_> {
    pub fn find(&mut self, words: &[Value]) {
        let leading = words.iter().take_while(|word| is_in(LEADING, &word.text)).count();
        let starts_expression = |word: &Value| word.text.starts_with('-') || matches!(word.text.as_str(), "(" | "!");
        let (roots, expression) =
            words[leading..].split_at(words[leading..].iter().take_while(|word| !starts_expression(word)).count());
        let mut selection = Selection::default();
        let here = [Value::known(".")];
        let paths: Option<_> =
            (if roots.is_empty() { &here } else { roots }).iter().map(|root| self.step.absolute(root)).collect();
        let roots_known = paths.is_some();
        selection.listing = Listing {
            roots: paths.unwrap_or_default(),
            base: self.step.cwd.clone(),
            whole: true,
            swept: roots.iter().find_map(|root| self.step.swept_folder(root)),
            ..Listing::default()
        };
        selection.listing.reach.follows_links = words.iter().any(|word| word.is("-L") || word.is("-follow"));
        for word in
            words.iter().filter(|word| word.splits).chain(roots.iter().filter(|root| root.text.starts_with(HOLE)))
        {
            match &word.gap {
                Gap::Listed(listing) => self.step.check_names(listing),
                _ if word.is_open() => {
                    self.step.part.raise(Class::Read, format!("{} could turn out to be any action", word.shown()))
                }
                _ => {}
            }
        }
        let files = |selection: &Selection| {
            if roots_known { selection.files() } else { Value { written: Some("{}".into()), ..Value::hole(Gap::Any) } }
        };
        let mut printed = Vec::new();
        let mut at = 0;
        while let Some(word) = expression.get(at).filter(|_| self.step.world.budget.spend(20 + selection.size())) {
            let negated = at > 0 && matches!(expression[at - 1].text.as_str(), "!" | "-not");
            let rest = &expression[at + 1..];
            at += 1 + match word.text.as_str() {
                "-print" | "-print0" => {
                    printed.push(files(&selection));
                    0
                }
                "-ls" | "-printf" => {
                    printed.push(Value::unknown());
                    usize::from(word.is("-printf"))
                }
                "-delete" => {
                    // It removes a folder only if that is empty.
                    selection.listing.whole &= selection.listing.kind != Some(Kind::Folders) || selection.leaks;
                    self.step.alter(&files(&selection), Class::Delete, false);
                    0
                }
                "-fprint" | "-fprint0" | "-fls" | "-fprintf" if !rest.is_empty() => {
                    self.step.write(&rest[0]);
                    1 + usize::from(word.is("-fprintf"))
                }
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    printed.push(Value::default());
                    // `-ok` asks about each file.
                    selection.listing.whole &= word.text.starts_with("-exec");
                    let taken = self.find_exec(rest, files(&selection), word.text.ends_with("dir"));
                    // The command is a test too, for the actions after it.
                    selection.listing.whole &= rest.first().is_some_and(|program| is_in(ALWAYS_TRUE, &program.text));
                    taken
                }
                "-files0-from" if !rest.is_empty() => {
                    self.step.read(&rest[0], &Reading::default());
                    self.refuse(word);
                    1
                }
                _ => selection.test(&word.text, rest, negated).unwrap_or_else(|| {
                    // An unquoted pattern that matched several files makes find stop with an error.
                    if word.gap != Gap::None || word.text.starts_with('-') {
                        self.refuse(word);
                    }
                    0
                }),
            };
        }
        self.outcome.prints_too = printed.iter().any(|output| !output.is(""));
        // Without an action, pruned names are printed too.
        selection.leaks |= expression.iter().any(|word| word.is("-prune"));
        self.outcome.output =
            printed.into_iter().reduce(|all, more| all.or(&more)).unwrap_or_else(|| files(&selection));
    }

    /// Returns how many words the action takes.
    fn find_exec(&mut self, words: &[Value], mut files: Value, in_their_folders: bool) -> usize {
        let ends =
            |index: &usize| words[*index].is(";") || words[*index].is("+") && *index > 0 && words[index - 1].is("{}");
        let length = (0..words.len()).find(ends).unwrap_or(words.len());
        // An unknown word could be the `;`, and leave what follows to find.
        if let Some(word) = words[..length.saturating_sub(1)].iter().find(|word| word.is_open() && word.is_hole()) {
            let followed = words[..length]
                .iter()
                .skip_while(|other| *other != word)
                .skip(1)
                .any(|next| next.text.starts_with(['-', HOLE]));
            if followed {
                self.step.unresolved(Class::Read, word);
            }
        }
        files.splits = words.get(length).is_some_and(|end| end.is("+"));
        let folder = self.step.cwd.clone().filter(|_| !in_their_folders);
        if let Gap::Listed(listing) = &mut files.gap {
            std::rc::Rc::make_mut(listing).base.clone_from(&folder);
        }
        if length > 0 {
            self.run_for_each(fill(&words[..length], "{}", &files), folder);
        }
        length + 1
    }
}

impl Selection {
    /// Applies a test or an operator, and returns how many values it takes. `None` if it is not one.
    fn test(&mut self, word: &str, rest: &[Value], negated: bool) -> Option<usize> {
        let value = rest.first().map_or("", |value| value.text.as_str());
        let previous = std::mem::take(&mut self.previous);
        let listing = &mut self.listing;
        match word {
            "-name" | "-iname" if negated => {
                listing.excluded.push(value.to_owned());
                listing.whole = false;
            }
            "-name" | "-iname" => {
                listing.names.push(value.replace(HOLE, "*"));
                (listing.only_names, self.previous) = (true, "-name");
                listing.whole &= value == "*";
            }
            "-path" | "-ipath" | "-wholename" | "-iwholename" | "-regex" | "-iregex" => {
                let pattern = if word.ends_with("regex") {
                    value.replace(".*", "*").replace(['\\', '$'], "")
                } else {
                    value.to_owned()
                };
                listing.names.extend((!negated && !listing.only_names).then_some(pattern));
                listing.whole = false;
            }
            "-type" => {
                listing.kind = Some(match value {
                    _ if negated || listing.kind.is_some() => Kind::Other,
                    "f" => Kind::Files,
                    "d" => Kind::Folders,
                    _ => Kind::Other,
                });
                listing.whole &= matches!(value, "f" | "d");
            }
            "-maxdepth" => listing.reach.depth = value.parse().ok(),
            "-mindepth" | "-regextype" => {}
            _ if is_in(TESTS_WITH_VALUE, word) || word.starts_with("-newer") && word.len() == 8 => {
                listing.whole = false
            }
            _ => return self.operator(word, value, negated, previous).then_some(0),
        }
        Some(1)
    }

    fn operator(&mut self, word: &str, next: &str, negated: bool, previous: &str) -> bool {
        match word {
            "(" => (self.groups, self.leaks) = (self.groups + 1, self.leaks || negated),
            ")" => self.groups = self.groups.saturating_sub(1),
            "!" | "-not" => self.leaks |= negated,
            // What was tested so far picks the folders to skip.
            "-prune" if self.groups == 0 && matches!(next, "-o" | "-or") => {
                self.listing = Listing {
                    names: Vec::new(),
                    only_names: false,
                    excluded: Vec::new(),
                    whole: false,
                    kind: None,
                    ..self.listing.clone()
                };
                (self.leaks, self.previous) = (false, "-prune");
            }
            "-o" | "-or" | "," => {
                let between_names = previous == "-name" && matches!(next, "-name" | "-iname");
                self.leaks |= word == "," || !(between_names || previous == "-prune");
                self.has_choice |= between_names && self.groups == 0;
                self.listing.excluded.clear();
            }
            "-follow" => {}
            _ if is_in(TESTS, word) => self.listing.whole = false,
            _ => return is_in(OPTIONS, word),
        }
        true
    }
}
