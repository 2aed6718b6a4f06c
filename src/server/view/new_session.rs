//! The form that starts a session, in a worktree of its own if the user likes.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::dialogs::Purpose;
use super::{Client, View};
use crate::protocol::NewPane;
use crate::server::panes::Placement;
use crate::server::panes::launch::installed_agents;
use crate::server::shared::Shared;
use crate::server::worktrees::{Printing, Steps};
use crate::ui::dialog::{Body, Dialog};
use crate::ui::form::Form;
use crate::workspace::{Repository, Wish};

pub fn ask(view: &View, client: &mut Client) {
    let here = view.current_folder(client);
    let paths = &view.shared.paths;
    let others = view.panes.recent_folders().iter().filter(|folder| **folder != here);
    let folders = [&here].into_iter().chain(others).map(|folder| paths.abbreviate(folder)).collect();
    let form = Form::default()
        .text_with_offers("Folder", &paths.abbreviate(&here), folders)
        .text("Name (optional)", "")
        .text("First prompt (optional)", "")
        .text("Git worktree (optional)", "")
        .text("  starting from", "")
        .text("  or on the branch", "")
        .text("  or on pull request", "");
    let installed = installed_agents(view.shared, &client.environment, &here);
    let agents: Vec<_> = installed.iter().map(|agent| agent.command()).collect();
    let form = if agents.len() > 1 { form.choice("Agent", &agents) } else { form };
    client.dialog = Some((Dialog::new("New session", Body::Form(form)), Purpose::NewSession));
}

/// `values` are those of the form above.
pub fn open(view: &mut View, client: &mut Client, values: &[String]) -> Result<()> {
    // The agent follows, if there was a choice.
    let (texts, command) = values.split_first_chunk::<7>().context("the form is incomplete")?;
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
    let Some(worktree) = request.worktree.clone() else {
        ensure!(base.is_none(), "a base needs the name of a worktree");
        return show_new_pane(view, client, request);
    };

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
