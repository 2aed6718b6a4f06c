//! Works out which files pass the tests and operators in an expression of `find`.

use super::is_in;
use crate::shell::commands::Step;
use crate::shell::value::{HOLE, Kind, Listing, Value};

/// Words that leave the selection as it is.
const OPTIONS: &str = "-depth -d -xdev -mount -noleaf -daystart -warn -nowarn -ignore_readdir_race \
    -noignore_readdir_race -true -a -and ( )";
const TESTS: &str = "-empty -readable -writable -executable -nouser -nogroup -false -prune -quit -acl -xattr -sparse";
const TESTS_WITH_VALUE: &str = "-amin -atime -anewer -cmin -ctime -cnewer -mmin -mtime -mnewer -Bmin -Btime -Bnewer \
    -newer -used -size -perm -user -group -uid -gid -links -inum -samefile -fstype -xtype -lname -ilname -context \
    -flags -xattrname";

/// Copying a text is charged to the budget at a fixed price, and one more unit for each so many bytes.
const COST_OF_A_TEXT: usize = 2;
const BYTES_PER_UNIT: usize = 16;

/// Whether `!` or `-not` stands before a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Polarity {
    Plain,
    Negated,
}

/// The last test, as far as it changes what an `-o` after it means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LastTest {
    Name,
    /// A `-prune` that an `-o` follows.
    Prune,
    Other,
}

/// Which files reach the point of the expression that has been read so far.
pub struct Selection {
    listing: Listing,
    are_roots_known: bool,
    /// An `-o`, a `,` or a negated group lets files through that no name matches.
    lets_others_through: bool,
    /// There is an `-o` between names, outside parentheses.
    has_choice: bool,
    open_groups: usize,
    last_test: LastTest,
}

impl Selection {
    /// Everything below `roots`, or else below the current folder. `words` are all the arguments.
    pub fn new(step: &Step, roots: &[Value], words: &[Value]) -> Self {
        let here = [Value::known(".")];
        let starts = if roots.is_empty() { &here } else { roots };
        let paths: Option<Vec<_>> = starts.iter().map(|root| step.absolute(root)).collect();
        let are_roots_known = paths.is_some();
        let mut listing = Listing {
            roots: paths.unwrap_or_default(),
            base: step.cwd.clone(),
            whole: true,
            swept: roots.iter().find_map(|root| step.swept_folder(root)),
            ..Listing::default()
        };
        listing.reach.follows_links = words.iter().any(|word| word.is("-L") || word.is("-follow"));
        Self {
            listing,
            are_roots_known,
            lets_others_through: false,
            has_choice: false,
            open_groups: 0,
            last_test: LastTest::Other,
        }
    }

    pub fn cost_to_copy(&self) -> usize {
        let Listing { roots, names, excluded, .. } = &self.listing;
        let texts = roots.iter().chain(names).chain(excluded);
        texts.map(|text| COST_OF_A_TEXT + text.len() / BYTES_PER_UNIT).sum()
    }

    /// What `{}` stands for at this point.
    pub fn files(&self) -> Value {
        let mut files = if self.are_roots_known { Value::listed(self.widened_listing()) } else { Value::unknown() };
        files.written = Some("{}".into());
        files
    }

    /// The listing without the limits that an operator has made unsure.
    fn widened_listing(&self) -> Listing {
        let mut listing = self.listing.clone();
        if self.lets_others_through {
            listing.only_names = false;
            listing.excluded.clear();
        }
        // After an `-o`, a type that was tested on one side says nothing of the other.
        if listing.kind.is_some() && (self.lets_others_through || self.has_choice) {
            listing.kind = Some(Kind::Other);
        }
        listing
    }

    /// Notes that only some of the files go on from here.
    pub fn narrow(&mut self) {
        self.listing.whole = false;
    }

    pub fn let_others_through(&mut self) {
        self.lets_others_through = true;
    }

