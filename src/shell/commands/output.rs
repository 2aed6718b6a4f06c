//! Works out what a command prints, as far as a later command could depend on it.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::CommandAnalyser;
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::value::{Gap, HOLE, Listing, Reach, Value};
use crate::shell::{Entry, wildcard, world};

impl CommandAnalyser<'_, '_> {
    pub fn work_out_output(&mut self, arguments: &[Value]) {
        let mut taint = self.outcome.output.taint.clone();
        if self.call.has(Trait::Downloads) {
            let mut addresses = self.call.values(Role::Url).map(Value::shown).peekable();
            let unnamed = addresses.peek().is_none().then(|| self.title());
            addresses.chain(unnamed).for_each(|address| taint.add_download(&address.into()));
        }
        // As in `ps ax | grep cube`.
        taint.cube |= self.call.values(Role::Pattern).any(|pattern| matches!(pattern.text.as_str(), "cube" | "[c]ube"))
            && !self.call.has(Trait::Inverts);
        let is_plain =
            self.call.unknown_flag.is_none() && self.outcome.inner.is_empty() && !self.call.has(Trait::Reshapes);
        let output = is_plain.then(|| self.printed_text(arguments).or_else(|| self.printed_kind())).flatten();
        let output = output.or_else(|| self.git_folder_printed(arguments));
        let names_commits = self.name == "git" && prints_only_commits(arguments);
        if let Some(output) = output.or_else(|| names_commits.then(|| Value::hole(Gap::Name))) {
            self.outcome.output = output;
        }
        self.outcome.output.taint = taint;
    }

    /// The programs whose output follows from their arguments.
    fn printed_text(&self, arguments: &[Value]) -> Option<Value> {
        let line = |text: &str| Some(Value::known(format!("{text}\n")));
        let operand = match arguments {
            [only] if !only.splits && !only.text.starts_with('-') => only.literal(),
            _ => None,
        };
        match (self.name, arguments) {
            ("true" | "false" | "sleep", _) => Some(Value::default()),
            ("echo", _) => self.whole_folder(arguments).or_else(|| echo(arguments)),
            ("printf", [format, rest @ ..])
                if matches!(format.text.as_str(), "%s\\n" | "%s\\0")
                    && let Some(all) = self.whole_folder(rest) =>
            {
                Some(all)
            }
            ("printf", [format, rest @ ..]) => printf(format.literal()?, rest),
            ("cat", []) => Some(self.input.clone()),
            ("pwd", []) => line(self.step.cwd.as_deref()?),
            ("dirname", _) => {
                line(world::parent(Some(operand?.trim_end_matches('/')).filter(|path| !path.is_empty())?))
            }
            ("basename", _) => line(Some(world::file_name(operand?)).filter(|name| !name.is_empty())?),
            ("realpath", [path]) => line(&self.real_path(path)?),
            ("readlink", [flag, path]) if flag.is("-f") => line(&self.real_path(path)?),
            ("which", _) if !operand?.contains('/') => Some(Value::hole(Gap::Program(operand?.into()))),
            ("date", [.., format]) => date(format.literal()?.strip_prefix('+')?),
            ("base64", [flag]) if matches!(flag.text.as_str(), "-d" | "-D" | "--decode") => decoded(self.input),
            ("seq", _)
                if arguments.iter().all(|word| word.with_numbers().is_some_and(|text| text.parse::<u64>().is_ok())) =>
            {
                Some(Value::hole(Gap::Number))
            }
            ("nproc", []) => Some(Value::hole(Gap::Number)),
            ("id", [flag]) if flag.is("-u") || flag.is("-g") => Some(Value::hole(Gap::Number)),
            ("git", [command, flag, _]) if command.is("rev-list") && flag.is("--count") => {
                Some(Value::hole(Gap::Number))
            }
            ("git", _) => self.commit_printed(),
            ("stat", [flag, format, _])
                if matches!((flag.literal(), format.literal()), (Some("-c"), Some("%s" | "%Y"))) =>
            {
                Some(Value::hole(Gap::Number))
            }
            ("gh", _) if self.call.flag(&["json"]).is_some() => {
                let field = self.call.flag(&["q", "jq"])??.literal()?.trim_start_matches(['.', '[', '0', ']']);
                matches!(field, "number" | "databaseId").then(|| Value::hole(Gap::Name))
            }
            ("cut", _) if self.input.gap == Gap::NumberedLines && self.input.is_hole() => {
                let spelled: String = arguments.iter().map(|word| word.text.as_str()).collect();
                matches!(spelled.as_str(), "-d:-f1" | "-f1-d:").then(|| Value::hole(Gap::Number))
            }
            _ => None,
        }
    }

    fn git_folder_printed(&self, arguments: &[Value]) -> Option<Value> {
        let [command, flag] = arguments else { return None };
        let asks_for_it =
            self.name == "git" && command.is("rev-parse") && flag.text.contains("-git-") && flag.text.ends_with("-dir");
        let repository = asks_for_it.then(|| self.repository())??;
        Some(Value::known(if flag.is("--git-common-dir") { repository.common } else { repository.git }))
    }

