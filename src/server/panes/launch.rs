//! Starts a pane's program: an agent with cube's hooks, a shell, or any command.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::versions;
use crate::agent::{self, Agent, Invocation, Prepared, Ungated, Wiring};
use crate::broker::{Gating, Launched};
use crate::call::AgentKind;
use crate::platform::pty::Pty;
use crate::protocol::{Launch, NewPane, PaneId};
use crate::server::environment::{self, Environment, USUAL_PATH, find_program, variable};
use crate::server::shared::Shared;

pub struct Started {
    pub pty: Pty,
    pub is_agent: bool,
}

pub fn start(shared: &Arc<Shared>, pane: PaneId, request: &NewPane, size: (u16, u16)) -> Result<Started> {
    let search_path = variable(&request.environment, "PATH").unwrap_or(USUAL_PATH);
    let mut environment =
        environment::for_pane(&shared.home, &request.environment, &key_of(shared, pane)?, &request.cwd);
    let launch = agent_launch(shared, request)?;
    let is_agent = launch.is_some();
    let starts_a_turn = launch.as_ref().is_some_and(|launch| agent::of(launch.agent).starts_a_turn(&launch.words));
    let command = match launch {
        Some(launch) => {
            let program = find_agent(&launch, search_path)?;
            let prepared = give_hooks(shared, pane, launch, &program, &request.environment)?;
            environment.extend(prepared.variables.into_iter().map(|(name, value)| (name.into(), value.into())));
            [vec![program], prepared.words].concat()
        }
        None => {
            let mut command = request.command.clone();
            find_program(&command[0], search_path, &request.cwd)?;
            environment::gate_typed_agent(&shared.home, &mut command, &mut environment)?;
            command
        }
    };
    let pty = Pty::spawn(&command, &request.cwd, &environment, size)
        .with_context(|| format!("cannot start {}", command[0]))?;
    shared.update_broker(|broker, _| broker.program_started(pane, pty.pid));
    if starts_a_turn {
        shared.update_broker(|broker, _| broker.await_first_turn(pane));
    }
    Ok(Started { pty, is_agent })
}

/// The path of the program to launch.
pub fn find_agent(launch: &Launch, search_path: &str) -> Result<String> {
    let kind = launch.agent;
    let hint = agent::of(kind).profile().install_hint;
    let program = find_program(&launch.program, search_path, &launch.cwd);
    let program = program.with_context(|| format!("{kind} is not installed; get it with `{hint}`"))?;
    Ok(program.to_string_lossy().into_owned())
}

/// Returns what gives the agent cube's hooks. The broker hears of the launch now, before any hook can come.
pub fn give_hooks(
    shared: &Arc<Shared>,
    pane: PaneId,
    launch: Launch,
    program: &str,
    environment: &Environment,
) -> Result<Prepared> {
    let agent = agent::of(launch.agent);
    let key = key_of(shared, pane)?;
    let socket = shared.paths.socket.to_string_lossy();
    let wiring = Wiring {
        paths: &shared.paths,
        config: &shared.config(),
        shim: &shared.home.shim()?,
        socket: &socket,
        key: &key,
        variable: &|name| variable(environment, name).map(str::to_owned),
        file: &shared.home.launch_settings(&key),
        folder: &shared.home.launch_folder(&key),
        lasting_folder: &shared.home.folder.join("agents"),
    };
    let prepared = agent.prepare(&launch, &wiring)?;
    let mut started_with = agent.started_with(&launch.words, &launch.cwd, Some(launch.settings_folder.clone()));
    started_with.relies_on_cube = prepared.relies_on_cube;
    let habits = agent.profile().habits;
    let waits_for_prompt = matches!(agent.invocation(&launch.words), Invocation::Conversation { .. });
    let name = shared.update_broker(|broker, now| {
        let gating = match prepared.ungated {
            Some(_) => Gating::Ungated,
            None if habits.greets_at_first_prompt && waits_for_prompt => Gating::AwaitsPrompt,
            None => Gating::Silent(now.steady),
        };
        broker.launched(pane, Launched { launch, started_with, mode: prepared.mode, gating, habits }, now);
        broker.directory().get(pane).map(|entry| entry.name.clone())
    });
    if let (Some(name), Some(Ungated::BySetting(setting))) = (name, prepared.ungated) {
        shared.tell(format!("{name} is ungated: your `{setting}` switches cube's hooks off too."));
    }
    versions::check(shared, pane, agent, program, environment);
    Ok(prepared)
}

