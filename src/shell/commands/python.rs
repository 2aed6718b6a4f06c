//! Tells whether `python -m` would run code from the current folder, which comes first on its path.

use super::CommandAnalyser;
use crate::call::Class;
use crate::shell::Entry;
use crate::shell::programs::vocabulary::Trait;
use crate::shell::world::LISTS;

impl CommandAnalyser<'_, '_> {
    pub fn check_imports(&mut self) {
        if !self.call.inherits(Trait::Imports) || !self.only_reads() {
            return;
        }
        let (world, part) = (self.step.world, &mut self.step.part);
        let Some(folder) = self.step.cwd.as_deref() else {
            return part.raise(Class::Exec, "may import code from a folder that is not known");
        };
        let is_imported = |(name, entry): &(String, Entry)| {
            let name = name.to_lowercase();
            let is_module = [".py", ".pyc", ".so"].iter().any(|ending| name.ends_with(ending));
            let may_be_package = *entry != Entry::File && !name.contains('.') && !name.starts_with("__");
            (is_module || may_be_package)
                && !name.starts_with("__init__.")
                && LISTS.python_modules.has(name.split('.').next().unwrap_or_default())
        };
        // A folder without `__init__` runs nothing, unless a module below it is asked for, as `org.python.core` is.
        let holds_code = |(name, entry): &(String, Entry)| {
            *entry == Entry::File
                || name.contains('.')
                || name.eq_ignore_ascii_case("org")
                || world
                    .list(&world.place(&format!("{folder}/{name}")).real)
                    .iter()
                    .any(|(child, _)| child.to_lowercase().starts_with("__init__."))
        };
        part.rests_on_files = true;
        if let Some((name, _)) = world.list(&world.real_folder(folder)).into_iter().filter(is_imported).find(holds_code)
        {
            part.raise(Class::Exec, format!("may import {name} from the current folder"));
        }
    }
}
