//! Tells whether `python -m` would run code from the current folder, which comes first on its path.

use super::{Invocation, Step};
use crate::call::Class;
use crate::shell::Entry;
use crate::shell::programs::vocabulary::Trait;
use crate::shell::world::{LISTS, World};

pub fn check_imports(step: &mut Step, call: &Invocation) {
    if !call.inherits(Trait::Imports) || !call.only_reads() {
        return;
    }
    let world = step.world;
    let Some(folder) = step.cwd.as_deref() else {
        step.part.raise(Class::Exec, "may import code from a folder that is not known");
        return;
    };
    step.part.rests_on_files = true;
    for (name, entry) in world.list(&world.real_folder(folder)) {
        if shadows_a_module(&name, &entry) && holds_code(world, folder, &name, &entry) {
            step.part.raise(Class::Exec, format!("may import {name} from the current folder"));
            return;
        }
    }
}

/// Whether Python would import the entry in place of one of its own modules.
fn shadows_a_module(name: &str, entry: &Entry) -> bool {
    let name = name.to_lowercase();
    let is_module = [".py", ".pyc", ".so"].iter().any(|ending| name.ends_with(ending));
    let may_be_package = *entry != Entry::File && !name.contains('.') && !name.starts_with("__");
    let is_importable = (is_module || may_be_package) && !name.starts_with("__init__.");
    let stem = name.split('.').next().unwrap_or_default();
    is_importable && LISTS.python_modules.has(stem)
}

/// A folder without `__init__` runs nothing, unless a module below it is asked for, as `org.python.core` is.
fn holds_code(world: &World, folder: &str, name: &str, entry: &Entry) -> bool {
    if *entry == Entry::File || name.contains('.') || name.eq_ignore_ascii_case("org") {
        return true;
    }
    let package = world.place(&format!("{folder}/{name}")).real;
    world.list(&package).iter().any(|(child, _)| child.to_lowercase().starts_with("__init__."))
}
