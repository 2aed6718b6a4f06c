//! Splits text into shell commands and words, and stops at the first thing that it cannot be sure of.

use super::word::{HOLE, Kind, Word};
use super::{Command, Role};

/// How deep substitutions and groups may nest. It keeps the reader within an ordinary stack.
const MAX_DEPTH: usize = 24;
/// How many words before a `<<` are searched for the `[` of a subscript.
const SUBSCRIPT_REACH: usize = 8;
/// The keywords that open a group of commands, close one, and stand between its commands.
const OPENERS: &[&str] = &["{", "if", "while", "until"];
const CLOSERS: &[&str] = &["}", "fi", "done"];
const JOINERS: &[&str] = &["then", "else", "elif", "do", "!"];
/// Each comes before any shorter one that it starts with.
const REDIRECTS: &[&str] = &["<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">", "&>>", "&>"];

/// The text cannot be followed from here on.
struct Unreadable;

type ReadResult<T = ()> = Result<T, Unreadable>;

/// What ends a run of pieces.
#[derive(Clone, Copy, PartialEq)]
enum Until {
    Blank,
    Quote,
    Brace,
    /// The place where a heredoc's body ends.
    Offset(usize),
}

/// A heredoc whose body is still to come, after the end of the line.
struct Heredoc {
    /// The index of the command that reads it.
    command: usize,
    tag: Word,
    strips_tabs: bool,
}

impl Heredoc {
    /// Quotes anywhere in the tag turn off expansions in the body.
    fn expands(&self) -> bool {
        self.tag.is_bare()
    }
}

struct HeredocEnd {
    body_end: usize,
    /// Where the text goes on after the line with the tag.
    after_tag: usize,
}

struct Reader<'a> {
    text: &'a str,
    position: usize,
    depth: usize,
    commands: Vec<Command>,
    /// How many of the commands are known to have been read whole.
    complete_commands: usize,
    /// The start of the last line that began outside all parentheses, quotes and heredocs.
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
    let mut reader = Reader {
        text,
        position: 0,
        depth: 0,
        commands: Vec::new(),
        complete_commands: 0,
        line_start: 0,
        functions: Vec::new(),
    };
    let mut unread = text.len();
    if reader.list(Role::Plain).is_err() {
        reader.commands.truncate(reader.complete_commands);
        unread = reader.line_start;
    }
    Reading { commands: reader.commands, functions: reader.functions, unread }
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// Moves past `expected` if it comes next, and says whether it did.
    fn eat(&mut self, expected: &str) -> bool {
        let found = self.rest().starts_with(expected);
        if found {
            self.position += expected.len();
        }
        found
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
    }

    /// Runs `read` one level deeper.
    fn nested(&mut self, read: impl FnOnce(&mut Self) -> ReadResult) -> ReadResult {
        if self.depth == MAX_DEPTH {
            return Err(Unreadable);
        }
        self.depth += 1;
        read(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Starts a command, and returns its index.
    fn begin(&mut self, role: Role) -> usize {
        self.commands.push(Command { role, ..Command::default() });
        self.commands.len() - 1
    }

    /// Reads to the end of the text or, within parentheses, past the closing one.
    fn list(&mut self, role: Role) -> ReadResult {
        let is_enclosed = self.depth > 0;
        let mut heredocs = Vec::new();
        let mut groups = Vec::new();
        let mut current = self.begin(role);
        loop {
            self.skip_blanks();
            let rest = self.rest();
            if rest.is_empty() {
                return if is_enclosed { Err(Unreadable) } else { Ok(()) };
            } else if rest.starts_with('#') {
                self.position += rest.find('\n').unwrap_or(rest.len());
            } else if self.eat("\n") {
                current = self.end_line(current, role, &mut heredocs)?;
            } else if rest.starts_with("<(") || rest.starts_with(">(") {
                let word = self.word()?;
                self.commands[current].words.push(word);
            } else if self.redirect(current, &mut heredocs)? {
                continue;
            } else if self.eat("&&") || self.eat("||") || self.eat(";") || self.eat("&") {
                current = self.end_command(role);
            } else if self.eat("|&") || self.eat("|") {
                current = self.pipe_from(current, role);
            } else if rest.starts_with("((") {
                self.skip_arithmetic()?;
            } else if self.eat("(") {
                current = self.parentheses(current, role)?;
            } else if self.eat(")") {
                if is_enclosed {
                    return if heredocs.is_empty() { Ok(()) } else { Err(Unreadable) };
                }
                current = self.end_command(role);
            } else {
                let word = self.word()?;
                self.place_word(word, current, &mut groups)?;
            }
        }
    }

    /// Reads the bodies of the line's heredocs, and returns the command that the next line belongs to.
    fn end_line(&mut self, current: usize, role: Role, heredocs: &mut Vec<Heredoc>) -> ReadResult<usize> {
        for heredoc in heredocs.drain(..) {
            self.heredoc(heredoc)?;
        }
        if self.depth == 0 {
            self.line_start = self.position;
        }
        // An empty command goes on over the end of a line, as the one after a pipe must.
        if self.commands[current].is_empty() {
            return Ok(current);
        }
        Ok(self.end_command(role))
    }

    /// Starts the command that `source` is piped to, and returns its index.
    fn pipe_from(&mut self, source: usize, role: Role) -> usize {
        let target = self.begin(role);
        self.commands[source].piped_to = Some(target);
        self.commands[target].piped_from = Some(source);
        target
    }

    /// Starts the next command, and returns its index.
    fn end_command(&mut self, role: Role) -> usize {
        if self.depth == 0 {
            self.complete_commands = self.commands.len();
        }
        self.begin(role)
    }

    /// Reads a subshell, an array or a function's heading, and returns the command that goes on after it.
    fn parentheses(&mut self, current: usize, role: Role) -> ReadResult<usize> {
        let before = self.commands[current].words.last().map(|word| word.value.clone());
        self.skip_blanks();
        if self.eat(")") {
            self.functions.extend(before);
            return Ok(self.begin(role));
        }
        let is_array = before.is_some_and(|word| word.ends_with('='));
        let first = self.commands.len();
        let inner_role = if is_array { Role::Array } else { role };
        self.nested(|reader| reader.list(inner_role))?;
        let closer = self.begin(role);
        self.commands[closer].members = first..closer;
        Ok(closer)
    }

    /// Adds a word to a command, unless it is a keyword. `groups` has the first command of each open group.
    fn place_word(&mut self, word: Word, current: usize, groups: &mut Vec<usize>) -> ReadResult {
        let command = &mut self.commands[current];
        let names_function = command.words.len() == 1 && command.words[0].value == "function";
        if names_function {
            self.functions.push(word.value);
            command.words.clear();
            return Ok(());
        }
        let keyword = if command.words.is_empty() && word.is_bare() { word.value.as_str() } else { "" };
        // The `)` after one of the patterns of a `case` would be taken for the end of the parentheses.
        let is_enclosed_case = keyword == "case" && self.depth > 0;
        if is_enclosed_case || groups.len() > MAX_DEPTH {
            return Err(Unreadable);
        }
        if OPENERS.contains(&keyword) || keyword == "for" {
            groups.push(current);
        }
        if CLOSERS.contains(&keyword) {
            let first_member = groups.pop().unwrap_or(current);
            command.members = first_member..current;
        } else if !OPENERS.contains(&keyword) && !JOINERS.contains(&keyword) {
            command.words.push(word);
        }
        Ok(())
    }

    /// Reads a redirect, and says whether there was one.
    fn redirect(&mut self, current: usize, heredocs: &mut Vec<Heredoc>) -> ReadResult<bool> {
        let rest = self.rest();
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let (descriptor, rest) = rest.split_at(digits);
        let Some(operator) = REDIRECTS.iter().copied().find(|operator| rest.starts_with(operator)) else {
            return Ok(false);
        };
        self.position += descriptor.len() + operator.len();
        self.skip_blanks();
        let target = self.word()?;
        let command = &mut self.commands[current];
        match (descriptor, operator) {
            (_, "<<" | "<<-") => {
                // In a subscript, `<<` shifts bits.
                let mut recent_words = command.words.iter().rev().take(SUBSCRIPT_REACH);
                let may_be_a_shift = target.is_bare() && recent_words.any(|word| word.value.contains('['));
                if may_be_a_shift || target.value.contains(HOLE) {
                    return Err(Unreadable);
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

    /// Reads a heredoc's body, and gives it to its command as input.
    fn heredoc(&mut self, heredoc: Heredoc) -> ReadResult {
        let start = self.position;
        let HeredocEnd { body_end, after_tag } = self.find_heredoc_end(&heredoc)?;
        let mut body = Word { written: start..body_end, ..Word::default() };
        if heredoc.expands() {
            self.pieces(&mut body, Until::Offset(body_end))?;
        } else {
            body.push(start..body_end, &self.text[start..body_end], Kind::Quoted);
        }
        // An expansion in the body ran on past the tag.
        if self.position > body_end {
            return Err(Unreadable);
        }
        self.position = after_tag;
        self.commands[heredoc.command].inputs.push(body);
        Ok(())
    }

    fn find_heredoc_end(&self, heredoc: &Heredoc) -> ReadResult<HeredocEnd> {
        let expands = heredoc.expands();
        let mut body_end = self.position;
        let mut line_end = self.position;
        // A backslash at the end of a line joins it to the next, even in the middle of the tag.
        let mut joined = String::new();
        for line in self.rest().split_inclusive('\n') {
            line_end += line.len();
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
                Some(rest) if self.depth > 0 && rest.contains(')') => return Err(Unreadable),
                _ => body_end = line_end,
            }
            joined.clear();
        }
        Ok(HeredocEnd { body_end, after_tag: line_end })
    }

    fn word(&mut self) -> ReadResult<Word> {
        let start = self.position;
        let mut word = Word::default();
        if self.eat("<(") || self.eat(">(") {
            self.nested(|reader| reader.list(Role::Substitution))?;
            self.push_expansion(&mut word, start);
        }
        self.pieces(&mut word, Until::Blank)?;
        word.written = start..self.position;
        Ok(word)
    }

    /// Adds pieces to a word, and leaves the character that ends them unread.
    fn pieces(&mut self, word: &mut Word, until: Until) -> ReadResult {
        let plain = if until == Until::Blank { Kind::Bare } else { Kind::Quoted };
        loop {
            let start = self.position;
            let next = self.rest().chars().next();
            let character = match (until, next) {
                (Until::Offset(end), _) if start >= end => return Ok(()),
                (Until::Blank, None | Some(' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>'))
                | (Until::Quote, Some('"'))
                | (Until::Brace, Some('}')) => return Ok(()),
                (Until::Brace, Some('\'')) | (_, None) => return Err(Unreadable),
                (_, Some(character)) => character,
            };
            self.position += character.len_utf8();
            match (until, character) {
                (_, '\\') => self.escape(word, until),
                (_, '`') => self.backquotes(word)?,
                (Until::Blank, '$') if self.eat("'") => self.c_string(word)?,
                (_, '$') => self.dollar(word, plain)?,
                (Until::Blank, '\'') => self.single_quotes(word)?,
                (Until::Blank | Until::Brace, '"') => {
                    self.pieces(word, Until::Quote)?;
                    self.position += 1;
                }
                _ => word.push(start..self.position, &self.text[start..self.position], plain),
            }
        }
    }

    // Each of the methods for one kind of piece is called just after the sign that opens it.

    fn single_quotes(&mut self, word: &mut Word) -> ReadResult {
        let (inside, _) = self.rest().split_once('\'').ok_or(Unreadable)?;
        word.push(self.position..self.position + inside.len(), inside, Kind::Quoted);
        self.position += inside.len() + 1;
        Ok(())
    }

    fn escape(&mut self, word: &mut Word, until: Until) {
        let start = self.position - 1;
        let is_special = |next: &char| match until {
            Until::Blank | Until::Brace => true,
            Until::Quote => "$`\\\n\"".contains(*next),
            Until::Offset(_) => "$`\\\n".contains(*next),
        };
        let Some(next) = self.rest().chars().next().filter(is_special) else {
            word.push(start..self.position, "\\", Kind::Quoted);
            return;
        };
        self.position += next.len_utf8();
        if next != '\n' {
            word.push(start..self.position, &self.text[start + 1..self.position], Kind::Escaped);
        }
    }

    /// Reads up to the next `closer` that no backslash comes before, and returns what is inside.
    fn up_to(&mut self, closer: char) -> ReadResult<&'a str> {
        let rest = self.rest();
        let mut characters = rest.char_indices();
        while let Some((index, character)) = characters.next() {
            if character == closer {
                self.position += index + 1;
                return Ok(&rest[..index]);
            } else if character == '\\' {
                characters.next();
            }
        }
        Err(Unreadable)
    }

    fn backquotes(&mut self, word: &mut Word) -> ReadResult {
        let start = self.position - 1;
        self.up_to('`')?;
        self.push_expansion(word, start);
        Ok(())
    }

    /// The escapes of `$'…'` stay as they are written, so such a word is never read as a script.
    fn c_string(&mut self, word: &mut Word) -> ReadResult {
        let start = self.position;
        let inside = self.up_to('\'')?;
        word.push(start - "$'".len()..start, "", Kind::Expansion);
        word.push(start..start + inside.len(), inside, Kind::Quoted);
        Ok(())
    }

    fn dollar(&mut self, word: &mut Word, plain: Kind) -> ReadResult {
        let start = self.position - 1;
        let rest = self.rest();
        let name_length = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        if rest.starts_with("((") {
            self.skip_arithmetic()?;
        } else if self.eat("(") {
            self.nested(|reader| reader.list(Role::Substitution))?;
        } else if self.eat("{") {
            self.nested(|reader| reader.pieces(&mut Word::default(), Until::Brace))?;
            self.position += 1;
        } else if rest.starts_with('[') || rest.starts_with("\\\n") {
            return Err(Unreadable);
        } else if rest.starts_with(['@', '*', '#', '?', '$', '!', '-']) {
            self.position += 1;
        } else if name_length > 0 {
            self.position += name_length;
        } else {
            word.push(start..self.position, "$", plain);
            return Ok(());
        }
        self.push_expansion(word, start);
        Ok(())
    }

    fn skip_arithmetic(&mut self) -> ReadResult {
        let mut open = 0;
        for (index, character) in self.rest().char_indices() {
            match character {
                '(' => open += 1,
                ')' if open == 1 => {
                    self.position += index + 1;
                    return Ok(());
                }
                ')' => open -= 1,
                '\'' | '"' | '`' | '\\' | '\n' => break,
                _ => {}
            }
        }
        Err(Unreadable)
    }

    fn push_expansion(&self, word: &mut Word, start: usize) {
        word.push(start..self.position, HOLE.encode_utf8(&mut [0; 4]), Kind::Expansion);
    }
}
