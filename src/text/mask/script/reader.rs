//! Splits text into shell commands and words, and stops at the first thing that it cannot be sure of.

use super::word::{HOLE, Kind, Word};
use super::{Command, Setting};

/// Of substitutions and groups. It keeps the reader within an ordinary stack.
const MAX_DEPTH: usize = 24;
const OPENERS: &[&str] = &["{", "if", "while", "until"];
const CLOSERS: &[&str] = &["}", "fi", "done"];
const JOINERS: &[&str] = &["then", "else", "elif", "do", "!"];
const REDIRECTS: &[&str] = &["<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">", "&>>", "&>"];

/// The text cannot be followed from here on.
struct Lost;

type Followed<T = ()> = Result<T, Lost>;

/// What ends a run of pieces.
#[derive(Clone, Copy, PartialEq)]
enum Until {
    Blank,
    Quote,
    Brace,
    /// The place where a heredoc's body ends.
    Offset(usize),
}

struct Heredoc {
    command: usize,
    tag: Word,
    strips_tabs: bool,
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    commands: Vec<Command>,
    /// How many of the commands are known to have been read whole.
    whole: usize,
    /// Of the last line that began outside all parentheses, quotes and heredocs.
    line_start: usize,
    functions: Vec<String>,
}

pub struct Reading {
    pub commands: Vec<Command>,
    /// The names of the functions that the text defines.
    pub functions: Vec<String>,
    /// Where the text starts that could not be followed.
    pub unread: usize,
}

pub fn read(text: &str) -> Reading {
    let mut reader =
        Reader { text, at: 0, depth: 0, commands: Vec::new(), whole: 0, line_start: 0, functions: Vec::new() };
    let mut unread = text.len();
    if reader.list(Setting::Plain).is_err() {
        reader.commands.truncate(reader.whole);
        unread = reader.line_start;
    }
    Reading { commands: reader.commands, functions: reader.functions, unread }
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn eat(&mut self, expected: &str) -> bool {
        let found = self.rest().starts_with(expected);
        if found {
            self.at += expected.len();
        }
        found
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Followed) -> Followed {
        if self.depth == MAX_DEPTH {
            return Err(Lost);
        }
        self.depth += 1;
        read(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Starts a command, and returns its index.
    fn begin(&mut self, setting: Setting) -> usize {
        self.commands.push(Command { setting, ..Command::default() });
        self.commands.len() - 1
    }

    /// Reads to the end of the text or, within parentheses, past the closing one.
    fn list(&mut self, setting: Setting) -> Followed {
        let is_enclosed = self.depth > 0;
        let mut heredocs = Vec::new();
        let mut groups = Vec::new();
        let mut current = self.begin(setting);
        loop {
            self.skip_blanks();
            let rest = self.rest();
            if rest.is_empty() {
                return if is_enclosed { Err(Lost) } else { Ok(()) };
            } else if rest.starts_with('#') {
                self.at += rest.find('\n').unwrap_or(rest.len());
            } else if self.eat("\n") {
                for heredoc in heredocs.drain(..) {
                    self.heredoc(heredoc)?;
                }
                if !is_enclosed {
                    self.line_start = self.at;
                }
                // A pipe goes on over the end of a line.
                if !self.commands[current].is_empty() {
                    current = self.end_command(setting);
                }
            } else if rest.starts_with("<(") || rest.starts_with(">(") {
                let word = self.word()?;
                self.commands[current].words.push(word);
            } else if self.redirect(current, &mut heredocs)? {
                continue;
            } else if self.eat("&&") || self.eat("||") || self.eat(";") || self.eat("&") {
                current = self.end_command(setting);
            } else if self.eat("|&") || self.eat("|") {
                let source = current;
                current = self.begin(setting);
                self.commands[source].piped_to = Some(current);
                self.commands[current].piped_from = Some(source);
            } else if rest.starts_with("((") {
                self.skip_arithmetic()?;
            } else if self.eat("(") {
                current = self.parentheses(current, setting)?;
            } else if self.eat(")") {
                if is_enclosed {
                    return if heredocs.is_empty() { Ok(()) } else { Err(Lost) };
                }
                current = self.end_command(setting);
            } else {
                let word = self.word()?;
                self.place_word(word, current, &mut groups)?;
            }
        }
    }

    fn end_command(&mut self, setting: Setting) -> usize {
        if self.depth == 0 {
            self.whole = self.commands.len();
        }
        self.begin(setting)
    }

    /// Reads a subshell, an array or a function's heading, and returns the command that goes on after it.
    fn parentheses(&mut self, current: usize, setting: Setting) -> Followed<usize> {
        let before = self.commands[current].words.last().map(|word| word.value.clone());
        self.skip_blanks();
        if self.eat(")") {
            self.functions.extend(before);
            return Ok(self.begin(setting));
        }
        let is_array = before.is_some_and(|word| word.ends_with('='));
        let first = self.commands.len();
        self.nested(|reader| reader.list(if is_array { Setting::Array } else { setting }))?;
        let closer = self.begin(setting);
        self.commands[closer].members = first..closer;
        Ok(closer)
    }

    /// Adds a word to a command, unless it is a keyword. `groups` has the first command of each open group.
    fn place_word(&mut self, word: Word, current: usize, groups: &mut Vec<usize>) -> Followed {
        let command = &mut self.commands[current];
        if command.words.len() == 1 && command.words[0].value == "function" {
            self.functions.push(word.value);
            command.words.clear();
            return Ok(());
        }
        let keyword = if command.words.is_empty() && word.is_bare() { word.value.as_str() } else { "" };
        // The `)` after one of its patterns would be taken for the end of the parentheses.
        if (keyword == "case" && self.depth > 0) || groups.len() > MAX_DEPTH {
            return Err(Lost);
        }
        if OPENERS.contains(&keyword) || keyword == "for" {
            groups.push(current);
        }
        if CLOSERS.contains(&keyword) {
            command.members = groups.pop().unwrap_or(current)..current;
        } else if !OPENERS.contains(&keyword) && !JOINERS.contains(&keyword) {
            command.words.push(word);
        }
        Ok(())
    }

    /// Reads a redirect, and says whether there was one.
    fn redirect(&mut self, current: usize, heredocs: &mut Vec<Heredoc>) -> Followed<bool> {
        let rest = self.rest();
        let (descriptor, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let Some(operator) = REDIRECTS.iter().copied().find(|operator| rest.starts_with(operator)) else {
            return Ok(false);
        };
        self.at += descriptor.len() + operator.len();
        self.skip_blanks();
        let target = self.word()?;
        let command = &mut self.commands[current];
        match (descriptor, operator) {
            (_, "<<" | "<<-") => {
                // In a subscript, `<<` shifts bits.
                let is_in_brackets = command.words.iter().rev().take(8).any(|word| word.value.contains('['));
                if is_in_brackets && target.is_bare() || target.value.contains(HOLE) {
                    return Err(Lost);
                }
                heredocs.push(Heredoc { command: current, tag: target, strips_tabs: operator == "<<-" });
            }
            (_, "<<<") => command.inputs.push(target),
            (_, "<") => command.sources.push(target),
            ("" | "1", ">" | ">>" | ">|" | "&>" | "&>>") => command.outputs.push(target),
            _ => {}
        }
        Ok(true)
    }

    fn heredoc(&mut self, heredoc: Heredoc) -> Followed {
        let expands = heredoc.tag.is_bare();
        let start = self.at;
        let mut end = start;
        let mut after = start;
        let mut joined = String::new();
        for line in self.rest().split_inclusive('\n') {
            after += line.len();
            let line = line.strip_suffix('\n').unwrap_or(line);
            let backslashes = line.bytes().rev().take_while(|byte| *byte == b'\\').count();
            joined.push_str(line);
            if expands && backslashes % 2 == 1 {
                joined.pop();
                continue;
            }
            let line = if heredoc.strips_tabs { joined.trim_start_matches('\t') } else { &joined };
            match line.strip_prefix(&heredoc.tag.value) {
                Some("") => break,
                // Some versions of bash let `EOF)` end both the heredoc and the substitution.
                Some(rest) if self.depth > 0 && rest.contains(')') => return Err(Lost),
                _ => end = after,
            }
            joined.clear();
        }
        let mut body = Word { written: start..end, ..Word::default() };
        if expands {
            self.pieces(&mut body, Until::Offset(end))?;
        } else {
            body.push(start..end, &self.text[start..end], Kind::Quoted);
        }
        if self.at > end {
            return Err(Lost);
        }
        self.at = after;
        self.commands[heredoc.command].inputs.push(body);
        Ok(())
    }

    fn word(&mut self) -> Followed<Word> {
        let start = self.at;
        let mut word = Word::default();
        if self.eat("<(") || self.eat(">(") {
            self.nested(|reader| reader.list(Setting::Substitution))?;
            self.push_expansion(&mut word, start);
        }
        self.pieces(&mut word, Until::Blank)?;
        word.written = start..self.at;
        Ok(word)
    }

    /// Leaves the character that ends them unread.
    fn pieces(&mut self, word: &mut Word, until: Until) -> Followed {
        let plain = if until == Until::Blank { Kind::Bare } else { Kind::Quoted };
        loop {
            let start = self.at;
            let next = self.rest().chars().next();
            let character = match (until, next) {
                (Until::Offset(end), _) if start >= end => return Ok(()),
                (Until::Blank, None | Some(' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>'))
                | (Until::Quote, Some('"'))
                | (Until::Brace, Some('}')) => return Ok(()),
                (Until::Brace, Some('\'')) | (_, None) => return Err(Lost),
                (_, Some(character)) => character,
            };
            self.at += character.len_utf8();
            match (until, character) {
                (_, '\\') => self.escape(word, until),
                (_, '`') => self.backquotes(word)?,
                (Until::Blank, '$') if self.eat("'") => self.c_string(word)?,
                (_, '$') => self.dollar(word, plain)?,
                (Until::Blank, '\'') => {
                    let (inside, _) = self.rest().split_once('\'').ok_or(Lost)?;
                    word.push(self.at..self.at + inside.len(), inside, Kind::Quoted);
                    self.at += inside.len() + 1;
                }
                (Until::Blank | Until::Brace, '"') => {
                    self.pieces(word, Until::Quote)?;
                    self.at += 1;
                }
                _ => word.push(start..self.at, &self.text[start..self.at], plain),
            }
        }
    }

    fn escape(&mut self, word: &mut Word, until: Until) {
        let start = self.at - 1;
        let is_special = |next: &char| match until {
            Until::Blank | Until::Brace => true,
            Until::Quote => "$`\\\n\"".contains(*next),
            Until::Offset(_) => "$`\\\n".contains(*next),
        };
        let Some(next) = self.rest().chars().next().filter(is_special) else {
            return word.push(start..self.at, "\\", Kind::Quoted);
        };
        self.at += next.len_utf8();
        if next != '\n' {
            word.push(start..self.at, &self.text[start + 1..self.at], Kind::Escaped);
        }
    }

    /// Reads up to the next `closer` that no backslash comes before, and returns what is inside.
    fn up_to(&mut self, closer: char) -> Followed<&'a str> {
        let rest = self.rest();
        let mut characters = rest.char_indices();
        while let Some((index, character)) = characters.next() {
            if character == closer {
                self.at += index + 1;
                return Ok(&rest[..index]);
            } else if character == '\\' {
                characters.next();
            }
        }
        Err(Lost)
    }

    fn backquotes(&mut self, word: &mut Word) -> Followed {
        let start = self.at - 1;
        self.up_to('`')?;
        self.push_expansion(word, start);
        Ok(())
    }

    /// The escapes of `$'…'` stay as they are written, so such a word is never read as a script.
    fn c_string(&mut self, word: &mut Word) -> Followed {
        let start = self.at;
        let inside = self.up_to('\'')?;
        word.push(start - 2..start, "", Kind::Expansion);
        word.push(start..start + inside.len(), inside, Kind::Quoted);
        Ok(())
    }

    fn dollar(&mut self, word: &mut Word, plain: Kind) -> Followed {
        let start = self.at - 1;
        let rest = self.rest();
        let name = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        if rest.starts_with("((") {
            self.skip_arithmetic()?;
        } else if self.eat("(") {
            self.nested(|reader| reader.list(Setting::Substitution))?;
        } else if self.eat("{") {
            self.nested(|reader| reader.pieces(&mut Word::default(), Until::Brace))?;
            self.at += 1;
        } else if rest.starts_with('[') || rest.starts_with("\\\n") {
            return Err(Lost);
        } else if rest.starts_with(['@', '*', '#', '?', '$', '!', '-']) {
            self.at += 1;
        } else if name > 0 {
            self.at += name;
        } else {
            word.push(start..self.at, "$", plain);
            return Ok(());
        }
        self.push_expansion(word, start);
        Ok(())
    }

    fn skip_arithmetic(&mut self) -> Followed {
        let mut open = 0;
        for (index, character) in self.rest().char_indices() {
            match character {
                '(' => open += 1,
                ')' if open == 1 => {
                    self.at += index + 1;
                    return Ok(());
                }
                ')' => open -= 1,
                '\'' | '"' | '`' | '\\' | '\n' => break,
                _ => {}
            }
        }
        Err(Lost)
    }

    fn push_expansion(&self, word: &mut Word, start: usize) {
        word.push(start..self.at, HOLE.encode_utf8(&mut [0; 4]), Kind::Expansion);
    }
}
