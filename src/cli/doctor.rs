//! `cube doctor`: checks each thing that cube relies on, and says how to mend it.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{self, Stdio};
use std::sync::Arc;
use std::{env, fs};

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::attach::has_terminal;
use super::connect::Connection;
use crate::agent::{self, InstallState, Profile};
use crate::audit::{Audit, Filter};
use crate::config::{Config, Paths};
use crate::model::{Model, ModelState, ModelStatus};
use crate::protocol::{Command, Component, SessionInfo, Status};
use crate::rulebook::Rulebook;
use crate::server::find_program;
use crate::services::judge::policies;
use crate::text::visible;
use crate::ui::keys::Keymap;
use crate::ui::theme::Theme;

/// What is so, or else what is wrong and how to mend it.
type Check = fn(&Paths, &Config) -> Result<String>;

const CHECKS: [(&str, Check); 8] = [
    ("Claude Code", agent_program),
    ("hooks", hooks),
    ("socket", socket),
    ("settings", settings),
    ("rules", rules),
    ("database", database),
    ("model", model),
    ("terminal", terminal),
];

/// The check of the socket leaves out what the server says of these.
const HAVE_OWN_CHECKS: [Component; 5] =
    [Component::Config, Component::Keys, Component::Theme, Component::Rules, Component::Model];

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
fn servers_problems(paths: &Paths) -> BTreeMap<Component, String> {
    super::connect::call(paths, Command::Problems).unwrap_or_default()
}

fn version_of(program: &std::path::Path) -> Result<String> {
    let output = process::Command::new(program).arg("--version").stdin(Stdio::null()).output();
    Ok(String::from_utf8_lossy(&output.with_context(|| format!("cannot run {}", program.display()))?.stdout)
        .trim()
        .to_owned())
}

fn agent_program(paths: &Paths, config: &Config) -> Result<String> {
    let agent = agent::default();
    let Profile { install_hint, command, .. } = agent.profile();
    let search_path = env::var("PATH").unwrap_or_default();
    let program = find_program(&agent.program(config, paths), &search_path, &env::current_dir()?);
    let program =
        program.with_context(|| format!("not found; install it with `{install_hint}`, or set {command}.command"))?;
    let version = version_of(&program)?;
    agent.check_version(&version)?;
    Ok(format!("{version} at {}", paths.abbreviate(&program)))
}

fn hooks(paths: &Paths, _: &Config) -> Result<String> {
    let shim = env::current_exe()?.canonicalize()?.with_file_name("cube-hook");
    let version = version_of(&shim).context("cube-hook must be beside cube; install both, with `make install`")?;
    ensure!(version.ends_with(env!("CARGO_PKG_VERSION")), "{version} is not this cube's; install both again");
    let mut installed = Vec::new();
    for project in [None, Some(env::current_dir()?)] {
        match agent::default().install_state(paths, project.as_deref())? {
            InstallState::Absent => {}
            InstallState::Installed { settings } => installed.push(paths.abbreviate(&settings)),
            InstallState::Broken { settings, fault } => bail!("{}: {fault}", paths.abbreviate(&settings)),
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
    let mut checked_elsewhere = servers_problems(paths);
    checked_elsewhere.retain(|component, _| HAVE_OWN_CHECKS.contains(component));
    let mut problems = status.problems;
    problems.retain(|problem| !checked_elsewhere.values().any(|checked| checked == problem));
    ensure!(problems.is_empty(), "the server says: {}", problems.join("; "));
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
    let troubles =
        servers_problems(paths).remove(&Component::Rules).map_or_else(|| rulebook.problems(), |trouble| vec![trouble]);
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
    if let Some(fault) = servers_problems(paths).get(&Component::Model) {
        bail!("{fault}. The gate works without it; try `cube model pull`, or set model.enabled = false");
    }
    let status: Result<Status> = super::connect::call(paths, Command::Status);
    let served = status.map_or_else(|_| state.to_string(), |status| status.model);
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
