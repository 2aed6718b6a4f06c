//! Follows `cd`, `pushd` and `popd`.

use super::command::Command;
use super::state::{Flow, State};
use super::{Walker, variables};
use crate::shell::value::Value;
use crate::shell::world::{self, World};

pub fn change_folder(walker: &mut Walker, command: Command, before: &State) -> Flow {
    let world = walker.world;
    let step = walker.step(command, before);
    let builtin = command.name();
    let (flags, operands) = command.flags_and_operands(|word| matches!(word, "-L" | "-P" | "--"));
    let mut state = before.clone();
    let written_target = match (builtin, operands) {
        ("popd", []) => state.pushed.pop().flatten().map(|folder| folder.to_string()),
        ("cd", []) => variables::lookup(world, "HOME", before).first().and_then(|home| step.absolute(home)),
        ("cd", [dash]) if dash.is("-") => before.previous.as_deref().map(str::to_owned),
        ("cd" | "pushd", [folder]) if !folder.text.starts_with(['-', '+']) => step.absolute(folder),
        _ => {
            state.pushed.clear();
            None
        }
    };
    let target = written_target.map(|path| folder_entered(world, &path, flags));
    let cannot_fail = target.as_deref().is_some_and(|folder| world.is_folder(folder) || world.is_imagined());

    if builtin == "pushd" {
        state.pushed.push(before.cwd.clone());
    }
    state.previous = before.cwd.clone();
    state.cwd = target.filter(|path| path.len() <= world::MAX_PATH).map(Into::into);
    walker.parts.push(step.part);

    let is_silent = builtin == "cd" && !operands.iter().any(|folder| folder.is("-"));
    Flow {
        succeeded: vec![state],
        failed: if cannot_fail { Vec::new() } else { vec![before.clone()] },
        output: if is_silent { Value::default() } else { Value::unknown() },
    }
}

/// The shell tries `..` by its text first, and then through the links. With `-P` it always follows the links.
fn folder_entered(world: &World, path: &str, flags: &[Value]) -> String {
    let by_text = world::tidy(path);
    let asks_for_real = flags.iter().any(|flag| flag.is("-P"));
    let follows_links = asks_for_real || (path.contains("..") && !world.is_folder(&by_text));
    if follows_links { world.place(path).real } else { by_text }
}
