//! Finds what is well formed in a rule, and yet can never match.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use fancy_regex::Regex;

use super::format::{List, PatternKind, PatternSpec, RuleSpec};
use super::pattern::wildcard_in_any_case;
use super::tools::SHELL_NAMES;

/// A regular expression for the text of a condition, and what to tell whoever wrote such a text.
type Check = (&'static str, &'static str);

const NO_BRACKETS: &str = "is a list without brackets; write `[one, other]`";
const NOT_WORDS: &str = "is a regular expression; give plain words, or put it under `match` with `type: regex`";
const MORE_MAY_FOLLOW: &str = "has a placeholder; write `*` for any word, and leave out what may follow";
const OTHER_WILDCARD: &str = "has a wildcard that is not `*`; list each spelling";

const IN_ANY_TEXT: [Check; 4] = [
    (r"\S\s*\n\s*\S", "is several lines; start each with a dash, as the items of a list"),
    (r"[‘’“”„«»]|^`|`$", "has typographic quotes; write it with plain ones, or with none"),
    (r"(^|\s)[–—−]", "has a long dash; write `-` or `--`"),
    (r"[\p{Cf}\x{2000}-\x{200A}\x{202F}\x{3000}]", "has an invisible character in it; type it again"),
];

/// These are tried on the text outside quotes.
const IN_A_COMMAND: [Check; 17] = [
    (r"^(\S+) \S+ \1 |\s(or|and)\s", NO_BRACKETS),
    (
        r"^(git|npm|cargo|docker|kubectl|terraform) [a-z]+[,/?]",
        "runs subcommands together; list each, as in `[git push, git rebase]`",
    ),
    (r"^!|^[A-Za-z]+:", "has more than a command in it; give only its words, such as `git push`"),
    (
        r"\s(\{[a-z]+\}|REMOTE|BRANCH|FILE|ARGS|\$[0-9@*])(\s|$)|^(git|npm|cargo|docker) \S*(push|publish) \.\*$",
        MORE_MAY_FOLLOW,
    ),
    (r"^\w+\(.*\)$", "is in Claude Code's syntax; give only the command's words, such as `git push`"),
    (r"[,;](\s|$)", NO_BRACKETS),
    // The program comes again after a comma.
    (r"^(\S+) .*,\1 ", NO_BRACKETS),
    // Anchors, slashes around it, classes such as `\s`, and groups.
    (r"^\^|\S\$$|^/.*\s.*/$|\\[sbdw]|[()]", NOT_WORDS),
    // `.*` is a fine wildcard after a file's name, but not after a subcommand or between two words.
    (r"^(git|gh|npm|pnpm|yarn|cargo|docker|kubectl|terraform) [a-z]*\.[*+]|[a-z]\.[*+][a-z-]", NOT_WORDS),
    (r"\||&&|(^|\s)\d?[<>]", "is more than one plain command; list each, or put it under `match`"),
    (r"(^|\s)(\.\.\.|…)$", MORE_MAY_FOLLOW),
    (r"\s\[[a-z. -]+\]$", MORE_MAY_FOLLOW),
    (r"^[$#%] ", "starts with a shell's prompt; leave that out"),
    (r"^-", "names no program; start with one, or with `*` for any"),
    (r"(^|\s)-\S*[\[?]", OTHER_WILDCARD),
    (r"^[^\s\[]+[\[?]", OTHER_WILDCARD),
    (r"\$\{?(?!HOME\b)[A-Z]", "has a variable in it; give its value, or `*`"),
];

