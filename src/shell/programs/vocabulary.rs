//! The words that a program's description may use. `docs/programs.md` explains each.

use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::call::Class;
use crate::config::parse;
use crate::text::Named;

/// What a program does as a whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Effect {
    /// It only reads, and is harmless.
    Read,
    /// It shows something that may be private, so it asks.
    Private,
    /// It talks to another host, so it asks.
    Remote,
    /// It shows a secret, which trips the `secrets` guard.
    Secret,
    /// It makes something new.
    Create,
    /// It changes something.
    Update,
    /// It changes settings or hooks, which trips the `settings` guard.
    Settings,
    /// It runs code whose effect the text does not show.
    Exec,
    /// It removes or discards something.
    Delete,
    /// It drives cube itself, which trips the `drive-cube` guard.
    Cube,
    /// It wrecks a disk or the system, which trips the `wipe` guard.
    Wipe,
}

/// How a program reads its arguments, how it goes through files, and what it prints.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Trait {
    /// Its flags also hold after a subcommand.
    GlobalFlags,
    /// A word such as `-name` is one flag, and not a cluster of letters.
    LongFlags,
    /// Its first word holds flags even without a dash, as for tar.
    OldFlags,
    /// Its flags go on after `--`.
    PassesFlags,
    /// Its flags end at the first operand.
    FlagsFirst,
    /// It may do more than print its help when it is given `--help`.
    NoHelp,
    /// It goes through all that is below a folder.
    Recursive,
    /// It lists only the top level of a folder.
    Shallow,
    /// It skips hidden files.
    SkipsHidden,
    /// This cancels `skips-hidden`.
    Hidden,
    /// It follows links.
    Follows,
    /// It prints no file contents.
    Quiet,
    /// This cancels `quiet`.
    Shows,
    /// It prints the lines that do not match.
    Inverts,
    /// Its patterns are plain text.
    Fixed,
    /// Its patterns are extended regular expressions.
    Extended,
    /// Its patterns ignore letter case.
    IgnoresCase,
    /// It prints paths.
    Lists,
    /// It prints some of the lines of its input.
    Filters,
    /// It prints its input, less some characters.
    Trims,
    /// Its output has another form, which cancels the other traits about what it prints.
    Reshapes,
    /// It puts a number and a colon before each line.
    NumbersLines,
    /// It prints a number.
    PrintsNumber,
    /// It prints a plain name, such as that of a user or a commit.
    PrintsName,
    /// It prints the top folder of the checkout.
    PrintsProject,
    /// It prints or saves what another host sends.
    Downloads,
    /// It runs its command as another user.
    Alters,
    /// It takes `NAME=value` before its command.
    Assigns,
    /// It removes variables for its command.
    Clears,
    /// The push is forced.
    Forces,
    /// The push takes every branch.
    AllBranches,
    /// It only says what it would do.
    DryRun,
    /// It deletes from the destination what the source lacks.
    Mirrors,
    /// It changes more than the paths that it names.
    Spreads,
    /// It brings `Cargo.lock` up to date.
    Locks,
    /// It loads Python modules from the current folder.
    Imports,
    /// It checks the checksum or the signature of a download.
    Verifies,
    /// It reads the files directly in a folder that it is given.
    OpensFolders,
    /// It prints the lines around a match.
    Surrounds,
    /// Its destination becomes a copy of its source.
    Copies,
    /// Its destination becomes a link to its source.
    Links,
    /// It obeys the settings of the git repository that it runs in.
    InRepository,
    /// It prints the contents of files that git tracks, unless it is `quiet`.
    Patches,
    /// With `--name-only`, it names the files that it would print.
    Compares,
    /// It prints the addresses of git's remotes.
    PrintsRemotes,
    /// It prints git's settings.
    PrintsSettings,
    /// It adds changed files to git's index.
    Stages,
    /// It deletes files that git does not track.
    Cleans,
    /// It also stages or cleans files that git does not track.
    Untracked,
    /// It also stages or cleans files that git ignores.
    Ignored,
    /// It needs a host, a daemon, other processes or its own credentials, and so cannot run confined.
    Outside,
    /// This cancels `outside`.
    Inside,
    /// Inside the walls it would report other users, mounts or limits than the real ones.
    SeesSystem,
    /// It prints the owners of the files that it is given.
    ShowsOwners,
    /// A project's files can change what it runs, and it keeps files of its own in home.
    Toolchain,
}