    /// As `echo ~/*` prints. For a folder that is not vital, the exact text says more.
    fn whole_folder(&self, words: &[Value]) -> Option<Value> {
        let (step, world) = (&*self.step, self.step.world);
        let swept = step.swept_folder(words.first()?).filter(|folder| world.is_vital(&world.place(folder), true))?;
        let roots = words.iter().map(|word| step.absolute(word).filter(|_| word.sweeps)).collect::<Option<_>>()?;
        let reach = Reach { depth: Some(1), ..Reach::default() };
        let (base, swept) = (step.cwd.clone(), Some(swept));
        Some(Value::listed(Listing { roots, base, swept, whole: true, reach, ..Listing::default() }))
    }

    /// Nothing is printed for a path that is missing.
    fn real_path(&self, path: &Value) -> Option<String> {
        let world = self.step.world;
        let written = self.step.absolute(path).filter(|_| !path.text.starts_with('-') && !path.is(""))?;
        (world.entry(&written).is_some() || world.is_imagined()).then(|| world.place(&written).real)
    }

    fn printed_kind(&self) -> Option<Value> {
        let call = self.call;
        if !call.uncertain.iter().all(|word| matches!(word.gap, Gap::Listed(_))) {
            return None;
        }
        let files: Vec<_> = call.values(Role::Read).collect();
        let searches = call.values(Role::Pattern).next().is_some();
        // Given several files, a search puts a name before each line.
        let is_single = match files.as_slice() {
            [] => !call.has(Trait::Recursive) || !self.input.is(""),
            [file] => searches && !file.splits && (!call.has(Trait::Recursive) || self.is_file(file)),
            _ => false,
        };
        if call.has(Trait::PrintsProject) {
            let world = self.step.world;
            let top = self.repository().and_then(|repository| repository.top);
            top.or_else(|| world.is_imagined().then(|| world::text_of(world.context.project))).map(Value::known)
        } else if call.has(Trait::PrintsName) {
            // `git rev-parse` repeats the arguments that it does not understand.
            let repeats = |(_, word): &(Role, Value)| {
                word.is_open() || word.text.starts_with(['-', '.', '/']) || word.text.contains([' ', '\n', '\t'])
            };
            (!call.items.iter().any(repeats)).then(|| Value::hole(Gap::Name))
        } else if call.has(Trait::PrintsNumber) {
            is_single.then(|| Value::hole(Gap::Number))
        } else if call.has(Trait::Lists) {
            self.listed_files()
        } else if call.has(Trait::NumbersLines) {
            is_single.then(|| Value::hole(Gap::NumberedLines))
        } else if call.has(Trait::Trims) {
            (self.input.gap == Gap::Number && self.input.is_hole()).then(|| self.input.clone())
        } else if call.has(Trait::Filters) && files.is_empty() && is_single && self.input.is_hole() {
            Some(match &self.input.gap {
                Gap::Listed(listing) => {
                    let sought = call.values(Role::Pattern).filter(|_| !call.has(Trait::Inverts));
                    let mut listing =
                        Listing { whole: listing.whole && self.name == "sort", ..Listing::clone(listing) };
                    listing.names_in.take_if(|_| self.name != "sort");
                    listing.names.extend(sought.map(|pattern| format!("*{}", as_glob(pattern))));
                    Value::listed(listing)
                }
                _ => self.input.clone(),
            })
        } else {
            None
        }
    }

    pub fn is_file(&self, value: &Value) -> bool {
        self.step.absolute(value).is_some_and(|path| self.step.world.entry(&path) == Some(Entry::File))
    }

    pub fn listed_files(&self) -> Option<Value> {
        let call = self.call;
        let named: Vec<_> = call.values(Role::Read).chain(call.values(Role::Name)).collect();
        if let [only] = named.as_slice()
            && let Gap::Listed(listing) = &only.gap
            && only.is_hole()
            && !call.has(Trait::Recursive)
            && !call.has(Trait::Shallow)
        {
            // `grep -l` passes on only some.
            let whole = listing.whole && call.values(Role::Pattern).next().is_none();
            return Some(Value::listed(Listing { whole, names_in: None, ..Listing::clone(listing) }));
        }
        let mut listing = Listing { base: self.step.cwd.clone(), ..self.reading().filter };
        listing.reach.depth = listing.reach.depth.filter(|_| !call.has(Trait::OpensFolders));
        listing.roots = named.iter().map(|value| self.step.absolute(value)).collect::<Option<_>>()?;
        // `ls folder` prints names without their folder, and `ls -d` prints just what it is given.
        let repeats = call.has(Trait::Shallow) && call.flag(&["d", "directory"]).is_some();
        let prints_bare = call.has(Trait::Shallow)
            && !repeats
            && !named.iter().all(|value| self.is_file(value) || wildcard::is_pattern(&value.text));
        listing.whole = repeats || named.is_empty() && call.has(Trait::Shallow);
        listing.swept = named.iter().filter(|_| repeats).find_map(|value| self.step.swept_folder(value));
        // A flag that is not listed may leave names out.
        if prints_bare && named.len() == 1 && call.flags.iter().all(|(name, _)| !name.is_empty()) {
            listing.names_in = listing.roots.first().cloned();
        }
        if named.is_empty() || prints_bare {
            listing.roots.push(self.step.cwd.as_deref()?.to_owned());
        }
        listing.names.extend(call.values(Role::Revision).chain(call.values(Role::Sought)).map(as_glob));
        for extension in call.values(Role::Extension) {
            listing.names.push(format!("*.{}", extension.text.trim_start_matches('.').replace(HOLE, "*")));
            listing.only_names = true;
        }
        if call.has(Trait::Shallow) && call.has(Trait::Recursive) {
            return None;
        }
        Some(Value::listed(listing))
    }
}

