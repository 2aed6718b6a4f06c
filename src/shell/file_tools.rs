//! Judges Claude Code's file tools by the same measure as shell commands.

use super::budget::{Budget, TOO_MUCH};
use super::commands::{Reading, Step};
use super::value::{HOLE, Listing, Value};
use super::world::{self, Dialect, Search, World};
use super::{Analysis, Context, Part, PartKind, names};

/// What one of Claude Code's file tools does.
#[derive(Debug, Clone, Copy)]
pub enum FileAccess<'a> {
    Read(&'a str),
    Write(&'a str),
    /// Glob: names only.
    List(&'a str),
    /// Grep. `glob` narrows the files, and `prints_lines` is false when only names or counts come back.
    Search {
        path: &'a str,
        pattern: &'a str,
        glob: Option<&'a str>,
        ignore_case: bool,
        prints_lines: bool,
    },
}

/// The real path of a file that is secret by its name or its place, whatever it holds.
pub fn secret_file(path: &str, context: &Context) -> Option<String> {
    let budget = Budget::new();
    let world = World::new(context, &budget);
    let absolute = world::absolute(Some(&world::text_of(context.cwd)), &world.expand_home(path.trim()))?;
    let mut spellings = vec![world::tidy(&absolute)];
    spellings.extend(absolute.contains("/..").then_some(absolute));
    let mut places = spellings.iter().map(|path| world.place(path));
    places.find(|place| world.is_known_secret(place)).map(|place| place.real)
}

pub fn analyse_file(access: FileAccess, context: &Context) -> Analysis {
    let budget = Budget::new();
    let world = World::new(context, &budget);
    let (FileAccess::Read(path) | FileAccess::Write(path) | FileAccess::List(path) | FileAccess::Search { path, .. }) =
        access;
    let cwd = world::text_of(context.cwd);
    let mut step = Step::new(&world, Part::new(PartKind::FileTool, path), Some(cwd.as_str().into()));
    // Claude Code trims a path, expands `~`, and takes `..` out by its text before it follows links.
    let absolute = world::absolute(Some(&cwd), &world.expand_home(path.trim())).unwrap_or_default();
    let mut spellings = vec![world::tidy(&absolute)];
    spellings.extend(absolute.contains("/..").then_some(absolute));
    for target in spellings.into_iter().map(Value::known) {
        match access {
            FileAccess::Read(_) => step.read(&target, &Reading::default()),
            FileAccess::Write(_) => step.edit(&target),
            FileAccess::List(_) => step.part.reads.push(world.place(&target.text).real.into()),
            FileAccess::Search { pattern, glob, ignore_case, prints_lines, .. } => {
                let mut filter = Listing::default();
                glob.into_iter().for_each(|glob| filter.include(glob));
                // In multiline mode a match can span lines, which the regex does here too.
                let search =
                    Search { patterns: vec![pattern], dialect: Dialect::Extended, ignore_case, surrounds: false };
                step.read(&target, &Reading { recursive: true, quiet: !prints_lines, search: Some(search), filter });
            }
        }
    }
    if budget.is_spent() {
        step.part.cast_doubt(TOO_MUCH);
    } else if path.contains(HOLE) {
        step.part.cast_doubt("the path holds a NUL character");
    } else if path.contains(names::is_reserved) {
        step.part.cast_doubt("the path holds a private-use character that cube cannot tell from a stray byte");
    }
    Analysis::new(vec![step.part])
}
