//! Does what a key or a click in the overlay asks for.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Client, View, remote, tasks};
use crate::broker::Session;
use crate::call::{Answer, RequestId, Scope, Suggestion, is_remote};
use crate::platform::tmux;
use crate::protocol::{Ask, PaneId, RequestAsk, SendAs, SessionInfo};
use crate::remote::foreign;
use crate::server::api::LocalApi;
use crate::server::hosts::EveryHostApi;
use crate::server::hosts::routing::ask_about;
use crate::server::panes;
use crate::server::shared::Shared;
use crate::services::api::ServerApi;
use crate::text::count;
use crate::ui::actions::OverlayCommand;
use crate::ui::overlay::OverlayAction;

pub fn carry_out(view: &mut View, client: &mut Client, intent: OverlayAction) -> Result<()> {
    match intent {
        OverlayAction::Nothing => {}
        OverlayAction::Say(message) => client.say(message),
        OverlayAction::InputIgnored => {
            let keymap = view.settings.keymap();
            let leave = keymap.overlay_commands.label(OverlayCommand::Leave);
            let enter = keymap.enter_overlay;
            client.say(&format!("Not typed. {enter} to use the overlay's keys, {leave} to leave."));
        }
        OverlayAction::Answer(id, answer) if is_remote(id) => remote::answer(view, client, id, answer),
        OverlayAction::Answer(id, answer) => answer_request(view, client, id, answer),
        OverlayAction::CountCovered(id, patterns, scope) => count_covered(view, client, id, patterns, scope),
        OverlayAction::AllowSimilar(id, patterns, scope, answer) => {
            // Whatever is typed next must not be taken for another answer to this request.
            client.keyboard.overlay.unsettle();
            tasks::and_tell(view.shared, client, move |shared| {
                EveryHostApi(LocalApi(shared.clone())).allow_similar(id, patterns, scope, answer)?;
                let place = if is_remote(id) { " on that host" } else { "" };
                Ok(format!("Similar calls are allowed; `cube grants`{place} lists and revokes them."))
            });
        }
        OverlayAction::SavePolicy { request, text, everywhere } => {
            tasks::and_tell(view.shared, client, move |shared| {
                let is_judge_on = if is_remote(request) {
                    ask_about(shared, request, RequestAsk::SavePolicy { text, everywhere })?
                } else {
                    LocalApi(shared.clone()).save_policy(request, &text, everywhere)?
                };
                let warning = if is_judge_on { "" } else { " The judge, which reads it, is off." };
                Ok(format!("The policy is saved.{warning}"))
            })
        }
        OverlayAction::SwitchWalls(id) if is_remote(id) => {
            tasks::and_tell_of_failure(view.shared, client, move |shared| {
                ask_about(shared, id, RequestAsk::SwitchWalls)
            });
        }
        OverlayAction::SwitchWalls(id) => view.shared.update_broker(|broker, _| broker.switch_side(id))?,
        OverlayAction::Summarize(id) => summarize(view, id),
        OverlayAction::GoToRequester(id) => {
            let pane = if is_remote(id) {
                view.hosts.pane_of_request(id)
            } else {
                LocalApi(view.shared.clone()).requester_of(id)?.pane
            };
            go_to(view, client, pane.context("This request comes from no pane.")?);
        }
        OverlayAction::GoToPane(pane) => go_to(view, client, pane),
        OverlayAction::Leave if client.shows_only_inbox => client.link.leave(""),
        OverlayAction::Leave => {}
        OverlayAction::Dismiss(pane) => dismiss(view, client, pane),
        OverlayAction::Reply(pane, text) => reply(view, client, pane, text),
        OverlayAction::ChooseInDialog { pane, dialog, option } => {
            // The notice stays until the pane has moved on, and must not take a second answer meanwhile.
            client.keyboard.overlay.unsettle();
            let route = view.hosts.route_to(pane);
            tasks::and_tell(view.shared, client, move |shared| {
                let news = format!("Chose \"{}\".", dialog.options[option]);
                match route {
                    Some((connection, pane)) => connection.ask(Ask::Choose { pane, dialog, option })?,
                    None => panes::choose(shared, pane, &dialog, option, None)?,
                }
                Ok(news)
            });
        }
    }
    Ok(())
}

