//! `cube doctor` checks each thing that cube relies on, and says how to mend it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::statvfs::statvfs;
use nix::unistd::{AccessFlags, access};

use super::attach::has_terminal;
use super::common::{Database, open_rulebook};
use super::confine;
use super::connect::{Connection, call};
use crate::agent::{self, Agent, InstallState, Profile};
use crate::audit::{Audit, Filter};
use crate::call::{AgentKind, Caller};
use crate::config::{Config, Paths};
use crate::model::{Model, ModelState, ModelStatus};
use crate::project::Project;
use crate::protocol::{Command, Component, SessionInfo, Status};
use crate::remote::HostList;
use crate::server::find_program;
use crate::services::judge::policies;
use crate::text::{count, visible};
use crate::ui::keys::Keymap;
use crate::ui::theme::Theme;
use crate::undo::Undo;

/// The bits of a file's mode that give access to anyone but its owner.
const GROUP_AND_OTHERS: u32 = 0o077;
const MIN_COLUMNS: u16 = 80;
const MIN_ROWS: u16 = 24;

/// A check returns what it found. Its error says what is wrong and how to mend it.
type Check = fn(&Paths, &Config) -> Result<String>;

const CHECKS: [(&str, Check); 12] = [
    ("Claude Code", agent_program),
    ("other agents", other_agents),
    ("hooks", hooks),
    ("socket", socket),
    ("hosts", hosts),
    ("settings", settings),
    ("rules", rules),
    ("database", database),
    ("undo", undo),
    ("confinement", confinement),
    ("model", model),
    ("terminal", terminal),
];

/// The check of the socket leaves out what the server says of these.
const HAVE_OWN_CHECKS: [Component; 8] = [
    Component::Config,
    Component::Confinement,
    Component::Hosts,
    Component::HostsFile,
    Component::Keys,
    Component::Theme,
    Component::Rules,
    Component::Model,
];

pub fn run(paths: &Paths) -> Result<()> {
    // A broken file is reported by the check of the settings.
    let config = Config::load(paths).unwrap_or_default();
    let mut faults = 0;
    for (name, check) in CHECKS {
        match check(paths, &config) {
            Ok(finding) => print_result("ok", name, &finding)?,
            Err(error) => {
                faults += 1;
                print_result("FAULT", name, &format!("{error:#}"))?;
            }
        }
    }
    ensure!(faults == 0, "{} to mend", count(faults, "thing"));
    Ok(())
}

fn print_result(mark: &str, name: &str, text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{mark:6}{name:12} {}", visible(text))
}

/// There are none if no server answers. The check of the socket reports that.
fn servers_problems(paths: &Paths) -> BTreeMap<Component, String> {
    call(paths, Command::Problems).unwrap_or_default()
}

fn version_of(program: &Path) -> Result<String> {
    let output = process::Command::new(program).arg("--version").stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {}", program.display()))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn agent_program(paths: &Paths, config: &Config) -> Result<String> {
    let agent = agent::default();
    let Profile { install_hint, kind, .. } = agent.profile();
    if let Ok(program) = program_of(agent, paths, config) {
        return describe_program(agent, &program, paths);
    }
    let has_another = agent::all().any(|other| program_of(other, paths, config).is_ok());
    ensure!(has_another, "not found; install it with `{install_hint}`, or set {}.command", kind.command());
    Ok("not installed".into())
}

fn other_agents(paths: &Paths, config: &Config) -> Result<String> {
    let mut found = Vec::new();
    for agent in agent::all().filter(|agent| agent.profile().kind != AgentKind::default()) {
        if let Ok(program) = program_of(agent, paths, config) {
            found.push(format!("{}: {}", agent.profile().kind, describe_program(agent, &program, paths)?));
        }
    }
    Ok(if found.is_empty() { "no Codex, Gemini CLI or OpenCode is installed".into() } else { found.join("; ") })
}

fn program_of(agent: &dyn Agent, paths: &Paths, config: &Config) -> Result<PathBuf> {
    find_program(&agent.program(config, paths), &env::var("PATH").unwrap_or_default(), &env::current_dir()?)
}

fn describe_program(agent: &dyn Agent, program: &Path, paths: &Paths) -> Result<String> {
    let version = version_of(program)?;
    agent.check_version(&version)?;
    let profile = agent.profile();
    let tried_instead = profile.untried_version(&version).and(profile.tried_version);
    let warning =
        tried_instead.map(|tried| format!(" (untried: cube has been tried with {tried})")).unwrap_or_default();
    Ok(format!("{version} at {}{warning}", paths.abbreviate(program)))
}

