//! Judges an agent's file tools by the same measure as shell commands.

use super::budget::{Budget, TOO_MUCH};
use super::commands::{Reading, Step};
use super::value::{HOLE, Listing, Value};
use super::world::{self, Dialect, Search, World};
use super::{Analysis, Context, Part, PartKind, names};

/// What one of an agent's file tools does.
#[derive(Debug, Clone, Copy)]
pub enum FileAccess<'a> {
    Read(&'a str),
    Write(&'a str),
    Remove(&'a str),
    /// A listing of names, without contents.
    List(&'a str),
    /// A search of contents. `glob` narrows the files, and `prints_lines` is false when only names or counts come back.
    Search {
        path: &'a str,
        pattern: &'a str,
        glob: Option<&'a str>,
        ignore_case: bool,
        prints_lines: bool,
    },
}

impl<'a> FileAccess<'a> {
    fn path(self) -> &'a str {
        match self {
            Self::Read(path) | Self::Write(path) | Self::Remove(path) | Self::List(path) => path,
            Self::Search { path, .. } => path,
        }
    }
}

/// The real path of a file that is secret by its name or its place, whatever it holds.
pub fn secret_file(path: &str, context: &Context) -> Option<String> {
    let budget = Budget::new();
    let world = World::new(context, &budget);
    for spelling in spellings(&world, path) {
        let place = world.place(&spelling);
        if world.is_known_secret(&place) {
            return Some(place.real);
        }
    }
    None
}

pub fn analyse_file(access: FileAccess, context: &Context) -> Analysis {
    let budget = Budget::new();
    let world = World::new(context, &budget);
    let path = access.path();
    let cwd = world::text_of(context.cwd);
    let mut step = Step::new(&world, Part::new(PartKind::FileTool, path), Some(cwd.into()));
    for spelling in spellings(&world, path) {
        judge_access(&mut step, access, &Value::known(spelling));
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

/// The absolute paths that a tool may take `path` for.
///
/// Claude Code trims a path, expands `~`, and takes `..` out by its text before it follows links.
/// The system would follow the links first, so a path with `..` is judged both ways.
fn spellings(world: &World, path: &str) -> Vec<String> {
    let cwd = world::text_of(world.context.cwd);
    let expanded = world.expand_home(path.trim());
    let absolute = world::absolute(Some(&cwd), &expanded).unwrap_or_default();
    let mut spellings = vec![world::tidy(&absolute)];
    if absolute.contains("/..") {
        spellings.push(absolute);
    }
    spellings
}

fn judge_access(step: &mut Step, access: FileAccess, target: &Value) {
    match access {
        FileAccess::Read(_) => step.read(target, &Reading::default()),
        FileAccess::Write(_) => step.edit(target),
        FileAccess::Remove(_) => step.remove(target),
        FileAccess::List(_) => {
            let place = step.world.place(&target.text);
            step.part.reads.push(place.real.into());
        }
        FileAccess::Search { pattern, glob, ignore_case, prints_lines, .. } => {
            let mut filter = Listing::default();
            if let Some(glob) = glob {
                filter.include(glob);
            }
            // In multiline mode a match can span lines, which the regex does here too.
            let search = Search { patterns: vec![pattern], dialect: Dialect::Extended, ignore_case, surrounds: false };
            let reading = Reading { recursive: true, quiet: !prints_lines, search: Some(search), filter };
            step.read(target, &reading);
        }
    }
}
