//! Finds where zsh reads more into a word than bash does. Either may be the shell that runs a command.

use super::{Parameter, Piece, ZshSuffix};

/// The letters that start a modifier, such as the `t` of `$file:t`.
const MODIFIERS: &str = "aAcefFghlpPqQrsStuwWx&";
/// Those that are one letter and no more.
const PLAIN_MODIFIERS: &str = "aAcehlpPqQrtux";
/// A suffix is looked at no further than this. One that goes on counts as arithmetic.
const LONGEST: usize = 256;

/// What zsh makes of the text that follows `$name`.
pub fn suffix(name: &str, after: &str) -> ZshSuffix {
    // `$#name` is the length of a variable, and `$12` is the twelfth argument.
    let goes_on = |letter: char| match name {
        "#" => letter.is_alphanumeric() || "_@*?$!-".contains(letter),
        _ => letter.is_alphanumeric(),
    };
    let longer_name: usize =
        after.chars().take(LONGEST).take_while(|letter| goes_on(*letter)).map(char::len_utf8).sum();
    let rest = &after[longer_name..];
    let rest = &rest[..rest.floor_char_boundary(LONGEST)];

    if longer_name >= LONGEST {
        ZshSuffix::Evaluates
    } else if let Some(subscript) = rest.strip_prefix('[') {
        subscript_suffix(subscript)
    } else if is_modifier(rest) {
        modifier_suffix(rest)
    } else if longer_name > 0 && name != "#" {
        ZshSuffix::Reshapes
    } else {
        ZshSuffix::None
    }
}

fn is_modifier(text: &str) -> bool {
    text.strip_prefix(':').is_some_and(|rest| rest.starts_with(|letter| MODIFIERS.contains(letter)))
}

fn subscript_suffix(inside: &str) -> ZshSuffix {
    let rest = inside.trim_start_matches(|letter: char| letter.is_ascii_digit() || ",-@*".contains(letter));
    match rest.strip_prefix(']') {
        Some(after) if !after.starts_with('[') && !is_modifier(after) => ZshSuffix::Reshapes,
        _ => ZshSuffix::Evaluates,
    }
}

/// `:F` repeats a modifier, and takes the count as arithmetic. `:s` and `:W` hold any text, and can hide where it starts.
fn modifier_suffix(modifiers: &str) -> ZshSuffix {
    let mut rest = modifiers;
    while let Some(after) = rest.strip_prefix(':').and_then(|next| next.strip_prefix(|it| PLAIN_MODIFIERS.contains(it)))
    {
        rest = after.trim_start_matches(|letter: char| letter.is_ascii_digit());
    }
    let may_go_on = modifiers.len() + char::MAX_LEN_UTF8 > LONGEST;
    let may_repeat = rest.contains('F') || may_go_on;
    if may_repeat && (is_modifier(rest) || rest.len() < 2) { ZshSuffix::Evaluates } else { ZshSuffix::Reshapes }
}

/// `$=name`, `$~name`, `$^name` and `$+name`, given what follows the dollar sign.
/// A name need not be ASCII either.
pub fn is_expansion(after: &str) -> bool {
    if after.starts_with(char::is_alphabetic) {
        return suffix("", after) == ZshSuffix::Evaluates;
    }
    let name = after.trim_start_matches(['=', '~', '^', '+']);
    name.len() < after.len() && name.starts_with(|first: char| first.is_alphanumeric() || "_@*#".contains(first))
}

/// `${name::=value}` assigns. In an unquoted `${name:-word}`, parentheses are a glob's qualifier or `=(command)`.
pub fn acts_in_braces(parameter: &Parameter, quoted: bool) -> bool {
    match parameter.operator {
        ":" => matches!(parameter.operand.first(), Some(Piece::Quoted(text)) if text.starts_with(":=")),
        ":-" | "-" | ":+" | "+" | ":=" | "=" | ":?" | "?" if !quoted => {
            parameter.operand.iter().any(|piece| matches!(piece, Piece::Bare(text) if text.contains('(')))
        }
        _ => !quoted && parameter.operand.iter().any(|piece| matches!(piece, Piece::Bare(text) if text.contains("=("))),
    }
}