fn hooks(paths: &Paths, _: &Config) -> Result<String> {
    let shim = env::current_exe()?.canonicalize()?.with_file_name("cube-hook");
    let version = version_of(&shim).context("cube-hook must be beside cube; install both in one folder")?;
    ensure!(version.ends_with(env!("CARGO_PKG_VERSION")), "{version} is not this cube's; install both again");
    let mut installed = Vec::new();
    for project in [None, Some(env::current_dir()?)] {
        match agent::installer().install_state(paths, project.as_deref())? {
            InstallState::Absent => {}
            InstallState::Installed { settings } => installed.push(paths.abbreviate(&settings)),
            InstallState::Broken { settings, fault } => bail!("{}: {fault}", paths.abbreviate(&settings)),
        }
    }
    if installed.is_empty() {
        return Ok("given to each session that cube starts; `cube install` gates the others too".into());
    }
    Ok(format!("given to each session that cube starts, and installed in {}", installed.join(" and ")))
}

fn socket(paths: &Paths, _: &Config) -> Result<String> {
    let Some(mut server) = Connection::open(paths)? else { return Ok("no server runs; `cube` starts one".into()) };
    let mode = fs::metadata(&paths.socket)?.permissions().mode();
    let is_private = mode & GROUP_AND_OTHERS == 0;
    ensure!(is_private, "others can open it; run `chmod 600 {}`", paths.socket.display());

    let status: Status = server.call(Command::Status)?;
    let mut checked_elsewhere = servers_problems(paths);
    checked_elsewhere.retain(|component, _| HAVE_OWN_CHECKS.contains(component));
    let mut problems = status.problems;
    problems.retain(|problem| !checked_elsewhere.values().any(|checked| checked == problem));
    ensure!(problems.is_empty(), "the server says: {}", problems.join("; "));

    let sessions: Vec<SessionInfo> = call(paths, Command::List)?;
    if let Some(ungated) = sessions.iter().find(|session| session.ungated) {
        bail!(
            "{} runs without cube's hooks; start it again in a pane, without --bare, or run `cube install` first",
            ungated.name
        );
    }
    Ok(format!("{}, served by process {}", paths.abbreviate(&paths.socket), status.pid))
}

fn hosts(paths: &Paths, _: &Config) -> Result<String> {
    if HostList::load(paths)?.0.is_empty() {
        return Ok("none; `cube host add` adds one".into());
    }
    let hosts = super::host::report(paths)?.hosts;
    for host in &hosts {
        ensure!(
            host.problem.is_none(),
            "{} is {}: {}",
            host.name,
            host.state,
            host.problem.as_deref().unwrap_or_default()
        );
    }
    Ok(hosts.iter().map(|host| format!("{} is {}", host.name, host.state)).collect::<Vec<_>>().join(", "))
}

fn settings(paths: &Paths, _: &Config) -> Result<String> {
    let config = Config::load(paths)?;
    Keymap::new(&config.keys).context("config.toml, under [keys]")?;
    Theme::load(&config.ui.theme, &paths.themes())?;
    Config::refuse_near_misses(paths)?;
    policies::list(paths)?;
    let file = paths.config_file();
    if !file.exists() {
        return Ok("the defaults".into());
    }
    Ok(paths.abbreviate(&file))
}

fn rules(paths: &Paths, config: &Config) -> Result<String> {
    let rulebook = open_rulebook(paths, config, Database::ReadOnly);
    let project = Project::of(&env::current_dir()?);
    let is_untrusted = rulebook.untrusted(&project);
    rulebook.warm_up();
    // A running server may still have a good version in force, and knows other projects' rules.
    let problems = match servers_problems(paths).remove(&Component::Rules) {
        Some(problem) => vec![problem],
        None => rulebook.problems(),
    };
    ensure!(problems.is_empty(), "{}; mend that line, and save", problems.join("; "));
    if is_untrusted {
        return Ok("they load; this project's only tighten until `cube rules trust`".into());
    }
    Ok("they load".into())
}

