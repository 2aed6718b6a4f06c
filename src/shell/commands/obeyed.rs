//! Finds a file of the project's that makes a program run the project's code, even only to print its version.

use std::path::Path;

use super::Step;
use crate::call::Class;
use crate::shell::programs::spec::Spec;
use crate::shell::{Entry, world};

const MAX_FILE_BYTES: usize = 1 << 20;

impl Step<'_> {
    pub fn check_obeyed_files(&mut self, program: &Spec) {
        if program.obeys.0.is_empty() || !self.part.harmless {
            return;
        }
        let world = self.world;
        let Some(start) = self.cwd.as_deref().map(|cwd| world.real_folder(cwd)) else {
            return self.part.raise(Class::Exec, "obeys the settings of a folder that is not known");
        };
        // What lies in home or above it is the user's own set-up.
        let folders = Path::new(&start).ancestors().map(world::text_of);
        for folder in folders.take_while(|folder| world::below(&world.home, folder).is_none()) {
            for (names, words) in &program.obeys.0 {
                let mut files = names.split_whitespace().map(|name| format!("{folder}/{name}"));
                if let Some(file) = files.find(|file| self.names_code(file, words, &folder)) {
                    return self.part.raise(Class::Exec, format!("obeys {file}, which can make it run a program"));
                }
            }
        }
    }

    fn names_code(&self, file: &str, words: &str, folder: &str) -> bool {
        let world = self.world;
        if world.find_written(|written| written == file).is_some() {
            return true;
        }
        let real = world.entry(file).map(|_| world.place(file).real);
        let Some(real) = real.filter(|real| world.entry(real) == Some(Entry::File)) else { return false };
        if words.is_empty() {
            // A virtual environment's `python` is a link to the system's.
            return world::below(&real, folder).is_some();
        }
        // An escape could spell any word.
        let gives_away =
            |text: String| text.contains("\\u") || words.split_whitespace().any(|word| text.contains(word));
        world.read(&real, MAX_FILE_BYTES).is_none_or(gives_away)
    }
}
