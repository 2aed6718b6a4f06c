//! The roles about processes: whether `ps` prints their environment, and whether a command picks out cube's own.

use super::{CommandAnalyser, Invocation, Step};
use crate::call::Class;
use crate::shell::programs::vocabulary::Role;
use crate::shell::scripts::ENVIRONMENT;
use crate::shell::value::Value;
use crate::shell::{Guard, world};

/// A value of `-u` that is no longer than this may be more flags, as in `ps -uxe`.
const MAX_FLAGS_AS_USER: usize = 3;

/// Linux's ps reads all its flags as BSD's once it meets `-x`, and `-e` then means the environment.
pub fn check_ps_flags(step: &mut Step, call: &Invocation) {
    if !call.spec().takes_operand(Role::Ps) {
        return;
    }
    let user = call.flag_value(&["u"]).map_or("", |user| &user.text);
    let is_given =
        |letter: &str| call.has_flag(&[letter]) || (user.len() <= MAX_FLAGS_AS_USER && user.contains(letter));
    if is_given("x") && is_given("e") {
        step.part.trip(Guard::Secrets, ENVIRONMENT);
    }
}

/// BSD's `ps e` prints each process's environment. `operand` must be borrowed from `call`, which says where it stands.
pub fn check_ps_operand(step: &mut Step, call: &Invocation, operand: &Value) {
    if operand.is_open() {
        step.unresolved(Class::Read, operand);
        return;
    }
    let previous = call.values(Role::Ps).take_while(|other| !std::ptr::eq(*other, operand)).last();
    let takes_value = |flags: &Value| flags.text.ends_with(['o', 'O', 'U', 'k', 'p', 't']) && !flags.text.contains(',');
    let is_value = previous.is_some_and(takes_value);
    let is_flags = !is_value && operand.text.bytes().all(|byte| byte.is_ascii_alphabetic());
    if is_flags && operand.text.contains('e') {
        step.part.trip(Guard::Secrets, ENVIRONMENT);
    }
}

pub fn check_process(command: &mut CommandAnalyser, process: &Value) {
    let only_reads = command.call.only_reads();
    // Some versions of `kill -0 12 -s KILL` take the later signal.
    if only_reads && process.text.starts_with('-') {
        command.refuse(process);
        return;
    }
    if !names_cube(process) {
        return;
    }
    if only_reads {
        command.outcome.output.taint.cube = true;
    } else {
        command.step.part.trip(Guard::DriveCube, "its process");
    }
}

/// Whether a process id, a name or a pattern picks out cube.
fn names_cube(process: &Value) -> bool {
    let is_cube = |word: &str| {
        let path = word.trim_matches(['^', '$', '*', '.']);
        matches!(world::file_name(path), "cube" | "cube-hook" | "[c]ube")
    };
    let mut programs = process.text.split('|').filter_map(|choice| choice.split_whitespace().next());
    process.taint.cube || programs.any(is_cube)
}
