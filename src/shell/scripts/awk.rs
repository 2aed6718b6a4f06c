//! Finds what an awk program does besides printing: redirects, pipes, `system`, `getline` and `ENVIRON`.

use super::{Brackets, Deed, ENVIRONMENT, RUNS, UNCLEAR, split_delimited, split_word};
use crate::call::Class;

pub fn awk(program: &str) -> Vec<Deed> {
    let mut reader = Reader::default();
    if reader.read(program).is_none() {
        reader.deeds.push(UNCLEAR);
    }
    reader.deeds
}

/// What a `/` would mean here.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum Slash {
    #[default]
    Regex,
    Divides,
    /// Versions of awk differ.
    Unclear,
}

#[derive(Default)]
struct Reader {
    deeds: Vec<Deed>,
    slash: Slash,
    /// For each open parenthesis, whether it holds the condition of an `if` or a loop.
    parentheses: Vec<bool>,
    /// The last word was a keyword that a condition follows.
    expects_condition: bool,
    /// The depth of parentheses at which a `print` is open.
    print_depth: Option<usize>,
    /// The depth of parentheses at which a `getline` is open.
    getline_depth: Option<usize>,
}

impl Reader {
    /// `None` if the program cannot be followed to its end.
    fn read(&mut self, mut rest: &str) -> Option<()> {
        while let Some(letter) = rest.chars().next() {
            let (word, after) = split_word(rest);
            rest = match letter {
                ' ' | '\t' | '\r' => &rest[1..],
                '\\' => rest.strip_prefix("\\\n")?,
                '#' => rest.trim_start_matches(|letter| letter != '\n'),
                // In `1system("x")` the number ends where the name starts.
                '0'..='9' => {
                    self.slash = Slash::Divides;
                    &rest[1..]
                }
                _ if word.is_empty() => self.symbol(letter, &rest[letter.len_utf8()..])?,
                _ => {
                    self.word(word, after);
                    after
                }
            };
        }
        Some(())
    }

    fn word(&mut self, word: &str, after: &str) {
        self.expects_condition = matches!(word, "if" | "while" | "for" | "switch");
        self.slash = match word {
            "print" | "printf" | "return" | "else" | "do" | "in" | "exit" => Slash::Regex,
            "length" | "getline" | "case" => Slash::Unclear,
            _ => Slash::Divides,
        };
        let is = |name| may_be_name(word, name);
        if is("print") || is("printf") {
            self.print_depth = Some(self.parentheses.len());
        } else if is("getline") {
            self.getline_depth = Some(self.parentheses.len());
        } else if is("system") || is("extension") {
            self.deeds.push(RUNS);
            if let Some(code) = after.strip_prefix('(').and_then(lone_string) {
                self.deeds.push(Deed::Runs(code.to_owned()));
            }
        } else if is("ENVIRON") {
            let deed = match after.strip_prefix('[').and_then(lone_string) {
                Some(name) => Deed::Variable(name.to_owned()),
                None => Deed::Secret(ENVIRONMENT),
            };
            self.deeds.push(deed);
        } else if is("ARGC") || is("SYMTAB") || (is("ARGV") && !is_only_compared(after)) {
            self.deeds.push(Deed::Other(Class::Read, "may choose other files to read"));
        }
    }

    /// Reads a symbol and whatever it opens, and returns what follows.
    fn symbol<'t>(&mut self, letter: char, mut rest: &'t str) -> Option<&'t str> {
        let slash = std::mem::take(&mut self.slash);
        let expects_condition = std::mem::take(&mut self.expects_condition);
        match letter {
            '"' => {
                let (_, after) = split_delimited(rest, '"', Brackets::Plain)?;
                rest = after;
                self.slash = Slash::Divides;
            }
            '/' if slash == Slash::Unclear => return None,
            '/' if slash == Slash::Regex => {
                rest = after_regex(rest)?;
                self.slash = Slash::Divides;
            }
            '(' => self.parentheses.push(expects_condition),
            ')' => self.close_parenthesis()?,
            ']' | '.' => self.slash = Slash::Divides,
            '+' | '-' if rest.starts_with(letter) => {
                rest = &rest[1..];
                self.slash = Slash::Unclear;
            }
            ';' | '}' => self.end_statement(),
            // After an operator or a comma, where a regex could start, the statement goes on.
            '\n' if slash != Slash::Regex && self.parentheses.is_empty() => self.end_statement(),
            '|' if rest.starts_with('|') => rest = &rest[1..],
            '|' | '@' => self.deeds.push(RUNS),
            '>' if self.print_depth == Some(self.parentheses.len()) => {
                rest = rest.strip_prefix('>').unwrap_or(rest);
                let deed = match lone_string(rest) {
                    Some(file) => Deed::Writes(file.to_owned()),
                    None => Deed::Other(Class::Update, "writes to a file"),
                };
                self.deeds.push(deed);
            }
            '<' if self.getline_depth.is_some() => {
                let deed = match lone_string(rest) {
                    Some(file) => Deed::Reads(file.to_owned()),
                    None => Deed::Other(Class::Read, "reads a file that it chooses"),
                };
                self.deeds.push(deed);
            }
            _ => {}
        }
        Some(rest)
    }

    fn close_parenthesis(&mut self) -> Option<()> {
        let held_condition = self.parentheses.pop()?;
        self.slash = if held_condition { Slash::Unclear } else { Slash::Divides };
        if self.getline_depth.is_some_and(|depth| depth > self.parentheses.len()) {
            self.getline_depth = None;
        }
        Some(())
    }

    fn end_statement(&mut self) {
        self.print_depth = None;
        self.getline_depth = None;
    }
}

/// Whether awk may take the word for the name. After a digit, a word can start with what is left of `1e3` or `0x1f`.
fn may_be_name(word: &str, name: &str) -> bool {
    let Some(start) = word.strip_suffix(name) else { return false };
    let is_end_of_number =
        start.starts_with(['e', 'E', 'x', 'X']) && start.ends_with(|last: char| last.is_ascii_hexdigit());
    start.is_empty() || is_end_of_number
}

/// What follows a regex whose opening slash has been read. `None` if versions of awk may differ on where it ends.
fn after_regex(text: &str) -> Option<&str> {
    let (regex, after) = split_delimited(text, '/', Brackets::HideDelimiter)?;
    // Some versions end the regex at a slash inside brackets, and read what follows as code.
    let (shorter, _) = split_delimited(text, '/', Brackets::Plain)?;
    let disputed = &regex[shorter.len().min(regex.len())..];
    if disputed.contains(['"', '>', '|', '<', '#', ';', '{']) && regex.contains("]/") {
        return None;
    }
    Some(after)
}

/// The string at the start, if it is the whole of an expression.
fn lone_string(text: &str) -> Option<&str> {
    let after_quote = text.trim_start().strip_prefix('"')?;
    let (inside, rest) = split_delimited(after_quote, '"', Brackets::Plain)?;
    let rest = rest.trim_start_matches([' ', '\t']);
    let ends_expression = rest.is_empty() || rest.starts_with([';', '}', ')', ']', '\n']);
    (ends_expression && !inside.contains('\\')).then_some(inside)
}

/// Whether what follows `ARGV` is an index at the end of a condition, as in `FILENAME == ARGV[1] {`.
fn is_only_compared(after: &str) -> bool {
    let has_index = matches!(after.as_bytes(), [b'[', b'0'..=b'9', b']', ..]);
    has_index && after["[1]".len()..].trim_start().starts_with('{')
}