/// What an operand, or the value of a flag, is to the program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Role {
    /// Plain text.
    Text,
    /// Digits. Anything else asks.
    Number,
    /// Letters, digits and `._/@*-`. Anything else asks.
    Word,
    /// Letters, digits, `_` and `-`. Anything else asks.
    Label,
    /// Plain text that is sure to be the flag's value, even if it starts with a dash.
    AnyText,
    /// Text that may be a path, and so is checked against the guards.
    Mention,
    /// An argument that is not allowed.
    None,
    /// A path that is only listed.
    Name,
    /// The folder to run in.
    Folder,
    /// The ending of a backup's name.
    Suffix,
    /// A folder for backups.
    Backups,
    /// A file that is printed.
    Read,
    /// A file that is printed by a program that would also fetch an address, or run a command after a bar.
    FileOrAddress,
    /// A file that is written.
    Write,
    /// A file that is written, unless it is `-`.
    Output,
    /// A file that is changed in place.
    Edit,
    /// A path that is removed.
    Delete,
    /// A path that is moved away.
    Move,
    /// The target of a copy or a move.
    Destination,
    /// A path that is given an owner or a mode.
    Attributes,
    /// A device that is written to.
    Disk,
    /// A database file.
    Database,
    /// A search pattern.
    Pattern,
    /// A file that holds patterns or a script.
    PatternFile,
    /// A glob for the files to search.
    Include,
    /// A glob for the files to skip.
    Exclude,
    /// A sed script.
    Sed,
    /// An awk program.
    Awk,
    /// A jq or yq filter.
    Jq,
    /// SQL statements.
    Sql,
    /// Code in another language, such as Python.
    Code,
    /// The start of a command.
    Command,
    /// The first of the words that are joined into shell text.
    Joined,
    /// Shell text.
    Shell,
    /// A shell's script. Without one, the shell runs its input.
    ShellScript,
    /// An interpreter's script. Without one, the interpreter runs its input.
    Script,
    /// The arguments of `find`.
    Find,
    /// The command that `xargs` runs.
    Xargs,
    /// An operand of `dd`, such as `of=file`.
    Dd,
    /// An operand of `date`, which sets the clock unless it is a format.
    Date,
    /// An operand of `ps`, which may hold flags in BSD's style.
    Ps,
    /// The name of a shell option, such as `pipefail`.
    ShellOption,
    /// An address.
    Url,
    /// An HTTP method.
    Method,
    /// A name or a path, which asks if it could name another host.
    Local,
    /// A host, which asks unless it is this machine.
    Host,
    /// An HTTP header, which asks unless it only chooses the form of the reply.
    Header,
    /// A field of a request, which makes it a POST if no method is given.
    Field,
    /// A package, which asks if it could come from elsewhere than the usual registry.
    Package,
    /// A repository, which asks if it could be on another host than GitHub.
    Repository,
    /// The name of a setting, which is changed if the argument holds `=`.
    Setting,
    /// A name of files to list.
    Sought,
    /// An ending of files to list.
    Extension,
    /// A Go template, as docker takes it.
    Template,
    /// A command to run for each listed file.
    Each,
    /// A GraphQL query.
    Graphql,
    /// The name of a variable, which may be secret.
    Variable,
    /// A kind of Kubernetes resource.
    Resource,
    /// A process, which may be cube's.
    Process,
    /// Keys that are typed into a terminal.
    Keys,
    /// A host to log in to, and then the words of a command that runs there.
    Login,
    /// A commit or a path, to git.
    Revision,
    /// What git pushes.
    Refspec,
    /// A branch to delete.
    Branch,
    /// A branch to switch to.
    Checkout,
    /// A setting that is given to git with `-c`.
    GitSetting,
    /// A branch to switch to, or else a `discarded` path.
    BranchOrPath,
    /// Files for git to stage or clean.
    Pathspec,
    /// A path whose uncommitted changes git throws away.
    Discarded,
}

impl Effect {
    pub fn class(self) -> Class {
        match self {
            Self::Read | Self::Private | Self::Remote | Self::Secret => Class::Read,
            Self::Create => Class::Create,
            Self::Update | Self::Settings => Class::Update,
            Self::Exec | Self::Cube => Class::Exec,
            Self::Delete | Self::Wipe => Class::Delete,
        }
    }
}

impl Role {
    /// The operand and all that follows are not the program's own flags.
    pub fn takes_rest(self) -> bool {
        use Role::*;
        matches!(self, Command | Joined | Shell | ShellScript | Script | Find | Xargs)
    }

    pub fn named(word: &str) -> Result<Self, String> {
        word.parse().map_err(|_| unknown(word, names::<Self>()))
    }
}

/// A set of traits, with one bit for each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Traits(u64);

const _: () = assert!(Trait::ALL.len() <= u64::BITS as usize, "`Traits` has no bit left for another trait");

impl Traits {
    pub fn has(self, wanted: Trait) -> bool {
        self.0 & (1 << wanted as u8) != 0
    }

    pub fn add(&mut self, added: Trait) {
        self.0 |= 1 << added as u8;
    }

    pub fn merge(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// An effect and any traits: `read recursive`.
#[derive(Debug, Clone, Copy, Default, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Does {
    pub effect: Option<Effect>,
    pub traits: Traits,
}

impl TryFrom<String> for Does {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut does = Self::default();
        for word in text.split_whitespace() {
            if let Ok(effect) = word.parse::<Effect>() {
                if does.effect.is_some() {
                    return Err(format!("`{text}` names two effects"));
                }
                does.effect = Some(effect);
            } else if let Ok(found) = word.parse::<Trait>() {
                does.traits.add(found);
            } else {
                let known = names::<Effect>().chain(names::<Trait>());
                return Err(unknown(word, known));
            }
        }
        Ok(does)
    }
}

fn names<T: Named>() -> impl Iterator<Item = &'static str> {
    T::ALL.iter().map(|variant| variant.name())
}

fn unknown<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> String {
    format!("`{word}` is not known here; {}", parse::hint(word, known))
}
