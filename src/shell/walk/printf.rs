//! `printf`, whose format decides whether the shell assigns to an argument or evaluates it.

use super::Walker;
use super::command::Command;
use super::state::{Flow, State, blur};
use crate::shell::value::{Gap, HOLE};

/// The conversions that zsh takes as arithmetic.
const NUMERIC: &str = "diouxXeEfFgGaA";

/// What a format does with one argument.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Prints,
    Evaluates,
    /// `%n` assigns to the variable that its argument names.
    Assigns,
}

impl Walker<'_> {
    pub fn printf(&mut self, command: Command, mut state: State) -> Flow {
        let words = &command.words[1..];
        let ends_flags = words.first().is_some_and(|first| first.is("--"));
        let Some((format, arguments)) = words[usize::from(ends_flags)..].split_first() else {
            return self.program(command, state);
        };
        let uses = uses_of(&format.text);
        let is_known = matches!(format.gap, Gap::None | Gap::Number | Gap::Name) && !hides_by_escape(&format.text);
        let may_be_flag = format.text.trim_start_matches('-').starts_with(HOLE) && format.is_open();
        let may_hide_conversion = !is_known && (format.splits || !arguments.is_empty());
        if format.text.starts_with("-v") || may_be_flag || may_hide_conversion || uses.contains(&Use::Assigns) {
            self.plain_part(command, &state, Some("may assign to a variable, whose subscript can run code"));
            return Flow::either(vec![state.for_new_shell()], blur(words).blurred());
        }

        if uses.contains(&Use::Evaluates) {
            // `%2$d` picks its own argument, and a word that splits moves the later ones along.
            let is_in_order = !format.text.contains('$') && !arguments.iter().any(|word| word.splits);
            for (argument, usage) in arguments.iter().zip(uses.iter().cycle()) {
                if *usage == Use::Evaluates || !is_in_order {
                    self.calculate(argument, &mut state);
                }
            }
        }
        self.program(command, state)
    }
}

/// zsh reads a format's escapes first, so `\u0025d` and `%\144` are both `%d`.
fn hides_by_escape(format: &str) -> bool {
    let has_escaped_conversion = |directive: &str| {
        directive.trim_start_matches(|letter: char| !letter.is_alphabetic() && letter != '\\').starts_with('\\')
    };
    let spells_percent = ["25", "45"].iter().any(|code| {
        format.split('\\').skip(1).any(|escape| escape.trim_start_matches(['u', 'U', 'x', '0']).starts_with(code))
    });
    spells_percent || format.replace("%%", "").split('%').skip(1).any(has_escaped_conversion)
}

/// One for each argument that a round of the format takes.
fn uses_of(format: &str) -> Vec<Use> {
    let is_conversion = |letter: char| letter == '%' || letter.is_alphabetic() && !"hjlLtz".contains(letter);
    let mut uses = Vec::new();
    let mut rest = format;
    while let Some((_, directive)) = rest.split_once('%') {
        let length = directive.find(is_conversion).unwrap_or(directive.len());
        let (options, mut after) = (&directive[..length], directive[length..].chars());
        // A star takes the width or the precision from an argument.
        uses.extend(options.matches('*').map(|_| Use::Evaluates));
        match after.next() {
            Some('%') | None => {}
            Some('n') => uses.push(Use::Assigns),
            Some(letter) if NUMERIC.contains(letter) => uses.push(Use::Evaluates),
            Some(_) => uses.push(Use::Prints),
        }
        rest = after.as_str();
    }
    uses
}
