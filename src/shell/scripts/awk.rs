//! Finds what an awk program does besides printing: redirects, pipes, `system`, `getline` and `ENVIRON`.

use super::{Deed, ENVIRONMENT, RUNS, UNCLEAR, split_delimited, split_word};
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
    after_keyword: bool,
    /// The depth of parentheses at which a `print`, or a `getline`, is open.
    printing: Option<usize>,
    getting: Option<usize>,
}

/// The string at the start, if it is the whole of an expression.
fn lone_string(text: &str) -> Option<&str> {
    let (inside, rest) = split_delimited(text.trim_start().strip_prefix('"')?, '"', false)?;
    let rest = rest.trim_start_matches([' ', '\t']);
    (!inside.contains('\\') && (rest.is_empty() || rest.starts_with([';', '}', ')', ']', '\n']))).then_some(inside)
}

impl Reader {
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
        self.after_keyword = matches!(word, "if" | "while" | "for" | "switch");
        self.slash = match word {
            "print" | "printf" | "return" | "else" | "do" | "in" | "exit" => Slash::Regex,
            "length" | "getline" | "case" => Slash::Unclear,
            _ => Slash::Divides,
        };
        // After a digit, a name can start with what is left of `1e3` or `0x1f`.
        let is = |name: &str| {
            word.strip_suffix(name).is_some_and(|start| {
                start.is_empty()
                    || start.ends_with(|last: char| last.is_ascii_hexdigit()) && start.starts_with(['e', 'E', 'x', 'X'])
            })
        };
        if is("print") || is("printf") {
            self.printing = Some(self.parentheses.len());
        } else if is("getline") {
            self.getting = Some(self.parentheses.len());
        } else if is("system") || is("extension") {
            self.deeds.push(RUNS);
            self.deeds.extend(after.strip_prefix('(').and_then(lone_string).map(|code| Deed::Runs(code.to_owned())));
        } else if is("ENVIRON") {
            let name = after.strip_prefix('[').and_then(lone_string);
            self.deeds.push(name.map_or(Deed::Secret(ENVIRONMENT), |name| Deed::Variable(name.to_owned())));
        } else if is("ARGC") || is("SYMTAB") || is("ARGV") && !is_only_compared(after) {
            self.deeds.push(Deed::Other(Class::Read, "may choose other files to read"));
        }
    }

    fn symbol<'t>(&mut self, letter: char, mut rest: &'t str) -> Option<&'t str> {
        let depth = Some(self.parentheses.len());
        let before = std::mem::take(&mut self.slash);
        let after_keyword = std::mem::take(&mut self.after_keyword);
        match letter {
            '"' => (rest, self.slash) = (split_delimited(rest, '"', false)?.1, Slash::Divides),
            '/' if before == Slash::Unclear => return None,
            '/' if before == Slash::Regex => {
                let (regex, after) = split_delimited(rest, '/', true)?;
                // Some versions end the regex at a slash inside brackets, and read what follows as code.
                let (early, _) = split_delimited(rest, '/', false)?;
                if regex[early.len().min(regex.len())..].contains(['"', '>', '|', '<', '#', ';', '{'])
                    && regex.contains("]/")
                {
                    return None;
                }
                (rest, self.slash) = (after, Slash::Divides);
            }
            '(' => self.parentheses.push(after_keyword),
            ')' => {
                self.slash = if self.parentheses.pop()? { Slash::Unclear } else { Slash::Divides };
                self.getting = self.getting.filter(|open| *open <= self.parentheses.len());
            }
            ']' | '.' => self.slash = Slash::Divides,
            '+' | '-' if rest.starts_with(letter) => (rest, self.slash) = (&rest[1..], Slash::Unclear),
            ';' | '}' => (self.printing, self.getting) = (None, None),
            // After an operator or a comma the statement goes on.
            '\n' if before != Slash::Regex && self.parentheses.is_empty() => {
                (self.printing, self.getting) = (None, None)
            }
            '|' if rest.starts_with('|') => rest = &rest[1..],
            '|' | '@' => self.deeds.push(RUNS),
            '>' if self.printing == depth => {
                rest = rest.strip_prefix('>').unwrap_or(rest);
                self.deeds.push(
                    lone_string(rest)
                        .map_or(Deed::Other(Class::Update, "writes to a file"), |file| Deed::Writes(file.to_owned())),
                );
            }
            '<' if self.getting.is_some() => {
                self.deeds.push(
                    lone_string(rest).map_or(Deed::Other(Class::Read, "reads a file that it chooses"), |file| {
                        Deed::Reads(file.to_owned())
                    }),
                );
            }
            _ => {}
        }
        Some(rest)
    }
}

/// `ARGV[1]` at the end of a condition, as in `FILENAME == ARGV[1] {`.
fn is_only_compared(after: &str) -> bool {
    matches!(after.as_bytes(), [b'[', b'0'..=b'9', b']', ..]) && after[3..].trim_start().starts_with('{')
}
