//! Acts on each argument according to its role.

use super::{CommandAnalyser, Reading};
use crate::call::Class;
use crate::shell::programs::vocabulary::{Effect, Role};
use crate::shell::value::{Gap, Value};
use crate::shell::world::{self, LISTS};
use crate::shell::{Guard, scripts};

impl CommandAnalyser<'_, '_> {
    pub fn apply_roles(&mut self) {
        let call = self.call;
        for folder in call.values(Role::Folder) {
            let path = self.step.absolute(folder).map(|path| self.step.world.place(&path).real.into());
            self.step.move_to(path);
        }
        let reading = self.reading();
        for (role, value) in &call.items {
            // These look at the other arguments too.
            let is_costly = matches!(role, Role::Ps | Role::Destination | Role::Backups | Role::Method | Role::Field);
            if !self.step.world.budget.spend(if is_costly { call.items.len() } else { call.flags.len() / 16 }) {
                return;
            }
            self.apply(*role, value, &reading);
            let may_wreck = matches!(role, Role::Delete | Role::Move | Role::Attributes | Role::Dd | Role::Branch);
            if may_wreck && let Some(default) = value.by_default() {
                self.apply(*role, &default, &reading);
            }
        }
        self.search_here(&reading);
        self.scan_sed();
        self.check_push();
        self.check_ps_flags();
        self.check_lock_file();
        self.check_imports();
    }

    fn apply(&mut self, role: Role, value: &Value, reading: &Reading) {
        let (call, only_reads) = (self.call, self.only_reads());
        let step = &mut *self.step;
        match role {
            // `less +!cmd` runs a command, and `bash +n` undoes a flag.
            Role::Read
                if !self.outcome.tame
                    && value
                        .text
                        .strip_prefix('+')
                        .is_some_and(|rest| !rest.bytes().all(|byte| byte.is_ascii_digit())) =>
            {
                self.refuse(value);
            }
            // binutils take `@file` for a file of arguments, and print those that they cannot use.
            Role::Read if let Some(list) = value.text.strip_prefix('@') => {
                let list = value.with_text(list);
                step.read(value, reading);
                step.read(&list, reading);
                if self.is_file(&list) {
                    self.refuse(value);
                }
            }
            Role::Read => step.read(value, reading),
            Role::FileOrAddress => self.read_file_or_address(value, reading),
            Role::PatternFile if call.spec().operands.as_ref().is_some_and(|all| all.roles[0] != Role::Pattern) => {
                step.read(value, &Reading::default());
                step.part.raise(Class::Exec, format!("runs the script in {}", value.shown()));
            }
            Role::PatternFile => step.read(value, &Reading::default()),
            Role::Mention => step.mention(value, !only_reads),
            Role::Output if value.is("-") => {}
            // As in `find / -exec shred {} +`.
            Role::Write if call.effects.contains(&Effect::Delete) && matches!(value.gap, Gap::Listed(_)) => {
                step.alter(value, Class::Delete, false);
            }
            Role::Write | Role::Output => step.write(value),
            Role::Edit => self.edit(value),
            Role::Backups => self.back_up_into(value),
            Role::Delete | Role::Move | Role::Attributes => self.alter(role, value),
            Role::Destination => self.write_into(value),
            Role::Disk if value.text.strip_prefix("disk").is_some_and(|rest| rest.starts_with(char::is_numeric)) => {
                step.write(&value.with_text(&format!("/dev/{}", value.text)))
            }
            Role::Disk if value.text.starts_with('/') => step.write(value),
            Role::Database => self.open_database(value),
            Role::Awk => self.scan(value, scripts::awk),
            Role::Jq => {
                // yq takes a filter that names a file for that file.
                if self.name != "jq" && self.is_file(value) {
                    self.step.read(value, reading);
                }
                self.scan(value, scripts::jq);
            }
            Role::Template if value.is_open() || shows_everything(&value.text) => {
                step.part.raise(Class::Read, "shows a container's environment, which may hold secrets");
            }
            Role::Sql => self.scan(value, scripts::sql),
            Role::Code => self.check_code(value),
            Role::Shell => self.run_shell(value, &[]),
            Role::Keys => self.check_keys(value),
            Role::Dd => match value.text.split_once('=') {
                Some(("if", file)) => step.read(&value.with_text(file), reading),
                Some(("of", file)) => step.write(&value.with_text(file)),
                Some((name, _)) if !name.contains('\0') && !value.splits => {}
                _ => self.refuse(value),
            },
            Role::Date if !value.text.starts_with('+') || value.splits => {
                step.part.raise(Class::Update, "sets the clock")
            }
            Role::Ps => self.check_ps(value),
            Role::ShellOption if !matches!(value.text.as_str(), "pipefail" | "errexit" | "nounset") => {
                self.refuse(value)
            }
            Role::Url => self.check_address(value),
            Role::Method => self.check_method(value),
            Role::Local | Role::Host | Role::Repository | Role::Package | Role::Header => self.check_host(role, value),
            Role::Field => self.check_field(value),
            Role::Graphql => self.check_graphql(value),
            Role::Setting if value.is_open() || value.text.contains('=') => {
                step.part.raise(Class::Update, "changes a setting")
            }
            Role::Variable | Role::Resource if value.gap != Gap::None => step.unresolved(Class::Read, value),
            Role::Variable if LISTS.is_secret_variable(&value.text) => step.part.trip(Guard::Secrets, &value.text),
            Role::Resource
                if value
                    .text
                    .to_lowercase()
                    .split(',')
                    .any(|kind| matches!(kind.split(['/', '.']).next(), Some("secret" | "secrets"))) =>
            {
                step.part.trip(Guard::Secrets, &value.text);
            }
            // Some versions of `kill -0 12 -s KILL` take the later signal.
            Role::Process if only_reads && value.text.starts_with('-') => self.refuse(value),
            Role::Process if names_cube(value) && only_reads => self.outcome.output.taint.cube = true,
            Role::Process if names_cube(value) => step.part.trip(Guard::DriveCube, "its process"),
            Role::Revision => self.read_revision(value),
            Role::Branch => self.check_branch(value),
            Role::Checkout => self.outcome.branch = Some(value.text.as_str().into()),
            Role::BranchOrPath => self.check_out(value),
            Role::Discarded => self.discard(value),
            Role::Pathspec => step.mention(value, !only_reads),
            Role::GitSetting => self.check_git_setting(value),
            Role::Number if !is_made_of(value, |letter| letter.is_ascii_digit()) => self.refuse(value),
            Role::Word if !is_made_of(value, |letter| letter.is_alphanumeric() || "._/@*-".contains(letter)) => {
                self.refuse(value)
            }
            Role::Label if !is_made_of(value, |letter| letter.is_alphanumeric() || "_-".contains(letter)) => {
                self.refuse(value)
            }
            Role::None => self.refuse(value),
            _ => {}
        }
    }

