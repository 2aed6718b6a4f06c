//! Opens the review of a session's branch, and does what is asked for in it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::dialogs::Purpose;
use super::{Client, View, tasks};
use crate::protocol::{Message, PaneId, SendAs, SessionInfo};
use crate::server::environment::Environment;
use crate::server::shared::Shared;
use crate::server::worktrees::{OnLoss, Printing, Steps, await_end_of};
use crate::text::count;
use crate::ui::dialog::{Body, Dialog};
use crate::ui::review::{Branch, Intent, Patch, Review, message_of};
use crate::workspace::{Changes, Merged, Repository, Style};

/// What a review is of.
#[derive(Clone)]
pub struct Subject {
    pane: PaneId,
    folder: PathBuf,
    /// Of the diff on screen.
    digest: blake3::Hash,
}

pub fn open(view: &View, client: &mut Client, pane: PaneId) -> Result<()> {
    let info = view.describe(pane).context("This pane has no folder.")?;
    let folder = view.panes.folder_of(pane, &info);
    let environment = client.environment.clone();
    let read = move |shared: &Arc<Shared>| {
        let changes = Changes::of(&Repository::at(&folder, environment)?, &shared.paths)?;
        let diff = changes.diff()?;
        let subject = Subject { pane, folder, digest: digest_of(&diff) };
        let patch = Patch::parse(diff);
        let branch = changes.worktree.map(|worktree| Branch { worktree: worktree.name, base: worktree.base });
        Ok((Review::new(patch, branch, Vec::new()), changes.base, subject))
    };
    let title = format!("Changes in {}", info.name);
    tasks::wait_for(view.shared, client, title.clone(), read, move |view, _, (mut review, base, subject)| {
        review.comments = view.panes.get(pane).map(|pane| pane.review_comments.clone()).unwrap_or_default();
        (Dialog::new(format!("{title} since {base}"), Body::Review(Box::new(review))), Purpose::Review(subject))
    });
    Ok(())
}

/// Runs after each key in a review, which is the client's dialog.
pub fn follow(view: &mut View, client: &mut Client) {
    let Some((Dialog { body: Body::Review(review), .. }, Purpose::Review(subject))) = &mut client.dialog else {
        return;
    };
    // Comments outlive the view, so that closing it by mistake loses none.
    if let Some(pane) = view.panes.get_mut(subject.pane) {
        pane.review_comments.clone_from(&review.comments);
    }
    let Some(intent) = review.take_intent() else { return };
    let subject = subject.clone();
    let worktree = review.branch().map(|branch| branch.worktree.clone()).unwrap_or_default();
    let done = match intent {
        Intent::Refresh => open(view, client, subject.pane),
        Intent::SendComments => send_comments(view, client, subject.pane),
        Intent::HandOver(request) => {
            hand_to_agent(view, client, subject.pane, request, "Asked the agent to mend that.")
        }
        Intent::Merge | Intent::Squash => {
            review.say("Merging…".into());
            let style = if intent == Intent::Squash { Style::Squash } else { Style::Merge };
            merge(view.shared, client, subject, style);
            Ok(())
        }
        Intent::Remove => {
            review.say("Removing…".into());
            remove(view, client, subject, worktree);
            Ok(())
        }
    };
    if let Err(error) = done {
        tell(client, format!("{error:#}"));
    }
}

fn shown_review(client: &mut Client) -> Option<&mut Review> {
    client.canvas.damage_all();
    match &mut client.dialog {
        Some((Dialog { body: Body::Review(review), .. }, _)) => Some(review),
        _ => None,
    }
}

/// In the review if that is still open.
fn tell(client: &mut Client, news: String) {
    match shown_review(client) {
        Some(review) => review.say(news),
        None => client.say(&news),
    }
}