    /// `-delete` removes a folder only if that is empty, so given only folders it does not take everything.
    pub fn spare_full_folders(&mut self) {
        if self.listing.kind == Some(Kind::Folders) && !self.lets_others_through {
            self.narrow();
        }
    }

    /// Applies a test or an operator, and returns how many values it takes. `None` if the word is neither.
    pub fn apply(&mut self, word: &str, next: &str, polarity: Polarity) -> Option<usize> {
        let last_test = std::mem::replace(&mut self.last_test, LastTest::Other);
        let compares_times = word.starts_with("-newer") && word.len() == "-newerXY".len();
        match word {
            "-name" | "-iname" => self.test_name(next, polarity),
            "-path" | "-ipath" | "-wholename" | "-iwholename" => self.test_path(next.to_owned(), polarity),
            "-regex" | "-iregex" => {
                let glob = next.replace(".*", "*").replace(['\\', '$'], "");
                self.test_path(glob, polarity);
            }
            "-type" => self.test_type(next, polarity),
            "-maxdepth" => self.listing.reach.depth = next.parse().ok(),
            "-mindepth" | "-regextype" => {}
            _ if is_in(TESTS_WITH_VALUE, word) || compares_times => self.narrow(),
            _ => return self.apply_without_value(word, next, polarity, last_test),
        }
        Some(1)
    }

    fn apply_without_value(
        &mut self,
        word: &str,
        next: &str,
        polarity: Polarity,
        last_test: LastTest,
    ) -> Option<usize> {
        let is_negated = polarity == Polarity::Negated;
        match word {
            "(" => {
                self.open_groups += 1;
                self.lets_others_through |= is_negated;
            }
            ")" => self.open_groups = self.open_groups.saturating_sub(1),
            "!" | "-not" => self.lets_others_through |= is_negated,
            "-prune" if self.open_groups == 0 && matches!(next, "-o" | "-or") => self.start_again_after_prune(),
            "-o" | "-or" | "," => self.start_alternative(word, next, last_test),
            "-follow" => {}
            _ if is_in(TESTS, word) => self.narrow(),
            _ if is_in(OPTIONS, word) => {}
            _ => return None,
        }
        Some(0)
    }

    fn test_name(&mut self, pattern: &str, polarity: Polarity) {
        if polarity == Polarity::Negated {
            self.listing.excluded.push(pattern.to_owned());
            self.narrow();
            return;
        }
        self.listing.names.push(pattern.replace(HOLE, "*"));
        self.listing.only_names = true;
        self.last_test = LastTest::Name;
        if pattern != "*" {
            self.narrow();
        }
    }

    fn test_path(&mut self, glob: String, polarity: Polarity) {
        if polarity == Polarity::Plain && !self.listing.only_names {
            self.listing.names.push(glob);
        }
        self.narrow();
    }

    fn test_type(&mut self, letter: &str, polarity: Polarity) {
        let kind = match letter {
            "f" => Kind::Files,
            "d" => Kind::Folders,
            _ => Kind::Other,
        };
        let is_only_type_test = polarity == Polarity::Plain && self.listing.kind.is_none();
        self.listing.kind = Some(if is_only_type_test { kind } else { Kind::Other });
        if kind == Kind::Other {
            self.narrow();
        }
    }

    /// What was tested before `-prune -o` picks the folders to skip, and says nothing of the files that go on.
    fn start_again_after_prune(&mut self) {
        self.listing.names.clear();
        self.listing.only_names = false;
        self.listing.excluded.clear();
        self.listing.kind = None;
        self.narrow();
        self.lets_others_through = false;
        self.last_test = LastTest::Prune;
    }

    fn start_alternative(&mut self, operator: &str, next: &str, last_test: LastTest) {
        let is_between_names = last_test == LastTest::Name && matches!(next, "-name" | "-iname");
        let keeps_to_names = is_between_names || last_test == LastTest::Prune;
        if operator == "," || !keeps_to_names {
            self.let_others_through();
        }
        if is_between_names && self.open_groups == 0 {
            self.has_choice = true;
        }
        self.listing.excluded.clear();
    }
}
