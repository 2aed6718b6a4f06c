//! `cube doctor`: checks each thing that cube relies on, and says how to mend it.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{self, Stdio};
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use super::attach::has_terminal;
use super::connect::Connection;
use crate::agent::claude::install::{self, State};
use crate::agent::claude::launch::INSTALL_HINT;
use crate::audit::{Audit, Filter};
use crate::config::{Config, Paths};
use crate::model::{Model, ModelState, ModelStatus};
use crate::protocol::{Command, SessionInfo, Status};
use crate::rulebook::Rulebook;
use crate::server::find_program;
use crate::services::judge::policies;
use crate::text::visible;
use crate::ui::keys::Keymap;
use crate::ui::theme::Theme;

/// The first Claude Code whose hooks can fail closed.
const OLDEST_CLAUDE: [u32; 3] = [2, 1, 295];

/// What is so, or else what is wrong and how to mend it.
type Check = fn(&Paths, &Config) -> Result<String>;

const CHECKS: [(&str, Check); 8] = [
    ("Claude Code", claude),
    ("hooks", hooks),
    ("socket", socket),
    ("settings", settings),
    ("rules", rules),
    ("database", database),
    ("model", model),
    ("terminal", terminal),
];

pub fn run(paths: &Paths) -> Result<()> {
    let (config, mut faults) = (Config::load(paths).unwrap_or_default(), 0);
    for (name, check) in CHECKS {
        let found = check(paths, &config);
        faults += usize::from(found.is_err());
        let (mark, text) = found.map_or_else(|error| ("FAULT", format!("{error:#}")), |fine| ("ok", fine));
        writeln!(io::stdout(), "{mark:6}{name:12} {}", visible(&text))?;
    }
    ensure!(faults == 0, "{} to mend", crate::text::count(faults, "thing"));
    Ok(())
}

/// Empty if no server answers, which the check of the socket tells of.
fn served(paths: &Paths) -> Status {
    super::connect::call(paths, Command::Status).unwrap_or_default()
}

fn version_of(program: &std::path::Path) -> Result<String> {
    let output = process::Command::new(program).arg("--version").stdin(Stdio::null()).output();
    Ok(String::from_utf8_lossy(&output.with_context(|| format!("cannot run {}", program.display()))?.stdout)
        .trim()
        .to_owned())
}

fn claude(paths: &Paths, config: &Config) -> Result<String> {
    let program =
        find_program(&config.claude.program(paths), &env::var("PATH").unwrap_or_default(), &env::current_dir()?);
    let program =
        program.with_context(|| format!("not found; install it with `{INSTALL_HINT}`, or set claude.command"))?;
    let version = version_of(&program)?;
    let numbers: Vec<u32> = version.split(['.', ' ']).map_while(|number| number.parse().ok()).collect();
    let oldest = OLDEST_CLAUDE.map(|number| number.to_string()).join(".");
    ensure!(
        numbers[..] >= OLDEST_CLAUDE[..],
        "`{version}` is older than {oldest}, whose hooks can fail closed; run `claude update`"
    );
    Ok(format!("{version} at {}", paths.abbreviate(&program)))
}

fn hooks(paths: &Paths, _: &Config) -> Result<String> {
    let shim = env::current_exe()?.canonicalize()?.with_file_name("cube-hook");
    let version = version_of(&shim).context("cube-hook must be beside cube; install both, with `make install`")?;
    ensure!(version.ends_with(env!("CARGO_PKG_VERSION")), "{version} is not this cube's; install both again");
    let mut installed = Vec::new();
    for project in [None, Some(env::current_dir()?)] {
        match install::state(paths, project.as_deref())? {
            State::Absent => {}
            State::Installed { settings } => installed.push(paths.abbreviate(&settings)),
            State::Broken { settings, fault } => bail!("{}: {fault}", paths.abbreviate(&settings)),
        }
    }
    Ok(match installed.is_empty() {
        true => "given to each session that cube starts; `cube install` gates the others too".into(),
        false => format!("given to each session that cube starts, and installed in {}", installed.join(" and ")),
    })
}

