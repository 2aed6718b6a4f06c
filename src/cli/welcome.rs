//! Asks the one question of the first launch, and writes the settings that the answer calls for.

use std::io::{self, Write};

use anyhow::{Result, bail};

use super::connect::{announce_change, require_person};
use crate::config::{Paths, write_atomically};
use crate::rulebook::Rulebook;

const QUESTION: &str = "\
Welcome to cube. It lets harmless reads through and blocks disasters. How should the rest be handled?

  1  Confirm every change (the default)
  2  Let project edits and tests run; confirm the rest
  3  Keep Claude's own mode; cube asks only where that mode leaves it to you
";

const CONFIG: &str = "\
# cube's settings. Changes hold as soon as this file is saved; the manual's page on configuration lists every key.

[permissions]
ttl_seconds = 300 # how long a request waits; 0 is for ever
";

const KEEP_OWN_MODE: &str = "\n[claude]\npermission_mode = \"keep\"\n";

/// The answers to [`QUESTION`].
enum Choice {
    ConfirmEverything,
    AllowEditsAndTests,
    KeepOwnMode,
}

pub fn first_launch(paths: &Paths) -> Result<()> {
    let has_config = paths.config_file().symlink_metadata().is_ok();
    if has_config {
        return Ok(());
    }
    require_person(paths)?;

    let mut config = CONFIG.to_owned();
    match ask()? {
        Choice::ConfirmEverything => {}
        Choice::AllowEditsAndTests => {
            let rulebook = Rulebook::new(paths.clone(), None, crate::agent::rules());
            rulebook.enable_pack("edits")?;
            rulebook.enable_pack("build")?;
        }
        Choice::KeepOwnMode => config.push_str(KEEP_OWN_MODE),
    }
    write_atomically(&paths.config_file(), config)?;
    announce_change(paths)
}

fn ask() -> Result<Choice> {
    writeln!(io::stdout(), "{QUESTION}")?;
    loop {
        write!(io::stdout(), "Choose 1, 2 or 3, then Enter [1]: ")?;
        io::stdout().flush()?;
        let Some(line) = io::stdin().lines().next() else { bail!("nothing was chosen") };
        match line?.trim() {
            "" | "1" => return Ok(Choice::ConfirmEverything),
            "2" => return Ok(Choice::AllowEditsAndTests),
            "3" => return Ok(Choice::KeepOwnMode),
            _ => {}
        }
    }
}
