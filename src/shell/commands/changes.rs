//! The roles of files that a program changes: what it removes, moves, copies over or opens as a database.

use super::wrappers::fill;
use super::{CommandAnalyser, Reading};
use crate::call::Class;
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::value::{Gap, Value};
use crate::shell::{Entry, world};

/// No file with one of these endings is settings or code, so such a backup counts as part of its edit.
const USUAL_SUFFIXES: [&str; 7] = ["", "~", ".bak", ".orig", ".old", ".tmp", ".backup"];

impl<'a> CommandAnalyser<'a, '_> {
    pub fn edit(&mut self, file: &Value) {
        self.back_up(file);
        self.step.edit(file);
    }

    /// A backup is a second file: `*` in its suffix makes that any path, and `.json` turns `.mcp` into settings.
    pub fn back_up(&mut self, file: &Value) {
        let call = self.call;
        if !self.step.world.budget.spend(call.items.len() / 8) {
            return;
        }
        // BSD's sed takes the word after a bare `-i` for the suffix, and the first file for the script.
        let may_be_suffix = |script: &&Value| {
            call.flag(&["i", "I"]) == Some(None)
                && script.text.bytes().all(|byte| byte.is_ascii_alphabetic())
                && call.values(Role::Edit).nth(1).is_some()
        };
        for suffix in call.values(Role::Suffix).chain(call.values(Role::Sed).filter(may_be_suffix)) {
            if !USUAL_SUFFIXES.contains(&suffix.text.as_str()) {
                let pattern = if suffix.text.contains('*') { suffix.text.clone() } else { format!("*{}", suffix.text) };
                let backup = Value { written: None, ..fill(&[suffix.with_text(&pattern)], "*", file).remove(0) };
                self.step.part.raise(Class::Update, format!("also writes a backup to {}", backup.shown()));
                self.step.put(&backup, true);
                // Programs differ on what `*` stands for.
                self.step.part.unlisted_changes = true;
            }
        }
    }

    /// rsync's `--backup-dir`, which starts from the destination.
    pub fn back_up_into(&mut self, folder: &Value) {
        let mut path = Value::default();
        if let Some(target) = self.call.values(Role::Destination).last().filter(|_| !folder.text.starts_with('/')) {
            path.append(target);
            path.text.push('/');
        }
        path.append(folder);
        self.step.put(&path, true);
    }

    pub fn alter(&mut self, role: Role, value: &Value) {
        let recursive = self.call.has(Trait::Recursive);
        let step = &mut *self.step;
        if role == Role::Delete {
            let path = step.alter(value, Class::Delete, recursive);
            return step.part.deletes.extend(path);
        }
        // Moving a folder's files elsewhere is tidying; moving the folder takes it away.
        let from_home = step.absolute(value).is_none_or(|path| world::parent(&world::tidy(&path)) == step.world.home);
        let path = step.alter(value, Class::Update, recursive || role == Role::Move && !from_home);
        step.part.writes.extend(path);
        if role == Role::Move {
            // Under a new name a secret would no longer be known for one.
            let is_named_for_secrets = world::file_name(&value.text).eq_ignore_ascii_case("secrets");
            let is_link = step.absolute(value).is_some_and(|path| {
                matches!(step.world.entry(&step.world.place_of_entry(&path).real), Some(Entry::Link(_)))
            });
            let shows_contents = is_named_for_secrets || !is_link && step.world.may_hold_tokens(&value.text);
            step.read(value, &Reading { quiet: !shows_contents, recursive: shows_contents, ..Reading::default() });
            let entry = step.absolute(value).map(|path| step.world.place_of_entry(&path).real);
            step.part.writes.extend(entry.map(Into::into).filter(|entry| step.part.writes.last() != Some(entry)));
        }
    }

    /// The target of `cp` or `mv`: a file, or a folder that gets each source under its own name.
    pub fn write_into(&mut self, target: &Value) {
        let (call, step) = (self.call, &mut *self.step);
        let is_remote = target.text.split('/').next().is_some_and(|start| start.contains(':'));
        if is_remote && call.has(Trait::Downloads) {
            step.part.unlisted_changes = true;
            return step.part.raise(Class::Update, format!("sends files to {}", target.shown()));
        }
        if call.has(Trait::Mirrors) && !call.has(Trait::DryRun) {
            let copies_contents =
                call.values(Role::Read).any(|source| source.text.ends_with('/') || source.text.ends_with('.'));
            step.alter(target, Class::Delete, copies_contents);
        }
        let sources = self.sources();
        let step = &mut *self.step;
        // What a folder holds is not listed, and may be settings.
        step.part.unlisted_changes |= call.flag(&["T", "no-target-directory"]).is_some()
            || sources.iter().any(|source| source.text.ends_with(['.', '/']));
        let path = step.absolute(target).unwrap_or_default();
        let is_folder = sources.len() > 1 || path.ends_with(['/', '.']) || step.world.is_folder(&path);
        if !is_folder || call.flag(&["T", "no-target-directory"]).is_some() {
            step.put(target, true);
            self.note_copy(self.sources().first().copied(), target);
            return self.back_up(target);
        }
        for source in sources {
            let mut inside = target.clone();
            inside.append(&source.with_text(&format!("/{}", world::file_name(&source.text))));
            inside.gap = if inside.gap == Gap::None { Gap::None } else { Gap::Any };
            self.step.put(&inside, true);
            self.note_copy(Some(source), &inside);
            self.back_up(&inside);
        }
    }

    fn sources(&self) -> Vec<&'a Value> {
        let call = self.call;
        let is_source =
            |role: &Role| matches!(role, Role::Read | Role::Move) || *role == Role::Mention && call.has(Trait::Links);
        call.items.iter().filter(|(role, _)| is_source(role)).map(|(_, value)| value).collect()
    }

    /// Lets the later commands of the line see a copy, or a link, that is not on the disk yet.
    fn note_copy(&self, source: Option<&Value>, copy: &Value) {
        let (step, world) = (&*self.step, self.step.world);
        let (Some(source), Some(copy)) = (source, step.absolute(copy)) else { return };
        let copy = world.place_of_entry(&copy).real;
        if self.call.has(Trait::Links) {
            source.literal().into_iter().for_each(|target| world.note_link(target, &copy));
        } else if self.call.has(Trait::Copies)
            && let Some(source) = step.absolute(source)
        {
            let keeps_link = self.call.has(Trait::Recursive) && !self.call.has(Trait::Follows)
                || self.call.values(Role::Move).next().is_some();
            let source = if keeps_link { world.place_of_entry(&source) } else { world.place(&source) };
            world.note_copy(&source.real, &copy);
        }
    }

    /// Opening a database that is missing makes one.
    pub fn open_database(&mut self, value: &Value) {
        let step = &mut *self.step;
        if value.text.starts_with("file:") {
            step.mention(&value.with_text(value.text.split('?').next().unwrap_or_default()), true);
            return step.part.raise(Class::Read, "opens a database by a URI");
        }
        step.read(value, &Reading::default());
        let is_missing = |path: String| {
            step.world.is_folder(world::parent(&path))
                && step.world.entry(&step.world.place(&path).real) != Some(Entry::File)
        };
        if !value.is(":memory:") && step.absolute(value).is_some_and(is_missing) {
            step.write(value);
        }
    }
}
