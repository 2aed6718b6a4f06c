//! Acts on each argument according to its role.

use super::{Alteration, CommandAnalyser, Extent, Reading, Step};
use super::{cargo, changes, embedded, git, processes, python, remote, search, wrappers};
use crate::call::Class;
use crate::shell::programs::vocabulary::{Effect, Role};
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::world::LISTS;
use crate::shell::{Guard, scripts};

/// For each argument, the budget is charged one unit for this many flags, since most roles look through them.
const FLAGS_PER_UNIT: usize = 16;

pub fn apply_all(command: &mut CommandAnalyser) {
    let call = command.call;
    for folder in call.values(Role::Folder) {
        let place = command.step.place(folder);
        command.step.move_to(place.map(|place| place.real.into()));
    }
    let reading = search::reading(call);
    for (role, value) in &call.arguments {
        let looks_at_other_arguments =
            matches!(role, Role::Ps | Role::Destination | Role::Backups | Role::Method | Role::Field);
        let cost = if looks_at_other_arguments { call.arguments.len() } else { call.flags.len() / FLAGS_PER_UNIT };
        if !command.step.world.budget.spend(cost) {
            return;
        }
        apply(command, *role, value, &reading);
        // The guards also try a variable's default, as in `rm -rf "${DIR:-/}"`.
        let may_wreck = matches!(role, Role::Delete | Role::Move | Role::Attributes | Role::Dd | Role::Branch);
        if may_wreck && let Some(default) = value.by_default() {
            apply(command, *role, &default, &reading);
        }
    }
    search::read_current_folder(command, &reading);
    embedded::scan_sed(command);
    wrappers::check_login(command);
    git::check_fetch(command);
    git::check_push(command);
    processes::check_ps_flags(command.step, call);
    cargo::check_lock_file(command.step, call);
    python::check_imports(command.step, call);
}

fn apply(command: &mut CommandAnalyser, role: Role, value: &Value, reading: &Reading) {
    let call = command.call;
    let step = &mut *command.step;
    match role {
        // Files that are read.
        Role::Read => read_file(command, value, reading),
        Role::FileOrAddress => remote::read_file_or_address(command, value, reading),
        Role::PatternFile => read_pattern_file(command, value),
        Role::Mention | Role::Pathspec => command.mention(value),

        // Files that are changed.
        Role::Output if value.is("-") => {}
        // Overwriting each file that is found deletes them, as in `find / -exec shred {} +`.
        Role::Write if call.effects.contains(&Effect::Delete) && matches!(value.gap, Gap::Listed(_)) => {
            step.alter(value, Alteration::Delete, Extent::Single);
        }
        Role::Write | Role::Output => step.write(value),
        Role::Edit => changes::edit(step, call, value),
        Role::Backups => changes::back_up_into(step, call, value),
        Role::Delete => changes::delete(step, call, value),
        Role::Move => changes::move_away(step, call, value),
        Role::Attributes => changes::set_attributes(step, call, value),
        Role::Destination => changes::write_into(step, call, value),
        Role::Disk => changes::write_disk(step, value),
        Role::Database => changes::open_database(step, value),
        Role::Dd => apply_dd_operand(command, value, reading),

        // Code and keys.
        Role::Awk => embedded::scan(command, value, scripts::awk),
        Role::Jq => embedded::scan_jq(command, value, reading),
        Role::Sql => embedded::scan(command, value, scripts::sql),
        Role::Template => embedded::check_template(step, value),
        Role::Code => embedded::check_code(command, value),
        Role::Shell => command.run_shell(value, &[]),
        Role::Keys => wrappers::check_keys(command, value),
        // Its words are looked at together.
        Role::Login => {}

        // Requests to other hosts.
        Role::Url => remote::check_address(step, value),
        Role::Method => remote::check_method(step, call, value),
        Role::Local => remote::check_local(command, value),
        Role::Host => remote::check_stays_close(step, value, remote::is_this_machine),
        Role::Repository => remote::check_stays_close(step, value, remote::is_on_github),
        Role::Package => remote::check_stays_close(step, value, remote::is_in_usual_registry),
        Role::Header => remote::check_stays_close(step, value, remote::is_harmless_header),
        Role::Field => remote::check_field(command, value),
        Role::Graphql => remote::check_graphql(step, value),

        // The state of the system.
        Role::Date if !value.text.starts_with('+') || value.splits => step.part.raise(Class::Update, "sets the clock"),
        Role::Setting if value.is_open() || value.text.contains('=') => {
            step.part.raise(Class::Update, "changes a setting");
        }
        Role::Variable => check_secret_name(step, value, |name| LISTS.is_secret_variable(name)),
        Role::Resource => check_secret_name(step, value, names_kubernetes_secrets),
        Role::Ps => processes::check_ps_operand(step, call, value),
        Role::Process => processes::check_process(command, value),

        // Git's own.
        Role::Revision => git::read_revision(step, call, value),
        Role::Branch => git::check_deleted_branch(step, &value.text),
        Role::Checkout => git::switch_to(command, value),
        Role::BranchOrPath => git::check_out(command, value),
        Role::Discarded => git::discard(step, value),
        Role::GitSetting => git::check_setting(command, value),

        // Text that must have a certain form.
        Role::Number if !is_made_of(value, |letter| letter.is_ascii_digit()) => command.refuse(value),
        Role::Word if !is_alphanumeric_or(value, "._/@*-") => command.refuse(value),
        Role::Label if !is_alphanumeric_or(value, "_-") => command.refuse(value),
        Role::ShellOption if !matches!(value.text.as_str(), "pipefail" | "errexit" | "nounset") => {
            command.refuse(value);
        }
        Role::None => command.refuse(value),
        _ => {}
    }
}

