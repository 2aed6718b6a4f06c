//! Finds the commands in a sed script that read, write or run something.

use super::{Brackets, Deed, RUNS, UNCLEAR, split_delimited};

pub fn sed(script: &str) -> Vec<Deed> {
    // Versions of sed differ on whether a delimiter counts inside brackets, so the script is read both ways.
    let mut usual = Reader::new(script, Brackets::HideDelimiter);
    let is_complete = usual.commands().is_some();
    let mut other = Reader::new(script, Brackets::Plain);
    other.commands();

    let mut deeds = usual.deeds;
    if deeds != other.deeds {
        deeds.extend(other.deeds);
    }
    if !is_complete {
        deeds.push(UNCLEAR);
    }
    deeds
}

/// Reads a script from its start. A method returns `None` where the script can no longer be followed.
struct Reader<'a> {
    rest: &'a str,
    brackets_in_regex: Brackets,
    deeds: Vec<Deed>,
}

impl<'a> Reader<'a> {
    fn new(script: &'a str, brackets_in_regex: Brackets) -> Self {
        Self { rest: script, brackets_in_regex, deeds: Vec::new() }
    }

    fn next(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.rest = &self.rest[letter.len_utf8()..];
        Some(letter)
    }

    fn skip(&mut self, letters: &str) {
        self.rest = self.rest.trim_start_matches(|letter| letters.contains(letter));
    }

    fn line(&mut self) -> &'a str {
        let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
        self.rest = rest;
        line
    }

    fn skip_past(&mut self, delimiter: char, brackets: Brackets) -> Option<()> {
        let (_, after) = split_delimited(self.rest, delimiter, brackets)?;
        self.rest = after;
        Some(())
    }

    fn commands(&mut self) -> Option<()> {
        loop {
            self.skip(" \t\n;");
            if self.rest.is_empty() {
                return Some(());
            }
            self.addresses()?;
            match self.next()? {
                '{' | '}' | '=' | 'd' | 'D' | 'g' | 'G' | 'h' | 'H' | 'n' | 'N' | 'p' | 'P' | 'x' | 'z' | 'F' => {}
                'l' | 'q' | 'Q' => self.skip(" 0123456789"),
                '#' => {
                    self.line();
                }
                ':' | 'b' | 't' | 'T' => self.skip_label(),
                'a' | 'i' | 'c' => self.skip_text(),
                'r' | 'R' => self.file(Deed::Reads),
                'w' | 'W' => self.file(Deed::Writes),
                'e' => {
                    self.line();
                    self.deeds.push(RUNS);
                }
                's' => self.substitution(self.brackets_in_regex)?,
                'y' => self.substitution(Brackets::Plain)?,
                _ => return None,
            }
        }
    }

    fn skip_label(&mut self) {
        self.skip(" \t");
        self.rest = self.rest.trim_start_matches(|letter: char| !letter.is_whitespace() && letter != ';');
    }

    /// Skips the text that a command adds. An odd number of backslashes continues it on the next line.
    fn skip_text(&mut self) {
        loop {
            let line = self.line();
            let backslashes = line.bytes().rev().take_while(|byte| *byte == b'\\').count();
            if backslashes % 2 == 0 {
                return;
            }
        }
    }

    fn file(&mut self, deed: fn(String) -> Deed) {
        let name = self.line().trim_start().to_owned();
        self.deeds.push(deed(name));
    }

    fn addresses(&mut self) -> Option<()> {
        loop {
            self.skip("0123456789$,~+! \t");
            match self.rest.chars().next()? {
                '/' => {}
                // In `\,regex,` the character after the backslash is the delimiter.
                '\\' => self.rest = &self.rest[1..],
                _ => return Some(()),
            }
            let delimiter = self.next()?;
            self.skip_past(delimiter, self.brackets_in_regex)?;
            self.skip("IM");
        }
    }

    fn substitution(&mut self, brackets_in_pattern: Brackets) -> Option<()> {
        let delimiter = self.next()?;
        if matches!(delimiter, '\\' | '\n') {
            return None;
        }
        self.skip_past(delimiter, brackets_in_pattern)?;
        self.skip_past(delimiter, Brackets::Plain)?;
        // The flags `e` and `w` are then read as the commands that they act like.
        self.skip("gpiImM0123456789 \t");
        Some(())
    }
}
