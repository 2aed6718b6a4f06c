//! Works out what a command prints, as far as a later command could depend on it.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{CommandAnalyser, Invocation, Step, git, listings};
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::value::{Gap, HOLE, Taint, Value};
use crate::shell::world;

/// What `printf` prints counts as unknown if its format, once for each argument, is longer than this.
const MAX_PRINTF_BYTES: usize = 1 << 16;

/// Replaces the unknown output of a command with what can be told of it.
pub fn work_out(command: &mut CommandAnalyser, arguments: &[Value]) {
    let taint = taint(command);
    if let Some(output) = known_output(command, arguments) {
        command.outcome.output = output;
    }
    command.outcome.output.taint = taint;
}

fn taint(command: &CommandAnalyser) -> Taint {
    let call = command.call;
    let mut taint = command.outcome.output.taint.clone();
    if call.has(Trait::Downloads) {
        for address in call.values(Role::Url) {
            taint.add_download(&address.shown().into());
        }
        if !call.has_role(Role::Url) {
            taint.add_download(&command.title().into());
        }
    }
    // A search for cube picks out its process, as in `ps ax | grep cube`.
    let seeks_cube = call.values(Role::Pattern).any(|pattern| pattern.is("cube") || pattern.is("[c]ube"));
    if seeks_cube && !call.has(Trait::Inverts) {
        taint.cube = true;
    }
    taint
}

fn known_output(command: &CommandAnalyser, arguments: &[Value]) -> Option<Value> {
    let call = command.call;
    let is_plain = call.unknown_flag.is_none() && command.outcome.inner.is_empty() && !call.has(Trait::Reshapes);
    if is_plain && let Some(output) = by_program(command, arguments).or_else(|| by_traits(command)) {
        return Some(output);
    }
    if command.name != "git" {
        return None;
    }
    git::printed_folder(command.step, arguments).or_else(|| git::printed_hashes(arguments))
}

/// The output of the programs for which it follows from their arguments.
fn by_program(command: &CommandAnalyser, arguments: &[Value]) -> Option<Value> {
    let step = &*command.step;
    match (command.name, arguments) {
        _ if prints_number(command, arguments) => Some(Value::hole(Gap::Number)),
        ("true" | "false" | "sleep", _) => Some(Value::default()),
        ("echo", _) => listings::swept_vital_folder(step, arguments).or_else(|| echo(arguments)),
        ("printf", [format, rest @ ..]) => {
            let prints_each_apart = format.is("%s\\n") || format.is("%s\\0");
            if prints_each_apart && let Some(listing) = listings::swept_vital_folder(step, rest) {
                return Some(listing);
            }
            printf(format.literal()?, rest)
        }
        ("cat", []) => Some(command.input.clone()),
        ("pwd", []) => step.cwd.as_deref().map(line),
        ("dirname", [path]) => dirname(plain_operand(path)?),
        ("basename", [path]) => basename(plain_operand(path)?),
        ("realpath", [path]) => real_path(step, path),
        ("readlink", [flag, path]) if flag.is("-f") => real_path(step, path),
        ("which", [program]) => which(plain_operand(program)?),
        ("date", [.., format]) => date(format.literal()?.strip_prefix('+')?),
        ("base64", [flag]) if matches!(flag.text.as_str(), "-d" | "-D" | "--decode") => decoded(command.input),
        ("git", _) => git::printed_commit(step, command.call),
        ("gh", _) => github_id(command.call),
        _ => None,
    }
}

