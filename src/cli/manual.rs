//! Makes the shell completions and the man page from the same definition as `--help`.

use std::io::{self, Write};

use anyhow::Result;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::Roff;

const HELP_COLUMNS: usize = 72;

pub fn completions(mut definition: clap::Command, shell: Shell) -> Result<()> {
    // The generator panics if a write fails, as one to a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition, "cube", &mut script);
    io::stdout().write_all(&script)?;
    Ok(())
}

/// Prints one page, with a section for each command.
pub fn man_page(definition: clap::Command) -> Result<()> {
    let mut definition = definition.disable_help_subcommand(true);
    definition.build();
    let page = Man::new(definition.clone());
    let out = &mut io::stdout();
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    page.render_options_section(out)?;
    page.render_extra_section(out)?;
    describe_commands(&mut definition, out)
}

fn describe_commands(parent: &mut clap::Command, out: &mut impl Write) -> Result<()> {
    for command in parent.get_subcommands_mut().filter(|command| !command.is_hide_set()) {
        let heading = command.get_bin_name().unwrap_or_default().to_uppercase();
        let help = command.clone().term_width(HELP_COLUMNS).render_long_help().to_string();
        let mut section = Roff::new();
        section.control("SH", [heading.as_str()]);
        // Between `nf` and `fi`, roff keeps the lines as clap laid them out.
        section.control("nf", []);
        section.text([help.into()]);
        section.control("fi", []);
        section.to_writer(out)?;
        describe_commands(command, out)?;
    }
    Ok(())
}