/// As `git log -5 --format=%h` does.
fn prints_only_commits(arguments: &[Value]) -> bool {
    let Some((command, arguments)) = arguments.split_first() else { return false };
    let is_hash = |word: &Value| {
        ["--format=%h", "--pretty=%h", "--pretty=format:%h"].iter().any(|flag| word.text.eq_ignore_ascii_case(flag))
    };
    let only_selects = |word: &Value| match word.text.strip_prefix('-') {
        Some("-all" | "-reverse" | "-merges" | "-no-merges" | "-first-parent" | "-") => true,
        Some(count) => count.trim_start_matches('n').bytes().all(|byte| byte.is_ascii_digit()),
        None => matches!(word.gap, Gap::None | Gap::Name),
    };
    (command.is("rev-list") || command.is("log") && arguments.iter().take_while(|word| !word.is("--")).any(is_hash))
        && arguments.iter().all(|word| is_hash(word) || only_selects(word))
}

/// A hole follows the text, so that the guards see what it hides and yet nothing is approved for it.
fn decoded(input: &Value) -> Option<Value> {
    let bytes = BASE64_STANDARD.decode(input.literal()?.trim()).ok()?;
    Some(Value { text: format!("{}\n{HOLE}", String::from_utf8(bytes).ok()?), ..Value::unknown() })
}

/// Roughly what a regex for file names is after.
fn as_glob(pattern: &Value) -> String {
    pattern.text.replace(['\\', '^', '$'], "")
}

fn echo(arguments: &[Value]) -> Option<Value> {
    let is_flag = |word: &&Value| {
        word.text.strip_prefix('-').is_some_and(|letters| letters.chars().all(|letter| "neE".contains(letter)))
    };
    let (flags, words) = arguments.split_at(arguments.iter().take_while(is_flag).count());
    // Shells differ on backslashes, and on a lone dash.
    if words.iter().any(|word| word.text.contains('\\') || word.splits && word.gap == Gap::None)
        || flags.iter().any(|flag| flag.is("-"))
    {
        return None;
    }
    let mut output = Value::default();
    for (index, word) in words.iter().enumerate() {
        output.text.extend((index > 0).then_some(' '));
        output.append(word);
    }
    output.text.extend((!flags.iter().any(|flag| flag.text.contains('n'))).then_some('\n'));
    // An expansion that fails takes the text around it along.
    (output.gap == Gap::None || output.is_hole()).then_some(Value { splits: false, ..output })
}

fn printf(format: &str, arguments: &[Value]) -> Option<Value> {
    let format = format.replace("\\n", "\n");
    let (before, after) = format.split_once("%s").unwrap_or((&format, ""));
    if before.starts_with('-')
        || [before, after].iter().any(|text| text.contains(['%', '\\']))
        || format.len() * arguments.len() > 1 << 16
    {
        return None;
    }
    if arguments.is_empty() || !format.contains("%s") {
        return Some(Value::known(format!("{before}{after}")));
    }
    let mut output = Value::default();
    for argument in arguments {
        [&Value::known(before), argument, &Value::known(after)].into_iter().for_each(|piece| output.append(piece));
    }
    (!output.splits && (output.gap == Gap::None || output.is_hole())).then_some(output)
}

fn date(format: &str) -> Option<Value> {
    let is_stamp = |piece: &str| {
        piece
            .strip_prefix(|letter| "YymdHMSsFTjNuVab".contains(letter))
            .is_some_and(|rest| rest.chars().all(|letter| "-_:TZ".contains(letter)))
    };
    let fields = format.strip_prefix('%')?;
    let is_number = fields.split('%').all(|piece| piece.len() == 1 && !"FTab".contains(piece));
    fields.split('%').all(is_stamp).then(|| Value::hole(if is_number { Gap::Number } else { Gap::Name }))
}
