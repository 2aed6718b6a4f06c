//! Asks the questions of the first launch, and writes the settings that the answers call for.

use std::io::{self, Write};

use anyhow::{Result, bail};

use super::connect::{announce_change, require_person};
use super::output::confirm;
use super::tmux_keys::{self, Import};
use crate::config::{Paths, write_atomically};
use crate::gate::CONFINED_PACK;
use crate::rulebook::Rulebook;
use crate::text::visible_lines;

const QUESTION: &str = "\
Welcome to cube. It lets harmless reads through and blocks disasters. How should the rest be handled?

  1  Run commands confined to the project, and confirm only what reaches outside it (suggested)
  2  Confirm every change
  3  Let project edits and tests run, unconfined; confirm the rest
  4  Keep Claude's own mode; cube asks only where that mode leaves it to you
";

const CONFIG: &str = "\
# cube's settings. Changes hold as soon as this file is saved; the manual's page on configuration lists every key.

[permissions]
# ttl_seconds = 3600 # how long a request waits; 0 is for ever
";

const KEEP_OWN_MODE: &str = "\n[claude]\npermission_mode = \"keep\"\n";

/// The answers to [`QUESTION`].
enum Choice {
    Confine,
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
    let rulebook = Rulebook::new(paths.clone(), None, crate::agent::rules());
    match ask()? {
        Choice::Confine => rulebook.enable_pack(CONFINED_PACK)?,
        Choice::ConfirmEverything => {}
        Choice::AllowEditsAndTests => {
            rulebook.enable_pack("edits")?;
            rulebook.enable_pack("build")?;
        }
        Choice::KeepOwnMode => config.push_str(KEEP_OWN_MODE),
    }
    config += &offer_tmux_keys(paths)?;
    write_atomically(&paths.config_file(), config)?;
    write_atomically(&paths.told_of_confinement(), "")?;
    announce_change(paths)
}

/// Returns the settings for them, if the user wants them.
fn offer_tmux_keys(paths: &Paths) -> Result<String> {
    let Some(file) = tmux_keys::usual_file(paths) else { return Ok(String::new()) };
    // A file that cannot be read must not keep cube from starting.
    let import = Import::read(&file).unwrap_or_default();
    if import.is_empty() {
        return Ok(String::new());
    }
    let settings = import.settings()?;
    let shown = visible_lines(&settings);
    writeln!(
        io::stdout(),
        "\ncube can take these keys from {}:\n{shown}\n{}",
        paths.abbreviate(&file),
        import.remarks()
    )?;
    Ok(if confirm("Take them?")? { settings } else { String::new() })
}

fn ask() -> Result<Choice> {
    writeln!(io::stdout(), "{QUESTION}")?;
    loop {
        write!(io::stdout(), "Choose 1, 2, 3 or 4, then Enter [1]: ")?;
        io::stdout().flush()?;
        let Some(line) = io::stdin().lines().next() else { bail!("nothing was chosen") };
        match line?.trim() {
            "" | "1" => return Ok(Choice::Confine),
            "2" => return Ok(Choice::ConfirmEverything),
            "3" => return Ok(Choice::AllowEditsAndTests),
            "4" => return Ok(Choice::KeepOwnMode),
            _ => {}
        }
    }
}
