//! Finds where zsh reads more into a word than bash does. Either may be the shell that runs a command.

use super::{Parameter, Piece, Quoting, ZshSuffix};

/// The letters that start a modifier, such as the `t` of `$file:t`.
const MODIFIERS: &str = "aAcefFghlpPqQrsStuwWx&";
/// Those that are one letter and no more.
const PLAIN_MODIFIERS: &str = "aAcehlpPqQrtux";
/// A suffix is looked at no further than this. One that goes on counts as arithmetic.
const MAX_SUFFIX_BYTES: usize = 256;

/// What zsh makes of the text that follows `$name`.
pub fn suffix(name: &str, after: &str) -> ZshSuffix {
    // `$#name` is the length of a variable, and `$12` is the twelfth argument.
    let goes_on = |letter: char| match name {
        "#" => letter.is_alphanumeric() || "_@*?$!-".contains(letter),
        _ => letter.is_alphanumeric(),
    };
    let extra_name_bytes: usize =
        after.chars().take(MAX_SUFFIX_BYTES).take_while(|letter| goes_on(*letter)).map(char::len_utf8).sum();
    let rest = &after[extra_name_bytes..];
    let rest = &rest[..rest.floor_char_boundary(MAX_SUFFIX_BYTES)];

    if extra_name_bytes >= MAX_SUFFIX_BYTES {
        ZshSuffix::Evaluates
    } else if let Some(subscript) = rest.strip_prefix('[') {
        subscript_suffix(subscript)
    } else if is_modifier(rest) {
        modifier_suffix(rest)
    } else if extra_name_bytes > 0 && name != "#" {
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
    while let Some(after) = after_plain_modifier(rest) {
        rest = after.trim_start_matches(|letter: char| letter.is_ascii_digit());
    }
    let may_go_on = modifiers.len() + char::MAX_LEN_UTF8 > MAX_SUFFIX_BYTES;
    let may_repeat = rest.contains('F') || may_go_on;
    let may_be_modifier = is_modifier(rest) || rest.len() < ":F".len();
    if may_repeat && may_be_modifier { ZshSuffix::Evaluates } else { ZshSuffix::Reshapes }
}

fn after_plain_modifier(text: &str) -> Option<&str> {
    let modifier = text.strip_prefix(':')?;
    modifier.strip_prefix(|letter| PLAIN_MODIFIERS.contains(letter))
}

/// Whether the text after a dollar sign is an expansion to zsh alone: `$=name`, `$~name`, `$^name` or `$+name`.
/// To zsh, a name need not be ASCII either.
pub fn is_expansion(after: &str) -> bool {
    if after.starts_with(char::is_alphabetic) {
        return suffix("", after) == ZshSuffix::Evaluates;
    }
    let name = after.trim_start_matches(['=', '~', '^', '+']);
    let has_flag = name.len() < after.len();
    has_flag && name.starts_with(|first: char| first.is_alphanumeric() || "_@*#".contains(first))
}

/// `${name::=value}` assigns. In an unquoted `${name:-word}`, parentheses are a glob's qualifier or `=(command)`.
pub fn acts_in_braces(parameter: &Parameter, quoting: Quoting) -> bool {
    let operand = &parameter.operand;
    let has_unquoted =
        |wanted: &str| operand.iter().any(|piece| matches!(piece, Piece::Bare(text) if text.contains(wanted)));
    match parameter.operator {
        ":" => matches!(operand.first(), Some(Piece::Quoted(text)) if text.starts_with(":=")),
        _ if quoting == Quoting::Quoted => false,
        ":-" | "-" | ":+" | "+" | ":=" | "=" | ":?" | "?" => has_unquoted("("),
        _ => has_unquoted("=("),
    }
}