/// The agent's folder of settings, for a launch in this environment.
pub fn settings_folder(shared: &Shared, agent: &dyn Agent, environment: &Environment, cwd: &Path) -> PathBuf {
    agent.settings_folder(&|name| variable(environment, name).map(str::to_owned), &shared.paths.home, cwd)
}

/// Has a launch use this folder of settings. Under another it would find other permissions, and not its conversation.
pub fn point_at_settings(shared: &Shared, agent: &dyn Agent, environment: &mut Environment, folder: &Path, cwd: &Path) {
    let variable = agent.profile().settings_variable;
    let finds_folder = |environment: &Environment| settings_folder(shared, agent, environment, cwd) == folder;
    if !finds_folder(environment) {
        environment.retain(|(name, _)| name != variable);
    }
    // The variable moves other files too, so it must not be set just to name the default folder.
    if !finds_folder(environment) {
        environment.push((variable.into(), folder.into()));
    }
}

/// What a pane says of a conversation that it no longer shows.
pub fn resume_hint(agent: &dyn Agent, conversation: Option<&str>) -> String {
    let Some(conversation) = conversation else { return String::new() };
    let arguments = agent.for_relaunch(&[], Some(conversation), None).join(" ");
    format!(" `{} {arguments}` brings it back.", agent.profile().kind.command())
}

fn key_of(shared: &Shared, pane: PaneId) -> Result<String> {
    shared.read_broker(|broker| Some(broker.directory().get(pane)?.key.clone())).context("the pane was closed")
}

/// The agents whose programs can be found, the default one first.
pub fn installed_agents(shared: &Shared, environment: &Environment, cwd: &Path) -> Vec<AgentKind> {
    let search_path = variable(environment, "PATH").unwrap_or(USUAL_PATH);
    let is_found =
        |agent: &&dyn Agent| find_program(&agent.program(&shared.config(), &shared.paths), search_path, cwd).is_ok();
    agent::all().filter(is_found).map(|agent| agent.profile().kind).collect()
}

/// The agent that a pane's command names, with the program to run for it.
fn agent_named(shared: &Shared, request: &NewPane) -> Option<(&'static dyn Agent, String)> {
    let config = shared.config();
    let Some(typed) = request.command.first() else {
        let installed = installed_agents(shared, &request.environment, &request.cwd);
        let agent = agent::of(installed.first().copied().unwrap_or_default());
        return Some((agent, agent.program(&config, &shared.paths)));
    };
    for agent in agent::all() {
        let usual_name = agent.profile().kind.command();
        let configured = agent.program(&config, &shared.paths);
        if typed == usual_name || *typed == configured {
            return Some((agent, configured));
        }
        if Path::new(typed).ends_with(usual_name) {
            return Some((agent, typed.clone()));
        }
    }
    None
}

/// `None` if the pane is for another program.
fn agent_launch(shared: &Shared, request: &NewPane) -> Result<Option<Launch>> {
    let Some((agent, program)) = agent_named(shared, request) else {
        if request.prompt.is_some() {
            bail!("a first prompt is for an agent; use `cube send` for another program");
        }
        return Ok(None);
    };
    let typed_words = request.command.get(1..).unwrap_or_default();
    let words = match &request.prompt {
        Some(prompt) => agent.with_prompt(typed_words, prompt),
        None => typed_words.to_vec(),
    };
    Ok(Some(Launch {
        agent: agent.profile().kind,
        program,
        words,
        cwd: request.cwd.clone(),
        settings_folder: settings_folder(shared, agent, &request.environment, &request.cwd),
    }))
}
