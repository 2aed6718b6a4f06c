//! Finds a file of the project's that makes a program run the project's code, even only to print its version.

use std::path::Path;

use super::Step;
use crate::call::Class;
use crate::shell::Entry;
use crate::shell::programs::spec::Spec;
use crate::shell::world::{self, World};

const MAX_FILE_BYTES: usize = 1 << 20;

pub fn check_files(step: &mut Step, program: &Spec) {
    if program.obeys.0.is_empty() || !step.part.harmless {
        return;
    }
    let Some(start) = step.real_cwd() else {
        step.part.raise(Class::Exec, "obeys the settings of a folder that is not known");
        return;
    };
    if let Some(file) = find_obeyed_file(step.world, program, &start) {
        step.part.raise(Class::Exec, format!("obeys {file}, which can make it run a program"));
    }
}

/// Looks in `start` and in the folders above it.
fn find_obeyed_file(world: &World, program: &Spec, start: &str) -> Option<String> {
    for folder in Path::new(start).ancestors().map(world::text_of) {
        // What lies in home or above it is the user's own set-up.
        if world::below(&world.home, &folder).is_some() {
            break;
        }
        for (names, telltale_words) in &program.obeys.0 {
            for name in names.split_whitespace() {
                let file = format!("{folder}/{name}");
                if may_name_code(world, &file, telltale_words, &folder) {
                    return Some(file);
                }
            }
        }
    }
    None
}

/// Without `telltale_words`, the file counts whatever it holds.
fn may_name_code(world: &World, file: &str, telltale_words: &str, folder: &str) -> bool {
    if world.find_written(|written| written == file).is_some() {
        return true;
    }
    if world.entry(file).is_none() {
        return false;
    }
    let real = world.place(file).real;
    if world.entry(&real) != Some(Entry::File) {
        return false;
    }
    if telltale_words.is_empty() {
        // A link out of the folder does not count, since a virtual environment's `python` is a link to the system's.
        return world::below(&real, folder).is_some();
    }
    let Some(text) = world.read(&real, MAX_FILE_BYTES) else { return true };
    // An escape could spell any word.
    text.contains("\\u") || telltale_words.split_whitespace().any(|word| text.contains(word))
}
