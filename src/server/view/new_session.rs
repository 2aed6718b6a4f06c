//! The form that starts a session, in a worktree of its own if the user likes.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use strum::VariantArray;

use super::dialogs::Purpose;
use super::{Client, View, remote};
use crate::call::AgentKind;
use crate::protocol::{Ask, NewPane, Opening, Program};
use crate::server::hosts::host_of_workspace;
use crate::server::panes::Placement;
use crate::server::panes::launch::installed_agents;
use crate::server::shared::Shared;
use crate::server::worktrees::{Printing, Steps};
use crate::ui::dialog::{Body, Dialog};
use crate::ui::form::Form;
use crate::workspace::{Repository, Wish};

const THIS_MACHINE: &str = "this machine";

/// Which choices follow the form's texts.
#[derive(Clone, Copy)]
pub struct Choices {
    has_hosts: bool,
}

pub fn ask(view: &View, client: &mut Client) {
    let here = view.current_folder(client);
    let remote = host_of_workspace(&client.workspace);
    let paths = &view.shared.paths;
    let others = view.panes.recent_folders().iter().filter(|folder| **folder != here);
    let folders = [&here].into_iter().chain(others).map(|folder| paths.abbreviate(folder)).collect();
    let form = Form::default()
        .text_with_offers(
            "Folder",
            &remote.map_or_else(|| paths.abbreviate(&here), |(_, folder)| folder.display().to_string()),
            folders,
        )
        .text("Name (optional)", "")
        .text("First prompt (optional)", "")
        .text("Git worktree (optional)", "")
        .text("  starting from", "")
        .text("  or on the branch", "")
        .text("  or on pull request", "");
    let mut hosts: Vec<_> = [THIS_MACHINE].into_iter().chain(view.hosts.states().map(|(host, _)| host)).collect();
    hosts.sort_by_key(|host| *host != remote.map_or(THIS_MACHINE, |(host, _)| host));
    let has_hosts = hosts.len() > 1;
    let form = if has_hosts { form.choice("Host", &hosts) } else { form };

    let mut agents = installed_agents(view.shared, &client.environment, &here);
    if has_hosts {
        // Another host may have those that this one lacks.
        let lacking: Vec<_> = AgentKind::VARIANTS.iter().filter(|agent| !agents.contains(agent)).collect();
        agents.extend(lacking);
    }
    let agents: Vec<_> = agents.iter().map(|agent| agent.command()).collect();
    let form = if agents.len() > 1 { form.choice("Agent", &agents) } else { form };
    client.dialog = Some((Dialog::new("New session", Body::Form(form)), Purpose::NewSession(Choices { has_hosts })));
}

/// `values` are those of the form above.
pub fn open(view: &mut View, client: &mut Client, values: &[String], choices: Choices) -> Result<()> {
    let (texts, chosen) = values.split_first_chunk::<7>().context("the form is incomplete")?;
    // The agent comes last, if there was a choice.
    let (host, command) = chosen.split_at(choices.has_hosts.into());
    let [folder, name, prompt, worktree, base, branch, number] =
        texts.clone().map(|text| (!text.is_empty()).then_some(text));
    let folder = folder.unwrap_or_default();
    let folder = Path::new(&folder);
    let cwd = if folder.starts_with("~") {
        view.shared.paths.expand(folder)
    } else {
        view.current_folder(client).join(folder)
    };
    let pull_request = number.map(|number| number.trim_start_matches('#').parse::<u64>()).transpose();
    let pull_request = pull_request.ok().context("a pull request is given by its number")?;
    let worktree = worktree.or(branch.clone()).or(pull_request.map(|number| format!("pr-{number}")));
    let (command, environment) = (command.to_vec(), client.environment.clone());
    let request = NewPane { cwd, name, prompt, worktree, command, environment, size: None };
    ensure!(base.is_none() || request.worktree.is_some(), "a base needs the name of a worktree");
    if let Some(host) = host.first().filter(|host| *host != THIS_MACHINE) {
        let pane = NewPane { cwd: folder.into(), environment: Vec::new(), ..request };
        let opening = Opening { pane, program: Program::AsGiven, base, branch, pull_request };
        let values = values.to_vec();
        let ask_again = move |view: &View, client: &mut Client, error: anyhow::Error| {
            ask(view, client);
            if let Some((Dialog { body: Body::Form(form), .. }, _)) = &mut client.dialog {
                form.fill(&values);
                form.note = format!("{error:#}");
            }
        };
        remote::open(view, client, host, Ask::Open(opening), None, ask_again);
        return Ok(());
    }
    let Some(worktree) = request.worktree.clone() else { return show_new_pane(view, client, request) };

    let repository = Repository::at(&request.cwd, client.environment.clone())?;
    client.say(&format!("Making the worktree {worktree}…"));
    let wish = Wish { name: worktree, base, branch, pull_request };
    open_in_worktree(view.shared, client, repository, wish, request);
    Ok(())
}

fn show_new_pane(view: &mut View, client: &mut Client, request: NewPane) -> Result<()> {
    let placement = Placement::Tab(Some(view.regions(client).panes));
    let pane = view.panes.open(request, placement)?;
    view.show(client, pane);
    Ok(())
}

/// A set-up can take minutes, and the user may be typing elsewhere by then.
fn open_in_worktree(shared: &Arc<Shared>, client: &Client, repository: Repository, wish: Wish, request: NewPane) {
    let (id, asked_at) = (client.id, client.active_at);
    let make = move |shared: &Arc<Shared>| {
        Steps { repository: &repository, rulebook: &shared.rulebook, printing: Printing::OnlyOnFailure }.start(&wish)
    };
    shared.in_background(make, move |server, made| {
        let opened = made.and_then(|(worktree, remark)| {
            let name = server.open_pane(NewPane { cwd: worktree.path, ..request })?;
            Ok((server.panes.id_named(&name)?, remark.unwrap_or_else(|| format!("{name} has started."))))
        });
        server.with_client(id, |view, client| match opened {
            Ok((pane, news)) => {
                if client.active_at == asked_at {
                    view.show(client, pane);
                }
                client.say(&news);
            }
            Err(error) => client.say_error(&error),
        });
    });
}