fn socket(paths: &Paths, _: &Config) -> Result<String> {
    let Some(mut server) = Connection::open(paths)? else { return Ok("no server runs; `cube` starts one".into()) };
    let is_private = fs::metadata(&paths.socket)?.permissions().mode() & 0o077 == 0;
    ensure!(is_private, "others can open it; run `chmod 600 {}`", paths.socket.display());
    let status: Status = server.call(Command::Status)?;
    let has_own_check = |part: &str| ["config", "keys", "theme", "rules", "model"].contains(&part);
    let troubles: Vec<_> = status.faults.into_iter().filter(|(part, _)| !has_own_check(part)).map(|it| it.1).collect();
    ensure!(troubles.is_empty(), "the server says: {}", troubles.join("; "));
    let sessions: Vec<SessionInfo> = super::connect::call(paths, Command::List)?;
    if let Some(ungated) = sessions.iter().find(|session| session.ungated) {
        bail!(
            "{} runs without cube's hooks; start it again in a pane, without --bare, or run `cube install` first",
            ungated.name
        );
    }
    Ok(format!("{}, served by process {}", paths.abbreviate(&paths.socket), status.pid))
}

fn settings(paths: &Paths, _: &Config) -> Result<String> {
    let config = Config::load(paths)?;
    Keymap::new(&config.keys).context("config.toml, under [keys]")?;
    Theme::load(&config.ui.theme, &paths.themes())?;
    Config::refuse_near_misses(paths)?;
    policies::list(paths)?;
    Ok(if paths.config_file().exists() { paths.abbreviate(&paths.config_file()) } else { "the defaults".into() })
}

fn rules(paths: &Paths, config: &Config) -> Result<String> {
    let rulebook =
        Rulebook::new(paths.clone(), Some(Arc::new(Audit::read_only(config.database(paths)))), crate::agent::rules());
    let untrusted = rulebook.untrusted(&crate::project::Project::of(&env::current_dir()?));
    rulebook.warm_up();
    // A running server may still have a good version in force, and knows other projects' rules.
    let troubles = served(paths).faults.remove("rules").map_or_else(|| rulebook.problems(), |trouble| vec![trouble]);
    ensure!(troubles.is_empty(), "{}; mend that line, and save", troubles.join("; "));
    Ok(if untrusted { "they load; this project's only tighten until `cube rules trust`" } else { "they load" }.into())
}

fn database(paths: &Paths, config: &Config) -> Result<String> {
    let file = config.database(paths);
    let nearest = file.ancestors().find(|path| path.exists()).unwrap_or(&file);
    let writable = nix::unistd::access(nearest, nix::unistd::AccessFlags::W_OK);
    writable.with_context(|| {
        format!("nothing is approved until {} can be written; mend its owner or mode", nearest.display())
    })?;
    let disk = nix::sys::statvfs::statvfs(nearest)?;
    ensure!(
        disk.blocks_available() > 0,
        "the disk of {} is full, so nothing is approved; free some room",
        file.display()
    );
    let read = Audit::read_only(&file).page(&Filter::default(), None, 1);
    let newest = read.context("it cannot be read; the server keeps a damaged one aside and starts another")?;
    Ok(format!(
        "{}, {}",
        paths.abbreviate(&file),
        crate::text::count(newest.first().map_or(0, |row| row.id as usize), "call")
    ))
}

fn model(paths: &Paths, config: &Config) -> Result<String> {
    let ModelStatus { name, state, .. } = Model::new(paths, &config.model, Box::new(|| {})).status();
    // Only a running server knows whether fetching and loading it worked.
    let Status { model: served, faults, .. } = served(paths);
    if let Some(fault) = faults.get("model") {
        bail!("{fault}. The gate works without it; try `cube model pull`, or set model.enabled = false");
    }
    let served = if served.is_empty() { state.to_string() } else { served };
    let how = if state == ModelState::NotFetched { "; first need or `cube model pull` fetches it" } else { "" };
    Ok(format!("{name}: {served}{how}"))
}

fn terminal(_: &Paths, _: &Config) -> Result<String> {
    if !has_terminal() {
        return Ok("not checked, as this is no terminal".into());
    }
    let term = env::var("TERM").unwrap_or_default();
    ensure!(!matches!(term.as_str(), "" | "dumb"), "TERM is `{term}`; use a terminal that xterm-256color describes");
    let locale =
        ["LC_ALL", "LC_CTYPE", "LANG"].iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()));
    let is_utf8 = locale.is_some_and(|locale| locale.to_lowercase().replace('-', "").contains("utf8"));
    ensure!(is_utf8, "the locale is not UTF-8, so programs in panes will draw badly; set LANG=C.UTF-8");
    let (columns, rows) = crossterm::terminal::size()?;
    ensure!(columns >= 80 && rows >= 24, "it is {columns}x{rows}; make it at least 80x24");
    Ok(format!("{term}, {columns}x{rows}"))
}
