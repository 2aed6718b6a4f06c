//! The roles of code in other languages that a command carries: sed, awk, jq, SQL, and that of interpreters.

use super::{CommandAnalyser, Inner, Reading};
use crate::call::Class;
use crate::shell::Guard;
use crate::shell::programs::vocabulary::Role;
use crate::shell::scripts::{self, Deed};
use crate::shell::value::{HOLE, Value};
use crate::shell::world::LISTS;

const MAX_SCRIPT: usize = 16 << 10;
const DISASTERS: [Guard; 4] = [Guard::Wipe, Guard::MainBranch, Guard::RunDownload, Guard::DriveCube];

impl CommandAnalyser<'_, '_> {
    pub fn scan_sed(&mut self) {
        let mut pieces = self.call.values(Role::Sed);
        let Some(mut script) = pieces.next().cloned() else { return };
        for piece in pieces {
            script.append(&Value::known("\n"));
            script.append(piece);
        }
        self.scan(&script, scripts::sed);
    }

    pub fn scan(&mut self, script: &Value, deeds_of: fn(&str) -> Vec<Deed>) {
        // At worst a scan goes over the rest of the script again at each step.
        let is_affordable = |text: &String| {
            text.len() <= MAX_SCRIPT && self.step.world.budget.spend(text.len() + text.len().pow(2) / 256)
        };
        let Some(text) = script.with_numbers().filter(is_affordable) else {
            return self.step.part.raise(Class::Exec, format!("cannot tell what the script {} holds", script.shown()));
        };
        for deed in deeds_of(&text) {
            let step = &mut *self.step;
            match deed {
                Deed::Runs(code) => self.run_shell(&Value::known(code), &[]),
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
    }

    pub fn read_sql_from_input(&mut self) {
        match self.call.values(Role::Sql).next() {
            None if self.input.is("") && self.call.flag(&["l", "list"]).is_none() => {
                self.step.part.raise(Class::Exec, "opens a session")
            }
            None => self.scan(self.input, scripts::sql),
            Some(_) => {}
        }
    }

    /// Code in another language. Only the paths that it quotes, and its plainest statements, can be told.
    pub fn check_code(&mut self, code: &Value) {
        self.runs_code();
        if code.text.len() <= MAX_SCRIPT && self.step.world.budget.spend(code.text.len()) {
            let stays = !["chdir", "cwd", ".cd"].iter().any(|moves| code.text.contains(moves));
            for line in scripts::shell_equivalents(&code.text) {
                let folder = self.step.cwd.clone().filter(|_| stays);
                self.outcome.inner.push(Inner::Glimpsed { line, folder, guards: &DISASTERS });
            }
        }
        if code.text.trim_start().starts_with(HOLE) {
            self.step.part.runs_downloads_in(code);
        }
        let looks_like_path =
            |text: &&str| text.starts_with(['.', '/', '~']) && text.len() > 3 && !text.contains(['(', ')', ' ', '\n']);
        for quoted in code.text.split(['"', '\'']).skip(1).filter(looks_like_path).take(50) {
            self.step.mention(&code.with_text(quoted), true);
        }
    }
}