fn database(paths: &Paths, config: &Config) -> Result<String> {
    let file = config.database(paths);
    // The database is made at first need, so until then the folder that will hold it is checked.
    let nearest_existing = file.ancestors().find(|path| path.exists()).unwrap_or(&file);
    access(nearest_existing, AccessFlags::W_OK).with_context(|| {
        format!("nothing is approved until {} can be written; mend its owner or mode", nearest_existing.display())
    })?;
    let has_room = statvfs(nearest_existing)?.blocks_available() > 0;
    ensure!(has_room, "the disk of {} is full, so nothing is approved; free some room", file.display());

    let page = Audit::read_only(&file).page(&Filter::default(), None, 1);
    let newest = page.context("it cannot be read; the server keeps a damaged one aside and starts another")?;
    let calls = newest.first().map_or(0, |row| row.id as usize);
    Ok(format!("{}, {}", paths.abbreviate(&file), count(calls, "call")))
}

fn undo(paths: &Paths, config: &Config) -> Result<String> {
    if !config.undo.enabled {
        return Ok("off".into());
    }
    let folder = paths.abbreviate(&paths.undo());
    let store = Undo::new(paths.clone(), Box::new(|_, _, _| {}));
    store.check().with_context(|| format!("nothing can be kept; delete {folder} to start afresh"))?;
    Ok(format!("{folder}, {} of {} MB", store.bytes()? / 1_000_000, config.undo.max_store_mb))
}

/// Without the pack, cube works as well with no walls, so their absence is then no fault.
fn confinement(paths: &Paths, config: &Config) -> Result<String> {
    if !config.confine.enabled {
        return Ok("off".into());
    }
    let caller = Caller { project: Project::of(&env::current_dir()?), ..Caller::default() };
    let (has_pack, _) = open_rulebook(paths, config, Database::ReadOnly).confinement_wishes(&caller, config);
    let launcher = match confine::probe(paths) {
        Ok(launcher) => launcher,
        Err(error) if has_pack => return Err(error.context("nothing runs confined, so commands ask")),
        Err(error) => return Ok(format!("not available: {error:#}")),
    };
    // The server may have found otherwise, as it has a PATH of its own.
    let sessions: Vec<SessionInfo> = call(paths, Command::List).unwrap_or_default();
    if let Some((name, cause)) = sessions
        .iter()
        .filter(|session| session.agent != Some(AgentKind::Codex))
        .find_map(|session| Some((&session.name, session.unconfined_because.as_ref()?)))
    {
        bail!("{name} is not confined: {cause}");
    }
    let confined =
        if has_pack { "commands run confined" } else { "only reads run confined until `cube rules enable confined`" };
    Ok(format!("{confined}, by {}; {}", launcher.program().display(), confine::sizes(paths)?))
}

fn model(paths: &Paths, config: &Config) -> Result<String> {
    let ModelStatus { name, state, .. } = Model::new(paths, &config.model, Box::new(|| {})).status();
    // Only a running server knows whether fetching and loading it worked.
    if let Some(fault) = servers_problems(paths).get(&Component::Model) {
        bail!("{fault}. The gate works without it; try `cube model pull`, or set model.enabled = false");
    }
    let shown_state = match call::<Status>(paths, Command::Status) {
        Ok(status) => status.model,
        Err(_) => state.to_string(),
    };
    let advice = if state == ModelState::NotFetched { "; first need or `cube model pull` fetches it" } else { "" };
    Ok(format!("{name}: {shown_state}{advice}"))
}

fn terminal(_: &Paths, _: &Config) -> Result<String> {
    if !has_terminal() {
        return Ok("not checked, as this is no terminal".into());
    }
    let term = env::var("TERM").unwrap_or_default();
    ensure!(!matches!(term.as_str(), "" | "dumb"), "TERM is `{term}`; use a terminal that xterm-256color describes");
    ensure!(locale_is_utf8(), "the locale is not UTF-8, so programs in panes will draw badly; set LANG=C.UTF-8");
    let (columns, rows) = crossterm::terminal::size()?;
    let is_large_enough = columns >= MIN_COLUMNS && rows >= MIN_ROWS;
    ensure!(is_large_enough, "it is {columns}x{rows}; make it at least {MIN_COLUMNS}x{MIN_ROWS}");
    Ok(format!("{term}, {columns}x{rows}"))
}

/// The first of these variables that has a value decides.
fn locale_is_utf8() -> bool {
    for name in ["LC_ALL", "LC_CTYPE", "LANG"] {
        let locale = env::var(name).unwrap_or_default();
        if !locale.is_empty() {
            return locale.to_lowercase().replace('-', "").contains("utf8");
        }
    }
    false
}
