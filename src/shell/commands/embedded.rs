//! The roles of code in other languages that a command carries: sed, awk, jq, SQL, and that of interpreters.

use super::{Access, CommandAnalyser, Inner, Reading, Step};
use crate::call::Class;
use crate::shell::Guard;
use crate::shell::programs::vocabulary::Role;
use crate::shell::scripts::{self, Deed};
use crate::shell::value::{HOLE, Value};
use crate::shell::world::LISTS;

const MAX_SCRIPT_BYTES: usize = 16 << 10;
/// How many bytes a scan goes over again for one unit of the budget.
const RESCANNED_BYTES_PER_UNIT: usize = 256;
/// Only this many of the paths that code quotes are checked.
const MAX_QUOTED_PATHS: usize = 50;
/// A shorter string, such as `../` or `.py`, is not taken for a path.
const MIN_QUOTED_PATH_BYTES: usize = 4;
/// The guards that look at the shell commands that code in another language amounts to.
const DISASTERS: [Guard; 4] = [Guard::Wipe, Guard::MainBranch, Guard::RunDownload, Guard::DriveCube];

/// Scans all the pieces of a sed script as one, since a command can go on from one `-e` into the next.
pub fn scan_sed(command: &mut CommandAnalyser) {
    let mut pieces = command.call.values(Role::Sed);
    let Some(mut script) = pieces.next().cloned() else { return };
    for piece in pieces {
        script.append(&Value::known("\n"));
        script.append(piece);
    }
    scan(command, &script, scripts::sed);
}

pub fn scan_jq(command: &mut CommandAnalyser, filter: &Value, reading: &Reading) {
    // yq takes a filter that names a file for that file.
    if command.name != "jq" && command.step.is_file(filter) {
        command.step.read(filter, reading);
    }
    scan(command, filter, scripts::jq);
}

/// Scans what a database client reads from its input, unless an argument gives it SQL.
pub fn scan_sql_input(command: &mut CommandAnalyser) {
    if command.call.has_role(Role::Sql) {
        return;
    }
    let input = command.input;
    if input.is("") && !command.call.has_flag(&["l", "list"]) {
        command.step.part.raise(Class::Exec, "opens a session");
    } else {
        scan(command, input, scripts::sql);
    }
}

/// Records what a script does, as `deeds_of` finds it.
pub fn scan(command: &mut CommandAnalyser, script: &Value, deeds_of: fn(&str) -> Vec<Deed>) {
    match script.with_numbers() {
        Some(text) if pay_for_scan(command.step, &text) => {
            for deed in deeds_of(&text) {
                record(command, deed);
            }
        }
        _ => command.step.part.raise(Class::Exec, format!("cannot tell what the script {} holds", script.shown())),
    }
}

/// False if the script is too long, or the budget runs out.
fn pay_for_scan(step: &Step, script: &str) -> bool {
    let length = script.len();
    if length > MAX_SCRIPT_BYTES {
        return false;
    }
    // At worst a scan goes over the rest of the script again at each step.
    step.world.budget.spend(length + length.pow(2) / RESCANNED_BYTES_PER_UNIT)
}

fn record(command: &mut CommandAnalyser, deed: Deed) {
    let step = &mut *command.step;
    match deed {
        Deed::Runs(code) => command.run_shell(&Value::known(code), &[]),
        Deed::Reads(file) => step.read(&Value::known(file), &Reading::default()),
        Deed::Writes(file) => step.write(&Value::known(file)),
        Deed::Variable(name) if LISTS.is_secret_variable(&name) => step.part.trip(Guard::Secrets, name),
        Deed::Variable(_) => {}
        Deed::Secret(what) => step.part.trip(Guard::Secrets, what),
        Deed::Other(class, what) => {
            step.part.unlisted_changes |= class != Class::Read;
            step.part.raise(class, format!("its script {what}"));
        }
    }
}

/// Checks code in another language. Only the paths that it quotes, and its plainest statements, can be told.
pub fn check_code(command: &mut CommandAnalyser, code: &Value) {
    command.runs_code();
    let step = &mut *command.step;
    if code.text.len() <= MAX_SCRIPT_BYTES && step.world.budget.spend(code.text.len()) {
        let may_change_folder = ["chdir", "cwd", ".cd"].iter().any(|word| code.text.contains(word));
        let folder = if may_change_folder { None } else { step.cwd.clone() };
        for line in scripts::shell_equivalents(&code.text) {
            let input = Value::default();
            command.outcome.inner.push(Inner::Glimpsed { line, input, folder: folder.clone(), guards: &DISASTERS });
        }
    }
    if code.text.trim_start().starts_with(HOLE) {
        step.part.runs_downloads_in(code);
    }
    let after_quotes = code.text.split(['"', '\'']).skip(1);
    for path in after_quotes.filter(|text| looks_like_path(text)).take(MAX_QUOTED_PATHS) {
        step.mention(&code.with_text(path), Access::MayChange);
    }
}

fn looks_like_path(text: &str) -> bool {
    let looks_like_code = text.contains(['(', ')', ' ', '\n']);
    text.starts_with(['.', '/', '~']) && text.len() >= MIN_QUOTED_PATH_BYTES && !looks_like_code
}

/// Checks whether a Go template for `docker inspect` reaches the variables, or an object that holds them.
pub fn check_template(step: &mut Step, template: &Value) {
    let picks_fields = !template.is_open() && template.text.contains("{{");
    let mut fields = template.text.split(|letter: char| letter.is_whitespace() || "{}()|=,".contains(letter));
    if !picks_fields || fields.any(holds_environment) {
        step.part.raise(Class::Read, "shows a container's environment, which may hold secrets");
    }
}

fn holds_environment(field: &str) -> bool {
    let is_everything = matches!(field, "." | "$");
    is_everything || field.contains("Env") || field.ends_with(".Config") || field.ends_with("Spec")
}
