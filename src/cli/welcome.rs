//! The one question that the first launch asks.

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

pub fn first_launch(paths: &Paths) -> Result<()> {
    if paths.config_file().symlink_metadata().is_ok() {
        return Ok(());
    }
    require_person(paths)?;
    writeln!(io::stdout(), "{QUESTION}")?;
    let choice = loop {
        write!(io::stdout(), "Choose 1, 2 or 3, then Enter [1]: ")?;
        io::stdout().flush()?;
        let Some(line) = io::stdin().lines().next().transpose()? else { bail!("nothing was chosen") };
        if ["", "1", "2", "3"].contains(&line.trim()) {
            break line.trim().to_owned();
        }
    };
    if choice == "2" {
        let rulebook = Rulebook::new(paths.clone(), None, crate::agent::rules());
        ["edits", "build"].into_iter().try_for_each(|pack| rulebook.enable_pack(pack).map(drop))?;
    }
    let own_mode = if choice == "3" { "\n[claude]\npermission_mode = \"keep\"\n" } else { "" };
    write_atomically(&paths.config_file(), format!("{CONFIG}{own_mode}"))?;
    announce_change(paths)
}
