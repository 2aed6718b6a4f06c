//! Finds what is well formed in a rule, and yet can never match.

use std::sync::LazyLock;

use fancy_regex::Regex;

use super::format::{List, PatternKind, PatternSpec, RuleSpec};
use super::pattern::wildcard_in_any_case;
use super::tools::SHELL_NAMES;

/// A regular expression for the text of a condition, and what to tell whoever wrote such a text.
type Slip = (&'static str, &'static str);

const NO_BRACKETS: &str = "is a list without brackets; write `[one, other]`";
const NOT_WORDS: &str = "is a regular expression; give plain words, or put it under `match` with `type: regex`";
const MORE_MAY_FOLLOW: &str = "has a placeholder; write `*` for any word, and leave out what may follow";
const OTHER_WILDCARD: &str = "has a wildcard that is not `*`; list each spelling";

const IN_ANY_TEXT: [Slip; 4] = [
    (r"\S\s*\n\s*\S", "is several lines; start each with a dash, as the items of a list"),
    (r"[‘’“”„«»]|^`|`$", "has typographic quotes; write it with plain ones, or with none"),
    (r"(^|\s)[–—−]", "has a long dash; write `-` or `--`"),
    (r"[\p{Cf}\x{2000}-\x{200A}\x{202F}\x{3000}]", "has an invisible character in it; type it again"),
];

/// These are tried on the text outside quotes.
const IN_A_COMMAND: [Slip; 17] = [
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

const IN_A_PATH: [Slip; 10] = [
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

/// Says what can never match, and what to write instead.
pub fn slip_in(spec: &RuleSpec) -> Option<String> {
    let paths = || [&spec.path, &spec.changes, &spec.folder, &spec.project].into_iter().flat_map(List::iter);
    let texts = spec.command.iter().chain(paths());
    first_slip(texts, &IN_ANY_TEXT, str::to_owned)
        .or_else(|| first_slip(spec.command.iter(), &IN_A_COMMAND, outside_quotes))
        .or_else(|| first_slip(paths(), &IN_A_PATH, str::to_owned))
        .or_else(|| quoted_command(spec))
        .or_else(|| slip_in_tools(spec))
        .or_else(|| at_odds(spec))
        .or_else(|| slip_in_fields(spec))
}

fn first_slip<'a>(texts: impl Iterator<Item = &'a str>, slips: &[Slip], prepare: fn(&str) -> String) -> Option<String> {
    static COMPILED: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
        let sources = IN_ANY_TEXT.iter().chain(&IN_A_COMMAND).chain(&IN_A_PATH).map(|(source, _)| *source);
        sources.map(|source| (source, Regex::new(source).expect("the tests try each"))).collect()
    });
    for text in texts {
        let prepared = prepare(text);
        let fits = |source: &str| {
            COMPILED.iter().any(|(known, regex)| *known == source && regex.is_match(&prepared).unwrap_or(false))
        };
        if let Some((_, advice)) = slips.iter().find(|(source, _)| fits(source)) {
            return Some(format!("`{text}` {advice}"));
        }
    }
    None
}

