//! Puts cube on a host that lacks it, if the user agrees and this machine's programs would run there.

use std::env;
use std::fs::File;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::cli::output::confirm;
use crate::remote::Host;
use crate::remote::ssh::{self, Prompts};
use crate::text::clip;

const FOLDER: &str = ".local/bin";
/// `cube` comes last, so that a copy that is cut short leaves none.
const PROGRAMS: [&str; 2] = ["cube-hook", "cube"];
const HOW_TO_INSTALL: &str = "Unpack a release's archive there and put its `cube` and `cube-hook` in ~/.local/bin, or run \
    `make install` in cube's source there. If it is somewhere unusual, give its path with --cube";

pub fn offer(name: &str, host: &Host) -> Result<()> {
    ensure!(host.cube.is_none(), "there is no program {} there", host.cube.as_deref().unwrap_or_default());
    let missing = format!("cube is not installed there. {HOW_TO_INSTALL}");
    let own_platform = output_of(Command::new("uname").arg("-sm"))?;
    let its_platform = output_of(&mut ssh::running(host, Prompts::Allowed, "uname -sm")?)?;
    ensure!(its_platform == own_platform, "it runs {its_platform}, and {missing}");
    ensure!(confirm(&format!("{name} has no cube. Copy this one to ~/{FOLDER} there?"))?, missing);

    let own = env::current_exe()?.canonicalize()?;
    for program in PROGRAMS {
        let source = own.with_file_name(program);
        let source = File::open(&source).with_context(|| format!("cannot read {}", source.display()))?;
        // It may need a newer C library than the host has.
        let script = format!(
            "mkdir -p ~/{FOLDER} && cd ~/{FOLDER} && trap 'rm -f {program}.new' EXIT && cat >{program}.new && \
             chmod 755 {program}.new && ./{program}.new --version && mv {program}.new {program}"
        );
        let copied = output_of(ssh::running(host, Prompts::Allowed, &script)?.stdin(source));
        copied.with_context(|| format!("{program} could not be copied, or does not run there. {HOW_TO_INSTALL}"))?;
    }
    Ok(())
}

/// Its last line, since a start-up file may print others.
fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::piped()).output()?;
    let last_line = |bytes: &[u8]| clip(String::from_utf8_lossy(bytes).lines().last().unwrap_or_default(), 300);
    ensure!(output.status.success(), last_line(&output.stderr));
    Ok(last_line(&output.stdout))
}
