//! Works out which paths a program prints, for those that list files: `ls`, `fd`, `grep -l` and their like.

use super::{CommandAnalyser, Invocation, Step, search};
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::value::{Gap, HOLE, Listing, Reach, Value};
use crate::shell::wildcard;
use crate::shell::world::Alteration;

/// The paths that a program with the trait `lists` prints.
pub fn listed_files(command: &CommandAnalyser) -> Option<Value> {
    let call = command.call;
    let step = &*command.step;
    let named: Vec<_> = call.values(Role::Read).chain(call.values(Role::Name)).collect();
    if let Some(listing) = passed_on(call, &named) {
        return Some(Value::listed(listing));
    }

    let mut listing = search::filter(call);
    listing.base = step.cwd.clone();
    if call.has(Trait::OpensFolders) {
        listing.reach.depth = None;
    }
    listing.roots = named.iter().map(|value| step.absolute(value)).collect::<Option<_>>()?;

    // `ls folder` prints names without their folder, and `ls -d` prints just what it is given.
    let is_shallow = call.has(Trait::Shallow);
    let repeats_operands = is_shallow && call.has_flag(&["d", "directory"]);
    let may_be_folder = |value: &&Value| !step.is_file(value) && !wildcard::is_pattern(&value.text);
    let prints_bare_names = is_shallow && !repeats_operands && named.iter().any(may_be_folder);
    listing.whole = repeats_operands || (is_shallow && named.is_empty());
    listing.swept = if repeats_operands { named.iter().find_map(|value| step.swept_folder(value)) } else { None };
    // A flag that is not listed may leave names out.
    if prints_bare_names && named.len() == 1 && !call.has_unlisted_flag() {
        listing.names_in = listing.roots.first().cloned();
    }
    if named.is_empty() || prints_bare_names {
        let cwd = step.cwd.as_deref()?;
        listing.roots.push(cwd.to_owned());
    }

    add_sought_names(&mut listing, call);
    // `ls -R` prints bare names from every folder below, which no listing describes.
    if is_shallow && call.has(Trait::Recursive) {
        return None;
    }
    Some(Value::listed(listing))
}

/// The listing, if the program is given nothing but an earlier one and prints paths from that.
fn passed_on(call: &Invocation, named: &[&Value]) -> Option<Listing> {
    let [only] = named else { return None };
    let Gap::Listed(given) = &only.gap else { return None };
    let opens_folders = call.has(Trait::Recursive) || call.has(Trait::Shallow);
    if !only.is_hole() || opens_folders {
        return None;
    }
    // `grep -l` passes on only some.
    let whole = given.whole && !call.has_role(Role::Pattern);
    Some(Listing { whole, names_in: None, ..Listing::clone(given) })
}

fn add_sought_names(listing: &mut Listing, call: &Invocation) {
    for pattern in call.values(Role::Revision).chain(call.values(Role::Sought)) {
        listing.names.push(as_glob(pattern));
    }
    for extension in call.values(Role::Extension) {
        let extension = extension.text.trim_start_matches('.').replace(HOLE, "*");
        listing.names.push(format!("*.{extension}"));
        listing.only_names = true;
    }
}

/// What a program with the trait `filters` leaves of an input that is not known.
pub fn filtered_input(command: &CommandAnalyser) -> Value {
    let Gap::Listed(given) = &command.input.gap else { return command.input.clone() };
    let mut listing = Listing::clone(given);
    let keeps_every_line = command.name == "sort";
    if !keeps_every_line {
        listing.whole = false;
        listing.names_in = None;
    }
    if !command.call.has(Trait::Inverts) {
        for pattern in command.call.values(Role::Pattern) {
            listing.names.push(format!("*{}", as_glob(pattern)));
        }
    }
    Value::listed(listing)
}

/// What `echo ~/*` prints. `None` for a folder that is not vital, where the exact text says more.
pub fn swept_vital_folder(step: &Step, words: &[Value]) -> Option<Value> {
    let world = step.world;
    let folder = step.swept_folder(words.first()?)?;
    if !world.is_vital(&world.place(&folder), Alteration::Delete) || !words.iter().all(|word| word.sweeps) {
        return None;
    }
    let roots = words.iter().map(|word| step.absolute(word)).collect::<Option<_>>()?;
    Some(Value::listed(Listing {
        roots,
        base: step.cwd.clone(),
        swept: Some(folder),
        whole: true,
        reach: Reach { depth: Some(1), ..Reach::default() },
        ..Listing::default()
    }))
}

/// Roughly what a regex for file names is after.
fn as_glob(pattern: &Value) -> String {
    pattern.text.replace(['\\', '^', '$'], "")
}
