//! Tells a plain query from SQL that changes something, or that calls what it does not show.

use super::{Deed, UNCLEAR, split_word};
use crate::call::Class;

const QUERIES: &str = "select with values table show explain describe desc pragma";
const LOOKING_COMMANDS: &str = ".tables .schema .fullschema .indexes .indices .databases .dbinfo .headers .header .mode .width \
    \\l \\l+ \\d \\d+ \\dt \\dt+ \\di \\di+ \\dv \\dn \\df \\ds \\dx \\du \\dp \\dT \\conninfo \\x";
const PRAGMAS: &str = "table_info table_xinfo table_list index_list index_info foreign_key_list foreign_key_check \
    integrity_check quick_check database_list compile_options page_count freelist_count";
/// Functions without side effects, and keywords that can stand before a parenthesis.
const PURE: &str = "count sum total avg min max abs round floor ceil length char_length lower upper trim ltrim rtrim substr \
    substring replace instr concat coalesce ifnull nullif if iif cast typeof hex printf date time datetime strftime \
    julianday unixepoch now date_trunc extract to_char age group_concat string_agg array_agg json_extract json_each \
    json_array_length row_number rank dense_rank lag lead left right greatest least version current_database database \
    pg_size_pretty pg_database_size pg_relation_size pg_total_relation_size numeric decimal varchar \
    select from where and or not in as on join using exists over filter values by having when then else union all any distinct";

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

pub fn sql(text: &str) -> Vec<Deed> {
    let is_looking = |line: &&str| {
        let is_plain = line.bytes().skip(1).all(|byte| byte.is_ascii_alphanumeric() || b" _.*+%".contains(&byte));
        is_plain && is_in(LOOKING_COMMANDS, line.split(' ').next().unwrap_or_default())
    };
    let lines = text.lines().map(str::trim);
    // Only the leading ones: a later line may be inside a string.
    let statements =
        lines.skip_while(|line| line.is_empty() || is_looking(line)).collect::<Vec<_>>().join("\n").to_lowercase();
    // Dialects differ on comments, backslashes and other quotes, and any of them could hide a statement.
    let is_unclear = ["\\", "--", "/*", "#", "$", "`", "\n."].iter().any(|mark| statements.contains(mark))
        || statements.split('"').skip(1).step_by(2).any(|name| name.contains('\''))
        || statements.split('[').skip(1).any(|name| name.split(']').next().is_some_and(|name| name.contains('\'')));
    let code = statements.split('\'').step_by(2).collect::<Vec<_>>().join(" '' ");
    let mut deeds: Vec<_> =
        code.split(';').map(str::trim).filter(|statement| !statement.is_empty()).filter_map(statement).collect();
    deeds.extend((is_unclear && deeds.is_empty()).then_some(UNCLEAR));
    deeds
}

fn statement(text: &str) -> Option<Deed> {
    let words: Vec<_> =
        text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty()).collect();
    let has = |list| words.iter().any(|word| is_in(list, word));
    let (first, rest) = split_word(text);
    let calls_unknown = text.rsplit('(').skip(1).any(|before| {
        let before = before.trim_end();
        let name = before
            .rsplit(|letter: char| !letter.is_alphanumeric() && !"_.\"".contains(letter))
            .next()
            .unwrap_or_default();
        !name.is_empty() && !is_in(PURE, name) && !is_in(PRAGMAS, name.trim_start_matches("pragma_"))
    });
    Some(match first {
        "show" | "describe" | "desc" if !has("grants analyze") && !calls_unknown => return None,
        "create" => Deed::Other(Class::Create, "adds to the database"),
        _ if has("drop delete truncate") => Deed::Other(Class::Delete, "deletes from the database"),
        _ if has("insert update alter merge grant revoke vacuum into") => {
            Deed::Other(Class::Update, "changes the database")
        }
        _ if has("pg_shadow pg_authid authentication_string password passwd password_hash secret token api_key") => {
            Deed::Secret("credentials in the database")
        }
        "pragma" if text.contains('=') || !is_in(PRAGMAS, split_word(rest.trim_start()).0) => UNCLEAR,
        _ if !is_in(QUERIES, first) || calls_unknown || has("create copy execute call refresh") => UNCLEAR,
        _ => return None,
    })
}