/// Whether the arguments make the program print nothing but numbers.
fn prints_number(command: &CommandAnalyser, arguments: &[Value]) -> bool {
    let is_number = |word: &Value| word.with_numbers().is_some_and(|text| text.parse::<u64>().is_ok());
    match (command.name, arguments) {
        ("seq", _) => arguments.iter().all(is_number),
        ("nproc", []) => true,
        ("id", [flag]) => flag.is("-u") || flag.is("-g"),
        ("git", [subcommand, flag, _]) => subcommand.is("rev-list") && flag.is("--count"),
        ("stat", [flag, format, _]) => flag.literal() == Some("-c") && matches!(format.literal(), Some("%s" | "%Y")),
        ("cut", _) if command.input.gap == Gap::NumberedLines && command.input.is_hole() => {
            let joined: String = arguments.iter().map(|word| word.text.as_str()).collect();
            matches!(joined.as_str(), "-d:-f1" | "-f1-d:")
        }
        _ => false,
    }
}

/// The kind of output that the program's description promises.
fn by_traits(command: &CommandAnalyser) -> Option<Value> {
    let call = command.call;
    let input = command.input;
    if !call.possible_flags.iter().all(|word| matches!(word.gap, Gap::Listed(_))) {
        return None;
    }
    let has_one_source = has_one_source(command);
    if call.has(Trait::PrintsProject) {
        top_of_checkout(command.step).map(Value::known)
    } else if call.has(Trait::PrintsName) {
        let repeats_argument = call.arguments.iter().any(|(_, word)| may_be_repeated(word));
        (!repeats_argument).then(|| Value::hole(Gap::Name))
    } else if call.has(Trait::PrintsNumber) {
        has_one_source.then(|| Value::hole(Gap::Number))
    } else if call.has(Trait::Lists) {
        listings::listed_files(command)
    } else if call.has(Trait::NumbersLines) {
        has_one_source.then(|| Value::hole(Gap::NumberedLines))
    } else if call.has(Trait::Trims) {
        let is_number = input.gap == Gap::Number && input.is_hole();
        is_number.then(|| input.clone())
    } else if call.has(Trait::Filters) {
        let reads_only_input = has_one_source && !call.has_role(Role::Read);
        (reads_only_input && input.is_hole()).then(|| listings::filtered_input(command))
    } else {
        None
    }
}

/// Whether the program reads just its input, or searches just one file. Given several, it names one before each line.
fn has_one_source(command: &CommandAnalyser) -> bool {
    let call = command.call;
    let is_recursive = call.has(Trait::Recursive);
    let files: Vec<_> = call.values(Role::Read).collect();
    match files[..] {
        [] => !is_recursive || !command.input.is(""),
        [file] => call.has_role(Role::Pattern) && !file.splits && (!is_recursive || command.step.is_file(file)),
        _ => false,
    }
}

fn top_of_checkout(step: &Step) -> Option<String> {
    let world = step.world;
    git::top_of_checkout(step).or_else(|| world.is_imagined().then(|| world::text_of(world.context.project)))
}

/// `git rev-parse` repeats the arguments that it does not understand.
fn may_be_repeated(word: &Value) -> bool {
    word.is_open() || word.text.starts_with(['-', '.', '/']) || word.text.contains([' ', '\n', '\t'])
}

fn line(text: &str) -> Value {
    Value::known(format!("{text}\n"))
}

/// The text of a word that is known, stays one word, and is no flag.
fn plain_operand(word: &Value) -> Option<&str> {
    if word.splits || word.text.starts_with('-') {
        return None;
    }
    word.literal()
}

fn dirname(path: &str) -> Option<Value> {
    let path = path.trim_end_matches('/');
    (!path.is_empty()).then(|| line(world::parent(path)))
}

fn basename(path: &str) -> Option<Value> {
    let name = world::file_name(path);
    (!name.is_empty()).then(|| line(name))
}

fn which(program: &str) -> Option<Value> {
    (!program.contains('/')).then(|| Value::hole(Gap::Program(program.into())))
}

fn real_path(step: &Step, path: &Value) -> Option<Value> {
    let world = step.world;
    if path.text.starts_with('-') || path.is("") {
        return None;
    }
    let written = step.absolute(path)?;
    // Nothing is printed for a path that is missing.
    let exists = world.entry(&written).is_some() || world.is_imagined();
    exists.then(|| line(&world.place(&written).real))
}