const IN_A_PATH: [Check; 10] = [
    (r"^[^{]*/[^{]*,[^{]*/|^(\w+/)\S* \1", NO_BRACKETS),
    (r#"^["']|<\w+>"#, "has a second pair of quotes, or a placeholder; give the path itself, or `./` for the project"),
    (r"^(Read|Edit|Write)\(.*\)$", "is in Claude Code's syntax; give only the path"),
    (r"^\$\{?HOME\b", "has a variable in it; write `~` for the home folder"),
    (r"\$\{|\$[A-Z_]{2}|%[A-Z_]+%", "has a variable in it; give the path itself, or `./` for the project"),
    (r"^!", "takes no files out of a rule; give them an ask rule"),
    (r"^[^{]*[,;] |^[^{]*/[,;]|\||/ |^\*[^{]*[, ]\*", NO_BRACKETS),
    (r"^\^|\$$|\\\.|\.\+", "is a regular expression; write a glob, such as `db/**/*.sql`"),
    (r"\\\w|^[A-Za-z]:|://", "is not a path of this system; write it with `/`"),
    (r"^~[^/]", "names a user's home; write `~/` for your own, or the whole path"),
];

/// The fields of the input of Claude Code's own tools.
const FIELDS: [(&str, &str); 8] = [
    ("Bash", "command description timeout run_in_background dangerouslyDisableSandbox"),
    ("Read", "file_path offset limit pages"),
    ("Write", "file_path content"),
    ("Edit", "file_path old_string new_string replace_all edits notebook_path new_source cell_id cell_type edit_mode"),
    ("Glob", "pattern path"),
    ("Grep", "pattern path glob type output_mode context multiline head_limit offset -A -B -C -i -n -o"),
    ("WebFetch", "url prompt"),
    ("WebSearch", "query allowed_domains blocked_domains"),
];

/// Programs that people take for tools.
const PROGRAMS: [&str; 10] = ["git", "gh", "rm", "curl", "npm", "cargo", "docker", "kubectl", "sudo", "ssh"];

const BACKSPACE: char = '\u{8}';

/// Says what can never match, and what to write instead.
pub fn problem_in(spec: &RuleSpec) -> Option<String> {
    let paths = || [&spec.path, &spec.changes, &spec.folder, &spec.project].into_iter().flat_map(List::iter);
    let texts = spec.command.iter().chain(paths());
    first_failure(texts, &IN_ANY_TEXT, str::to_owned)
        .or_else(|| first_failure(spec.command.iter(), &IN_A_COMMAND, outside_quotes))
        .or_else(|| first_failure(paths(), &IN_A_PATH, str::to_owned))
        .or_else(|| quoted_command(spec))
        .or_else(|| problem_in_tools(spec))
        .or_else(|| contradiction(spec).map(str::to_owned))
        .or_else(|| problem_in_fields(spec))
}

/// The advice of the first check that a text fails. The checks see each text as `prepare` leaves it.
fn first_failure<'a>(
    texts: impl Iterator<Item = &'a str>,
    checks: &[Check],
    prepare: fn(&str) -> String,
) -> Option<String> {
    for text in texts {
        let prepared = prepare(text);
        for (source, advice) in checks {
            if is_match(source, &prepared) {
                return Some(format!("`{text}` {advice}"));
            }
        }
    }
    None
}

/// `source` is the regular expression of one of the checks, which are compiled once.
fn is_match(source: &str, text: &str) -> bool {
    static COMPILED: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
        let checks = IN_ANY_TEXT.iter().chain(&IN_A_COMMAND).chain(&IN_A_PATH);
        checks.map(|(source, _)| (*source, Regex::new(source).expect("the tests try each"))).collect()
    });
    COMPILED.iter().any(|(known, regex)| *known == source && regex.is_match(text).unwrap_or(false))
}

/// The text with a plain word in place of what is quoted, and of each set of choices in braces.
fn outside_quotes(text: &str) -> String {
    static QUOTED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"'[^']*'|"[^"]*"|\{[^{}]*,[^{}]*\}|\\[ ;()]"#).expect("the tests try it"));
    QUOTED.replace_all(text.trim(), "x").into_owned()
}

/// Finds a command such as `'"git push"'`, which names one program with a space in its name.
fn quoted_command(spec: &RuleSpec) -> Option<String> {
    for text in spec.command.iter() {
        let words = shlex::split(text).unwrap_or_default();
        let Some(program) = words.first() else { continue };
        if program.contains(' ') && !program.contains('/') {
            return Some(format!("`{text}` has a second pair of quotes; take them off"));
        }
    }
    None
}

fn problem_in_tools(spec: &RuleSpec) -> Option<String> {
    for tool in spec.tool.names() {
        if PROGRAMS.contains(&tool) {
            return Some(format!("`{tool}` is a program, not a tool; write `command: {tool}`"));
        }
        if tool.contains(".*") {
            return Some(format!("`{tool}` is a regular expression; `*` alone stands for any text"));
        }
    }
    None
}

/// Finds conditions that no call can meet together.
fn contradiction(spec: &RuleSpec) -> Option<&'static str> {
    let runs_commands = takes_any_tool(spec, &["Bash", "Monitor"]) || takes_any_tool(spec, &SHELL_NAMES);
    let changes_files = runs_commands || takes_any_tool(spec, &["Write", "Edit", "MultiEdit", "NotebookEdit"]);
    let touches_files = changes_files || takes_any_tool(spec, &["Read", "Grep", "Glob"]);
    let has_only_file_tools = !spec.tool.is_empty() && spec.tool.names().all(is_file_tool);

    if !spec.command.is_empty() && !runs_commands {
        return Some("`command` needs the tool `Bash`; for another tool's input, use `match`");
    }
    if !spec.changes.is_empty() && !changes_files {
        return Some("`changes` needs a tool that changes files; for files that are read, use `path`");
    }
    if !spec.path.is_empty() && !touches_files {
        return Some("`path` needs a tool that takes files; for another tool's input, use `match`");
    }
    if !spec.changes.is_empty() && !takes_any_class(spec, &["CREATE", "UPDATE", "EXEC", "DELETE"]) {
        return Some("a READ changes nothing; for files that are read, use `path`");
    }
    if has_only_file_tools && !takes_any_class(spec, &["READ", "CREATE", "UPDATE"]) {
        return Some("only a command can be an EXEC or a DELETE; add the tool `Bash`");
    }
    None
}