/// A session in tmux is brought forward there, and `cube inbox` then gets out of its way.
fn go_to(view: &mut View, client: &mut Client, pane: PaneId) {
    let outside_process = view.describe(pane).filter(|session| session.outside).and_then(|session| session.pid);
    let Some(pid) = outside_process else { return view.show(client, pane) };
    dismiss(view, client, pane);
    let id = client.id;
    let select = move |_: &Arc<Shared>| {
        tmux::select(&tmux::locate(pid).context("That session runs outside cube and tmux, in a terminal of its own.")?)
    };
    view.shared.in_background(select, move |server, selected| {
        server.with_client(id, |_, client| match selected {
            Ok(()) if client.shows_only_inbox => client.link.leave(""),
            Ok(()) => client.say("tmux now shows that session."),
            Err(error) => client.say_error(&error),
        });
    });
}

fn dismiss(view: &mut View, client: &Client, pane: PaneId) {
    remote::ask_quietly(view, client, pane, |pane| Ask::MarkSeen { pane });
    view.shared.update_broker(|broker, _| broker.mark_seen(pane));
    view.clients.redraw();
}

/// If the text cannot be sent, it goes to the clipboard.
fn reply(view: &mut View, client: &Client, pane: PaneId, text: String) {
    let session = view.describe(pane).or_else(|| Some(view.hosts.sessions.get(pane)?.info.clone()));
    let (id, prompt) = (client.id, text.clone());
    let send = move |shared: &Arc<Shared>| -> Result<String> {
        let SessionInfo { key, name, .. } = session.context("its session has ended")?;
        EveryHostApi(LocalApi(shared.clone())).send(&key, &prompt, SendAs::Prompt)?;
        let is_held =
            shared.read_broker(|broker| broker.directory().session(pane).is_some_and(Session::has_messages_waiting));
        Ok(if is_held {
            format!("{name} gets the reply once its input box is free; see its pane.")
        } else {
            format!("Sent to {name}.")
        })
    };
    view.shared.in_background(send, move |server, sent| {
        server.with_client(id, |view, client| match sent {
            Ok(news) => {
                dismiss(view, client, pane);
                client.say(&news);
            }
            Err(error) => {
                client.link.copy(&text);
                view.clients.set_copied(text);
                client.say_error(&error.context("The reply was copied, and not sent"));
            }
        });
    });
}

fn answer_request(view: &mut View, client: &Client, id: RequestId, answer: Answer) {
    let shared = view.shared.clone();
    let client = client.id;
    view.requests.answer(id, answer, move |done| {
        if let Err(error) = done {
            shared.post(move |server| server.with_client(client, |_, client| client.say_error(&error)));
        }
    });
}

/// Says in the form how many past calls its patterns would have covered.
fn count_covered(view: &View, client: &Client, id: RequestId, patterns: Vec<Suggestion>, scope: Scope) {
    let count_calls = move |shared: &Arc<Shared>| {
        if is_remote(id) {
            return ask_about(shared, id, RequestAsk::CountCovered { patterns, scope });
        }
        LocalApi(shared.clone()).count_covered(id, &patterns, scope)
    };
    tasks::latest_only(view.shared, client, count_calls, move |client, covered| {
        let note = match covered {
            Ok(covered) => format!("This would have covered {}.", count(covered, "past call")),
            Err(error) => format!("{error:#}"),
        };
        client.keyboard.overlay.note(id, note);
    });
}

/// Fills in what led to a request.
fn summarize(view: &View, id: RequestId) {
    let write_summary = move |shared: &Arc<Shared>| {
        let summary = if is_remote(id) {
            ask_about(shared, id, RequestAsk::Summarize)
        } else {
            LocalApi(shared.clone()).summarize(id)
        };
        foreign::message(&summary.unwrap_or_else(|error| format!("{error:#}")))
    };
    view.shared.in_background(write_summary, move |server, summary| {
        server.requests.set_background(id, summary);
        for client in server.clients.iter_mut() {
            client.keyboard.overlay.refresh(id);
        }
        server.clients.redraw();
    });
}