    pub fn refuse(&mut self, value: &Value) {
        self.step.mention(value, true);
        self.step
            .part
            .raise(Class::Exec, format!("`{}` is not known to be harmless in `{}`", value.shown(), self.title()));
    }

    /// Linux's ps reads all its flags as BSD's once it meets `-x`, and `-e` then means the environment.
    fn check_ps_flags(&mut self) {
        let call = self.call;
        let is_ps = call.spec().operands.as_ref().is_some_and(|all| all.roles.contains(&Role::Ps));
        let has = |letter: &str| {
            let is_in_value =
                call.flag(&["u"]).flatten().is_some_and(|value| value.text.len() <= 3 && value.text.contains(letter));
            call.flag(&[letter]).is_some() || is_in_value
        };
        if is_ps && has("x") && has("e") {
            self.step.part.trip(Guard::Secrets, scripts::ENVIRONMENT);
        }
    }

    /// BSD's `ps e` prints each process's environment.
    fn check_ps(&mut self, value: &Value) {
        let before = self.call.values(Role::Ps).take_while(|other| !std::ptr::eq(*other, value)).last();
        let is_value = before
            .is_some_and(|before| before.text.ends_with(['o', 'O', 'U', 'k', 'p', 't']) && !before.text.contains(','));
        if value.is_open() {
            self.step.unresolved(Class::Read, value);
        } else if !is_value && value.text.contains('e') && value.text.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            self.step.part.trip(Guard::Secrets, scripts::ENVIRONMENT);
        }
    }
}

fn is_made_of(value: &Value, is_allowed: impl Fn(char) -> bool) -> bool {
    value.with_numbers().is_some_and(|text| text.chars().all(is_allowed))
}

/// Whether a Go template for `docker inspect` reaches the variables, or an object that holds them.
fn shows_everything(template: &str) -> bool {
    let mut fields = template.split(|letter: char| letter.is_whitespace() || "{}()|=,".contains(letter));
    !template.contains("{{")
        || fields.any(|field| {
            field.contains("Env") || matches!(field, "." | "$") || field.ends_with(".Config") || field.ends_with("Spec")
        })
}

fn names_cube(value: &Value) -> bool {
    let is_cube = |word: &str| {
        matches!(world::file_name(word.trim_matches(['^', '$', '*', '.'])), "cube" | "cube-hook" | "[c]ube")
    };
    value.taint.cube || value.text.split('|').any(|choice| choice.split_whitespace().next().is_some_and(is_cube))
}