fn takes_any_tool(spec: &RuleSpec, tools: &[&str]) -> bool {
    let names_one = |pattern: &str| tools.iter().any(|tool| wildcard_in_any_case(pattern, tool));
    spec.tool.is_empty() || spec.tool.names().any(names_one)
}

fn takes_any_class(spec: &RuleSpec, classes: &[&str]) -> bool {
    let names_one = |written: &str| classes.iter().any(|class| class.eq_ignore_ascii_case(written));
    spec.class.is_empty() || spec.class.names().any(names_one)
}

fn is_file_tool(name: &str) -> bool {
    ["Read", "Grep", "Glob", "Write", "Edit"].iter().any(|known| known.eq_ignore_ascii_case(name))
}

fn problem_in_fields(spec: &RuleSpec) -> Option<String> {
    let fields = spec.fields.as_ref()?;
    for PatternSpec { pattern, kind } in fields.values().flatten() {
        if pattern.contains(BACKSPACE) {
            return Some("in double quotes YAML takes `\\b` for a backspace; use single quotes".into());
        }
        let is_between_slashes = pattern.starts_with('/') && pattern.ends_with('/') && pattern.contains(' ');
        if is_between_slashes && *kind == Some(PatternKind::Regex) {
            return Some(format!("`{pattern}` has slashes around it; leave them out"));
        }
    }
    for written in fields.values().flatten() {
        if is_undeclared_regex(written) {
            return Some(format!("`{}` is a regular expression; add `type: regex`", written.pattern));
        }
    }
    unknown_field(&spec.tool, fields)
}

fn is_undeclared_regex(written: &PatternSpec) -> bool {
    let text = &written.pattern;
    let has_regex_syntax = text.starts_with('^') || ["\\s", "\\b", "\\.", ".+"].iter().any(|mark| text.contains(mark));
    // After a space, a bar is more likely a shell's pipe.
    let has_alternatives = text.contains('|') && !text.contains(" |");
    // After a slash, `.*` more likely means the hidden files.
    let has_dot_star = text.contains(".*") && !text.contains("/.*");
    match written.kind {
        Some(PatternKind::Regex | PatternKind::Literal) => false,
        Some(PatternKind::Glob) => has_regex_syntax || has_alternatives,
        None => has_regex_syntax || has_alternatives || has_dot_star,
    }
}

/// Objects only if the fields of every tool are known, and the rule names none of them.
fn unknown_field(tools: &List, fields: &BTreeMap<String, Vec<PatternSpec>>) -> Option<String> {
    let mut known = Vec::new();
    for tool in tools.names() {
        let (_, names) = FIELDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(tool))?;
        known.extend(names.split(' '));
    }
    let is_known = |field: &String| {
        let outermost = field.split('.').next().unwrap_or_default();
        known.iter().any(|name| name.eq_ignore_ascii_case(outermost))
    };
    if known.is_empty() || fields.keys().any(is_known) {
        return None;
    }
    let first = fields.keys().next()?;
    Some(format!("the tool has no field `{first}`; it has {}", known.join(", ")))
}