fn send_comments(view: &mut View, client: &mut Client, pane: PaneId) -> Result<()> {
    let comments = view.panes.get(pane).context("Its pane has closed.")?.review_comments.clone();
    hand_to_agent(view, client, pane, message_of(&comments), &format!("Sent {}.", count(comments.len(), "comment")))?;
    view.panes.get_mut(pane).context("Its pane has closed.")?.review_comments.clear();
    Ok(())
}

/// This closes the review, so that the user sees the agent go to work.
fn hand_to_agent(view: &mut View, client: &mut Client, pane: PaneId, text: String, news: &str) -> Result<()> {
    view.panes.submit(pane, Message { text, send_as: SendAs::Prompt })?;
    client.dialog = None;
    client.say(news);
    Ok(())
}

fn merge(shared: &Arc<Shared>, client: &Client, subject: Subject, style: Style) {
    let (id, environment, pane) = (client.id, client.environment.clone(), subject.pane);
    let merge = move |shared: &Arc<Shared>| merge_what_was_shown(shared, &subject, environment, style);
    shared.in_background(merge, move |server, merged| {
        server.branches.measure_all(&mut server.timers);
        server.with_client(id, |view, client| {
            let is_still_shown = matches!(&client.dialog, Some((_, Purpose::Review(shown))) if shown.pane == pane);
            let can_offer = is_still_shown && view.describe(pane).is_some_and(|session| session.has_agent());
            match (merged, shown_review(client)) {
                (Ok(Merged::Stopped(obstacle)), Some(review)) if can_offer => {
                    review.ask(format!("{obstacle}. Ask the agent to mend that?"), Intent::HandOver(obstacle.request));
                }
                (Ok(Merged::Stopped(obstacle)), _) => tell(client, format!("{obstacle}.")),
                (Ok(Merged::Done(sentence)), _) => tell(client, sentence),
                (Err(error), _) => tell(client, format!("{error:#}")),
            }
        });
    });
}

fn merge_what_was_shown(shared: &Shared, subject: &Subject, environment: Environment, style: Style) -> Result<Merged> {
    let repository = Repository::at(&subject.folder, environment)?;
    let changes = Changes::of(&repository, &shared.paths)?;
    let is_as_shown = digest_of(&changes.diff()?) == subject.digest;
    ensure!(is_as_shown, "The branch has changed since this was read, so nothing was merged. `r` reads it again.");
    repository.merge(&changes.worktree.context("This is the main checkout.")?, style, None)
}

fn digest_of(diff: &str) -> blake3::Hash {
    blake3::hash(diff.as_bytes())
}

fn remove(view: &View, client: &Client, subject: Subject, worktree: String) {
    let (id, environment, pane) = (client.id, client.environment.clone(), subject.pane);
    let sessions = view.panes.list_sessions();
    let remove = move |shared: &Arc<Shared>| remove_worktree(shared, &subject, environment, &worktree, &sessions);
    view.shared.in_background(remove, move |server, removed| {
        server.with_client(id, |view, client| {
            let is_its_review = matches!(&client.dialog, Some((_, Purpose::Review(shown))) if shown.pane == pane);
            if is_its_review && view.describe(pane).is_none() {
                client.dialog = None;
            }
            tell(client, removed.unwrap_or_else(|error| format!("{error:#}")));
        });
    });
}

fn remove_worktree(
    shared: &Shared,
    subject: &Subject,
    environment: Environment,
    name: &str,
    sessions: &[SessionInfo],
) -> Result<String> {
    let repository = Repository::at(&subject.folder, environment)?;
    let steps = Steps { repository: &repository, rulebook: &shared.rulebook, printing: Printing::OnlyOnFailure };
    steps.remove(name, OnLoss::Stop, sessions, |ending| {
        let keys: Vec<_> = ending.iter().map(|session| session.key.clone()).collect();
        shared.ask(move |server| keys.iter().for_each(|key| _ = server.panes.close_named(key)))?;
        await_end_of(ending);
        Ok(())
    })
}
