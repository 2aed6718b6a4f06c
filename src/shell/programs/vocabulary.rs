//! The words that a program's description may use. `docs/programs.md` explains each.

use crate::call::Class;
use crate::config::parse;

/// Gives an enum a `parse` from its names in a description.
macro_rules! vocabulary {
    ($(#[$meta:meta])* $kind:ident { $($variant:ident = $name:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum $kind { $($variant,)+ }

        impl $kind {
            pub const NAMES: &[&str] = &[$($name),+];

            pub fn parse(word: &str) -> Option<Self> {
                match word.to_ascii_lowercase().as_str() { $($name => Some(Self::$variant),)+ _ => None }
            }
        }
    };
}

vocabulary! {
    /// What a program does as a whole.
    Effect {
        Read = "read", Private = "private", Remote = "remote", Secret = "secret", Create = "create", Update = "update",
        Settings = "settings", Exec = "exec", Delete = "delete", Cube = "cube", Wipe = "wipe",
    }
}

vocabulary! {
    /// How it reads its arguments, goes through files, and what it prints.
    Trait {
        GlobalFlags = "global-flags", LongFlags = "long-flags", OldFlags = "old-flags", PassesFlags = "passes-flags", FlagsFirst = "flags-first", NoHelp = "no-help",
        Recursive = "recursive", Shallow = "shallow", SkipsHidden = "skips-hidden", Hidden = "hidden", Follows = "follows",
        Quiet = "quiet", Shows = "shows", Inverts = "inverts", Fixed = "fixed", Extended = "extended", IgnoresCase = "ignores-case",
        Lists = "lists", Filters = "filters", Trims = "trims", Reshapes = "reshapes", NumbersLines = "numbers-lines",
        PrintsNumber = "prints-number", PrintsName = "prints-name", PrintsProject = "prints-project",
        Downloads = "downloads", Alters = "alters", Assigns = "assigns", Clears = "clears",
        Forces = "forces", AllBranches = "all-branches", DryRun = "dry-run", Mirrors = "mirrors", Spreads = "spreads", Locks = "locks",
        Imports = "imports", Verifies = "verifies",
        OpensFolders = "opens-folders", Surrounds = "surrounds", Copies = "copies", Links = "links",
        InRepository = "in-repository", Patches = "patches", Compares = "compares",
        PrintsRemotes = "prints-remotes", PrintsSettings = "prints-settings",
        Stages = "stages", Cleans = "cleans", Untracked = "untracked", Ignored = "ignored",
    }
}

vocabulary! {
    /// What an operand, or the value of a flag, is to the program.
    Role {
        Text = "text", Number = "number", Word = "word", Label = "label", AnyText = "any-text", Mention = "mention", None = "none", Name = "name", Folder = "folder", Suffix = "suffix", Backups = "backups",
        Read = "read", FileOrAddress = "file-or-address", Write = "write", Output = "output", Edit = "edit", Delete = "delete", Move = "move", Destination = "destination",
        Attributes = "attributes", Disk = "disk", Database = "database",
        Pattern = "pattern", PatternFile = "pattern-file", Include = "include", Exclude = "exclude",
        Sed = "sed", Awk = "awk", Jq = "jq", Sql = "sql", Code = "code",
        Command = "command", Joined = "joined", Shell = "shell", ShellScript = "shell-script", Script = "script",
        Find = "find", Xargs = "xargs", Dd = "dd", Date = "date", Ps = "ps", ShellOption = "shell-option",
        Url = "url", Method = "method", Local = "local", Host = "host", Header = "header", Field = "field",
        Package = "package", Repository = "repository", Setting = "setting", Sought = "sought", Extension = "extension", Template = "template", Each = "each", Graphql = "graphql",
        Variable = "variable", Resource = "resource",
        Process = "process", Keys = "keys",
        Revision = "revision", Refspec = "refspec", Branch = "branch", Checkout = "checkout", GitSetting = "git-setting",
        BranchOrPath = "branch-or-path", Pathspec = "pathspec", Discarded = "discarded",
    }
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
        Self::parse(word).ok_or_else(|| unknown(word, Self::NAMES.iter().copied()))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Traits(u64);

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
            match (Effect::parse(word), Trait::parse(word)) {
                (Some(_), _) if does.effect.is_some() => return Err(format!("`{text}` names two effects")),
                (Some(effect), _) => does.effect = Some(effect),
                (_, Some(found)) => does.traits.add(found),
                _ => return Err(unknown(word, Effect::NAMES.iter().chain(Trait::NAMES).copied())),
            }
        }
        Ok(does)
    }
}

fn unknown<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> String {
    format!("`{word}` is not known here; {}", parse::hint(word, known))
}