/// The text with a plain word in place of what is quoted, and of each set of choices in braces.
fn outside_quotes(text: &str) -> String {
    static QUOTED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"'[^']*'|"[^"]*"|\{[^{}]*,[^{}]*\}|\\[ ;()]"#).expect("the tests try it"));
    QUOTED.replace_all(text.trim(), "x").into_owned()
}

/// As in `command: '"git push"'`, which names one program with a space in its name.
fn quoted_command(spec: &RuleSpec) -> Option<String> {
    let is_one_word = |text: &&str| {
        shlex::split(text).is_some_and(|words| words.first().is_some_and(|it| it.contains(' ') && !it.contains('/')))
    };
    spec.command.iter().find(is_one_word).map(|text| format!("`{text}` has a second pair of quotes; take them off"))
}

fn slip_in_tools(spec: &RuleSpec) -> Option<String> {
    const PROGRAMS: [&str; 10] = ["git", "gh", "rm", "curl", "npm", "cargo", "docker", "kubectl", "sudo", "ssh"];
    spec.tool.names().find_map(|tool| match tool {
        _ if PROGRAMS.contains(&tool) => Some(format!("`{tool}` is a program, not a tool; write `command: {tool}`")),
        _ if tool.contains(".*") => Some(format!("`{tool}` is a regular expression; `*` alone stands for any text")),
        _ => None,
    })
}

/// Conditions that no call can meet together.
fn at_odds(spec: &RuleSpec) -> Option<String> {
    let may_be = |known: &[&str]| {
        let is_named = |tool: &str| known.iter().any(|known| wildcard_in_any_case(tool, known));
        spec.tool.is_empty() || spec.tool.names().any(is_named)
    };
    let has_class = |wanted: &[&str]| {
        spec.class.is_empty() || spec.class.names().any(|class| wanted.iter().any(|it| it.eq_ignore_ascii_case(class)))
    };
    let runs_commands = may_be(&["Bash", "Monitor"]) || may_be(&SHELL_NAMES);
    let edits = may_be(&["Write", "Edit", "MultiEdit", "NotebookEdit"]);
    let reads = may_be(&["Read", "Grep", "Glob"]);

    let why = if !spec.command.is_empty() && !runs_commands {
        "`command` needs the tool `Bash`; for another tool's input, use `match`"
    } else if !spec.changes.is_empty() && !runs_commands && !edits {
        "`changes` needs a tool that changes files; for files that are read, use `path`"
    } else if !spec.path.is_empty() && !runs_commands && !edits && !reads {
        "`path` needs a tool that takes files; for another tool's input, use `match`"
    } else if !spec.changes.is_empty() && !has_class(&["CREATE", "UPDATE", "EXEC", "DELETE"]) {
        "a READ changes nothing; for files that are read, use `path`"
    } else if !spec.tool.is_empty() && spec.tool.names().all(is_file_tool) && !has_class(&["READ", "CREATE", "UPDATE"])
    {
        "only a command can be an EXEC or a DELETE; add the tool `Bash`"
    } else {
        return None;
    };
    Some(why.to_owned())
}

fn is_file_tool(name: &str) -> bool {
    ["Read", "Grep", "Glob", "Write", "Edit"].iter().any(|known| known.eq_ignore_ascii_case(name))
}

fn slip_in_fields(spec: &RuleSpec) -> Option<String> {
    let fields = spec.fields.as_ref()?;
    for PatternSpec { pattern, kind } in fields.values().flatten() {
        if pattern.contains('\u{8}') {
            return Some("in double quotes YAML takes `\\b` for a backspace; use single quotes".into());
        }
        let is_between_slashes = pattern.starts_with('/') && pattern.ends_with('/') && pattern.contains(' ');
        if is_between_slashes && *kind == Some(PatternKind::Regex) {
            return Some(format!("`{pattern}` has slashes around it; leave them out"));
        }
    }
    for pattern in fields.values().flatten().filter(|pattern| pattern.kind != Some(PatternKind::Regex)) {
        let text = &pattern.pattern;
        let has_regex_marks = text.starts_with('^')
            || ["\\s", "\\b", "\\.", ".+"].iter().any(|mark| text.contains(mark))
            || text.contains('|') && !text.contains(" |");
        let may_be_regex = has_regex_marks || pattern.kind.is_none() && text.contains(".*") && !text.contains("/.*");
        if may_be_regex && pattern.kind != Some(PatternKind::Literal) {
            return Some(format!("`{text}` is a regular expression; add `type: regex`"));
        }
    }

    let fields_of =
        |tool: &str| FIELDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(tool)).map(|(_, fields)| *fields);
    let known: Vec<&str> = spec.tool.names().map(fields_of).collect::<Option<_>>()?;
    let known: Vec<&str> = known.iter().flat_map(|fields| fields.split(' ')).collect();
    let is_known = |field: &&String| {
        known.iter().any(|name| name.eq_ignore_ascii_case(field.split('.').next().unwrap_or_default()))
    };
    let (first, _) =
        fields.first_key_value().filter(|_| !known.is_empty() && !fields.keys().any(|field| is_known(&field)))?;
    Some(format!("the tool has no field `{first}`; it has {}", known.join(", ")))
}
