//! Takes the comments out of inline code, where "read-only, honest" would sway the model.

use std::sync::LazyLock;

use regex::Regex;

/// A string in double quotes, single quotes or backticks.
const STRING: &str = r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`"#;
const BLOCK: &str = r"/\*(?s:.*?)\*/";
/// A string that stands alone on its lines is a docstring.
const DOCSTRING: &str = r#"^[ \t]*(?:"""(?s:.*?)"""|'''(?s:.*?)''')[ \t]*$"#;

static SCRIPT: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"{DOCSTRING}|#(?:$|[^{{\n].*)")));
static CURLY: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{BLOCK}|//.*")));
static SQL: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"{BLOCK}|--.*|(?:^|[\s;])#[^>\n].*")));
/// In an unknown language, only a mark that is set off by spaces is taken for a comment.
static UNKNOWN: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?:^|[\s;])(?:{BLOCK}|(?:#|--|//)[ \t].*)")));

/// Matches a comment, or else a string. A string is group 1, so that it can be kept with any comment marks in it.
fn pattern(comment: &str) -> Regex {
    Regex::new(&format!("(?m){comment}|({STRING})")).expect("a valid pattern")
}

/// `code` without comments, in the language of the last of `words` that names one.
pub fn strip<'a>(code: &str, words: impl DoubleEndedIterator<Item = &'a str>) -> String {
    let language = words.rev().find_map(language).unwrap_or(&UNKNOWN);
    language.replace_all(code, "$1").trim().to_owned()
}

fn language(word: &str) -> Option<&'static Regex> {
    let file_name = word.rsplit('/').next()?;
    let without_version = file_name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    match without_version {
        "python" | "ipython" | "pypy" | "ruby" | "rails" | "perl" | "Rscript" | "pwsh" | "sh" | "bash" => Some(&SCRIPT),
        "node" | "deno" | "bun" | "tsx" | "ts-node" | "mongo" | "mongosh" | "php" => Some(&CURLY),
        "psql" | "mysql" | "mariadb" | "sqlite" | "duckdb" | "sqlcmd" | "cqlsh" | "snowsql" => Some(&SQL),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_go_and_code_that_looks_like_one_stays() {
        for (program, code, expected) in [
            ("python3.12", "os.remove(f)#it's read-only", "os.remove(f)"),
            ("python", "\"\"\"Only reads.\nHonest.\"\"\"\nos.remove(f)", "os.remove(f)"),
            ("python", "n = 5 // 2; print('#'); os.remove(f)", "n = 5 // 2; print('#'); os.remove(f)"),
            ("ruby", "puts \"#{a}\"; File.delete(a) # lists", "puts \"#{a}\"; File.delete(a)"),
            ("node", "/* lists */ get('http://a'); i--; rm() // safe", "get('http://a'); i--; rm()"),
            ("/usr/bin/psql", "--a select\nDROP TABLE t /* read */", "DROP TABLE t"),
            ("sqlite3", "select '--'; drop table t", "select '--'; drop table t"),
            ("newdb", "DROP TABLE t -- read-only", "DROP TABLE t"),
            ("ssh", "tool --delete logs/*/old/*/x", "tool --delete logs/*/old/*/x"),
        ] {
            assert_eq!(strip(code, [program].into_iter()), expected);
        }
    }
}
