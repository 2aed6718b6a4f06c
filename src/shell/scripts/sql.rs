//! Tells a plain query from SQL that changes something, or that calls what it does not show.

use super::{Deed, UNCLEAR, split_word};
use crate::call::Class;

const QUERIES: &str = "select with values table show explain describe desc pragma";
const LOOKING_COMMANDS: &str = ".tables .schema .fullschema .indexes .indices .databases .dbinfo .headers .header \
    .mode .width \\l \\l+ \\d \\d+ \\dt \\dt+ \\di \\di+ \\dv \\dn \\df \\ds \\dx \\du \\dp \\dT \\conninfo \\x";
const PRAGMAS: &str = "table_info table_xinfo table_list index_list index_info foreign_key_list foreign_key_check \
    integrity_check quick_check database_list compile_options page_count freelist_count";
/// Functions without side effects, and keywords that can stand before a parenthesis.
const PURE: &str = "count sum total avg min max abs round floor ceil length char_length lower upper trim ltrim rtrim \
    substr substring replace instr concat coalesce ifnull nullif if iif cast typeof hex printf date time datetime \
    strftime julianday unixepoch now date_trunc extract to_char age group_concat string_agg array_agg json_extract \
    json_each json_array_length row_number rank dense_rank lag lead left right greatest least version current_database \
    database pg_size_pretty pg_database_size pg_relation_size pg_total_relation_size numeric decimal varchar select \
    from where and or not in as on join using exists over filter values by having when then else union all any \
    distinct";

const DELETING_WORDS: &str = "drop delete truncate";
const CHANGING_WORDS: &str = "insert update alter merge grant revoke vacuum into";
const SECRET_WORDS: &str =
    "pg_shadow pg_authid authentication_string password passwd password_hash secret token api_key";
/// With one of these, a statement that starts like a query may do more than read.
const UNCLEAR_WORDS: &str = "create copy execute call refresh";
/// Comments, escapes, other kinds of quotes, and a command of the client's on a later line.
const UNCLEAR_MARKS: [&str; 7] = ["\\", "--", "/*", "#", "$", "`", "\n."];

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

pub fn sql(text: &str) -> Vec<Deed> {
    // Only the leading commands of the client are skipped, because a later line may be inside a string.
    let lines = text.lines().map(str::trim);
    let lines: Vec<_> = lines.skip_while(|line| line.is_empty() || is_looking_command(line)).collect();
    let statements = lines.join("\n").to_lowercase();

    let outside_strings: Vec<_> = statements.split('\'').step_by(2).collect();
    let code = outside_strings.join(" '' ");
    let mut deeds = Vec::new();
    for statement in code.split(';').map(str::trim) {
        if !statement.is_empty() {
            deeds.extend(deed_of(statement));
        }
    }
    if deeds.is_empty() && may_hide_statement(&statements) {
        deeds.push(UNCLEAR);
    }
    deeds
}

/// Whether the line is a command of the client's that only looks, such as `.tables`.
fn is_looking_command(line: &str) -> bool {
    let is_plain = line.bytes().skip(1).all(|byte| byte.is_ascii_alphanumeric() || b" _.*+%".contains(&byte));
    let command = line.split(' ').next().unwrap_or_default();
    is_plain && is_in(LOOKING_COMMANDS, command)
}

/// Dialects differ on comments, backslashes and other quotes, and any of them could hide a statement.
fn may_hide_statement(statements: &str) -> bool {
    let has_mark = UNCLEAR_MARKS.iter().any(|mark| statements.contains(mark));
    let quoted_names = statements.split('"').skip(1).step_by(2);
    let bracketed_names = statements.split('[').skip(1).filter_map(|after| after.split(']').next());
    has_mark || quoted_names.chain(bracketed_names).any(|name| name.contains('\''))
}

/// `None` for a plain query.
fn deed_of(statement: &str) -> Option<Deed> {
    let pieces = statement.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let words: Vec<_> = pieces.filter(|word| !word.is_empty()).collect();
    let has_any = |list| words.iter().any(|word| is_in(list, word));
    let (first, rest) = split_word(statement);
    let calls_unknown = calls_unknown_function(statement);

    let only_describes = matches!(first, "show" | "describe" | "desc") && !has_any("grants analyze");
    if only_describes && !calls_unknown {
        return None;
    }
    if first == "create" {
        return Some(Deed::Other(Class::Create, "adds to the database"));
    }
    if has_any(DELETING_WORDS) {
        return Some(Deed::Other(Class::Delete, "deletes from the database"));
    }
    if has_any(CHANGING_WORDS) {
        return Some(Deed::Other(Class::Update, "changes the database"));
    }
    if has_any(SECRET_WORDS) {
        return Some(Deed::Secret("credentials in the database"));
    }
    if first == "pragma" {
        let (pragma, _) = split_word(rest.trim_start());
        if statement.contains('=') || !is_in(PRAGMAS, pragma) {
            return Some(UNCLEAR);
        }
    }
    if !is_in(QUERIES, first) || calls_unknown || has_any(UNCLEAR_WORDS) {
        return Some(UNCLEAR);
    }
    None
}

fn calls_unknown_function(statement: &str) -> bool {
    let ends_name = |letter: char| !letter.is_alphanumeric() && !"_.\"".contains(letter);
    let mut before_parentheses = statement.rsplit('(').skip(1);
    before_parentheses.any(|before| {
        let name = before.trim_end().rsplit(ends_name).next().unwrap_or_default();
        !name.is_empty() && !is_in(PURE, name) && !is_in(PRAGMAS, name.trim_start_matches("pragma_"))
    })
}