fn read_file(command: &mut CommandAnalyser, file: &Value, reading: &Reading) {
    // `less +!cmd` runs a command, and `bash +n` undoes a flag.
    let after_plus = file.text.strip_prefix('+');
    let is_option = after_plus.is_some_and(|rest| !rest.bytes().all(|byte| byte.is_ascii_digit()));
    if is_option && !command.outcome.tame {
        command.refuse(file);
        return;
    }
    command.step.read(file, reading);
    // binutils take `@file` for a file of arguments, and print those that they cannot use.
    if let Some(path) = file.text.strip_prefix('@') {
        let argument_file = file.with_text(path);
        command.step.read(&argument_file, reading);
        if command.step.is_file(&argument_file) {
            command.refuse(file);
        }
    }
}

fn read_pattern_file(command: &mut CommandAnalyser, file: &Value) {
    command.step.read(file, &Reading::default());
    // The file stands in for the first operand, so it holds a script unless that operand is a pattern.
    let operands = command.call.spec().operands.as_ref();
    let holds_script = operands.is_some_and(|operands| operands.roles[0] != Role::Pattern);
    if holds_script {
        command.step.part.raise(Class::Exec, format!("runs the script in {}", file.shown()));
    }
}

fn apply_dd_operand(command: &mut CommandAnalyser, operand: &Value, reading: &Reading) {
    match operand.text.split_once('=') {
        Some(("if", file)) => command.step.read(&operand.with_text(file), reading),
        Some(("of", file)) => command.step.write(&operand.with_text(file)),
        Some((name, _)) if !name.contains(HOLE) && !operand.splits => {}
        _ => command.refuse(operand),
    }
}

/// Checks the name of something that the command prints.
fn check_secret_name(step: &mut Step, name: &Value, is_secret: fn(&str) -> bool) {
    if name.gap != Gap::None {
        step.unresolved(Class::Read, name);
    } else if is_secret(&name.text) {
        step.part.trip(Guard::Secrets, &name.text);
    }
}

/// Whether a list such as `pods,secret/db` holds the kind `secret`.
fn names_kubernetes_secrets(resources: &str) -> bool {
    let resources = resources.to_lowercase();
    let mut kinds = resources.split(',').filter_map(|resource| resource.split(['/', '.']).next());
    kinds.any(|kind| matches!(kind, "secret" | "secrets"))
}

fn is_alphanumeric_or(value: &Value, punctuation: &str) -> bool {
    is_made_of(value, |letter| letter.is_alphanumeric() || punctuation.contains(letter))
}

fn is_made_of(value: &Value, is_allowed: impl Fn(char) -> bool) -> bool {
    value.with_numbers().is_some_and(|text| text.chars().all(is_allowed))
}