/// What `gh … --json number --jq '.[0].number'` prints.
fn github_id(call: &Invocation) -> Option<Value> {
    if !call.has_flag(&["json"]) {
        return None;
    }
    let filter = call.flag_value(&["q", "jq"])?.literal()?;
    let field = filter.trim_start_matches(['.', '[', '0', ']']);
    matches!(field, "number" | "databaseId").then(|| Value::hole(Gap::Name))
}

/// A hole follows the decoded text, so that the guards see what it hides and yet nothing is approved for it.
fn decoded(input: &Value) -> Option<Value> {
    let encoded = input.literal()?.trim();
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    let text = String::from_utf8(bytes).ok()?;
    Some(Value { text: format!("{text}\n{HOLE}"), ..Value::unknown() })
}

/// An expansion that fails takes the text around it along, so text with a hole in it says nothing for sure.
fn is_all_known_or_all_hole(output: &Value) -> bool {
    output.gap == Gap::None || output.is_hole()
}

fn echo(arguments: &[Value]) -> Option<Value> {
    let is_flag = |word: &&Value| {
        word.text.strip_prefix('-').is_some_and(|letters| letters.chars().all(|letter| "neE".contains(letter)))
    };
    let flag_count = arguments.iter().take_while(is_flag).count();
    let (flags, words) = arguments.split_at(flag_count);
    // Shells differ on backslashes, and on a lone dash.
    let has_backslash = words.iter().any(|word| word.text.contains('\\'));
    let has_lone_dash = flags.iter().any(|flag| flag.is("-"));
    let may_expand_further = words.iter().any(|word| word.splits && word.gap == Gap::None);
    if has_backslash || has_lone_dash || may_expand_further {
        return None;
    }
    let mut output = Value::default();
    for (index, word) in words.iter().enumerate() {
        if index > 0 {
            output.text.push(' ');
        }
        output.append(word);
    }
    let omits_line_end = flags.iter().any(|flag| flag.text.contains('n'));
    if !omits_line_end {
        output.text.push('\n');
    }
    output.splits = false;
    is_all_known_or_all_hole(&output).then_some(output)
}

/// Only a format with at most one `%s`, and with no escape but `\n`, is followed.
fn printf(format: &str, arguments: &[Value]) -> Option<Value> {
    let format = format.replace("\\n", "\n");
    let (before, after) = format.split_once("%s").unwrap_or((&format, ""));
    let is_flag = before.starts_with('-');
    let has_other_directive = before.contains(['%', '\\']) || after.contains(['%', '\\']);
    let is_too_long = format.len() * arguments.len() > MAX_PRINTF_BYTES;
    if is_flag || has_other_directive || is_too_long {
        return None;
    }
    if arguments.is_empty() || !format.contains("%s") {
        return Some(Value::known(format!("{before}{after}")));
    }
    let before = Value::known(before);
    let after = Value::known(after);
    let mut output = Value::default();
    for argument in arguments {
        output.append(&before);
        output.append(argument);
        output.append(&after);
    }
    (!output.splits && is_all_known_or_all_hole(&output)).then_some(output)
}

/// Only a format that makes a number or a plain time stamp is followed.
fn date(format: &str) -> Option<Value> {
    let is_part_of_stamp = |field: &str| {
        let separators = field.strip_prefix(|letter| "YymdHMSsFTjNuVab".contains(letter));
        separators.is_some_and(|separators| separators.chars().all(|letter| "-_:TZ".contains(letter)))
    };
    let is_only_digits = |field: &str| field.len() == 1 && !"FTab".contains(field);
    let fields = format.strip_prefix('%')?;
    if !fields.split('%').all(is_part_of_stamp) {
        return None;
    }
    let gap = if fields.split('%').all(is_only_digits) { Gap::Number } else { Gap::Name };
    Some(Value::hole(gap))
}
