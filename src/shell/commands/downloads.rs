//! Follows a download into the file that it is saved to, so that running that file counts as running the download.

use super::{CommandAnalyser, Invocation, Step};
use crate::shell::programs::vocabulary::{Effect, Role, Trait};
use crate::shell::value::{Taint, Value};
use crate::shell::world;

/// Notes the files that the command fills with a download, and whether it prints from one.
pub fn follow(command: &mut CommandAnalyser) {
    let call = command.call;
    let step = &*command.step;
    let output = &mut command.outcome.output;
    if call.has(Trait::Verifies) {
        // Code whose checksum or signature was looked at is not just whatever the host sent.
        step.world.downloads.borrow_mut().clear();
    } else if call.has(Trait::Downloads) && call.has_role(Role::Url) {
        save_fetched_files(step, call, &output.taint);
    } else if command.name == "tee" && command.input.is_hole() && !call.has_flag(&["a", "append"]) {
        for file in call.values(Role::Write) {
            step.save_download(file, &command.input.taint);
        }
    } else {
        for file in call.values(Role::Read) {
            output.taint.absorb(&step.contents(file).taint);
        }
    }
}

fn save_fetched_files(step: &Step, call: &Invocation, source: &Taint) {
    for file in call.values(Role::Output) {
        step.save_download(file, source);
    }
    // A client that creates a file by itself names it after the address.
    if !call.effects.contains(&Effect::Create) {
        return;
    }
    let folder = call.flag_value(&["P", "output-dir"]).map_or(".", |folder| &folder.text);
    for address in call.values(Role::Url).filter_map(Value::literal) {
        let without_query = address.split('?').next().unwrap_or_default();
        let file = format!("{folder}/{}", world::file_name(without_query));
        step.save_download(&Value::known(file), source);
    }
}
