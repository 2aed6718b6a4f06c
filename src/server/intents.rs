//! Does what a key or a click in the overlay asks for.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::Server;
use super::api::LocalApi;
use super::client::Client;
use super::shared::Shared;
use crate::text::count;
use crate::ui::actions::Verb;
use crate::ui::overlay::Intent;

impl Server {
    pub(super) fn carry_out(&mut self, client: &mut Client, intent: Intent) -> Result<()> {
        let client_id = client.id;
        match intent {
            Intent::Nothing => {}
            Intent::Say(message) => client.say(message),
            Intent::Stray => {
                let keymap = &self.appearance.keymap;
                let leave = keymap.verbs.label(Verb::Leave);
                let enter = keymap.enter_overlay;
                client.say(&format!("Not typed. {enter} to use the overlay's keys, {leave} to leave."));
            }
            Intent::Answer(id, answer) => {
                let shared = self.shared.clone();
                self.answer(id, answer, move |done| {
                    if let Err(error) = done {
                        shared.post(move |server| {
                            server.with_client(client_id, |_, client| client.say(&format!("{error:#}")))
                        });
                    }
                });
            }
            Intent::Count(id, patterns, scope) => {
                let caller = self.queue.get(id)?.1.asker.caller.clone();
                let covered = move |shared: &Arc<Shared>| {
                    shared.rulebook.covered_in_history(&patterns, scope, &caller, &shared.config())
                };
                self.in_latest(client, covered, move |client, covered| {
                    let note =
                        covered.map(|covered| format!("This would have covered {}.", count(covered, "past call")));
                    client.keyboard.overlay.note(id, note.unwrap_or_else(|error| format!("{error:#}")));
                });
            }
            Intent::AllowSimilar(id, patterns, scope, answer) => {
                // Whatever is typed next must not be taken for another answer to this request.
                client.keyboard.overlay.unsettle();
                self.for_client(client_id, move |shared| {
                    super::answers::allow_similar(shared, id, &patterns, scope, answer)?;
                    Ok("Similar calls are allowed; `cube grants` lists and revokes them.".into())
                });
            }
            Intent::SavePolicy { request, text, everywhere } => {
                let project = (!everywhere).then_some(self.queue.get(request)?.0.request.project.clone());
                self.for_client(client_id, move |shared| {
                    crate::services::judge::policies::add(&shared.paths, &text, project.as_deref())?;
                    let off = if shared.config().judge.enabled { "" } else { " The judge, which reads it, is off." };
                    Ok(format!("The policy is saved.{off}"))
                });
            }
            Intent::Summarize(id) => {
                let asker = &self.queue.get(id)?.1.asker;
                let transcript = match &asker.trace.subagent {
                    Some(subagent) => subagent.transcript.clone(),
                    None => asker.session.and_then(|session| self.describe(session)?.transcript),
                };
                let summarize = move |shared: &Arc<Shared>| {
                    transcript.map_or("There is no transcript.".into(), |file| {
                        crate::services::away::summarize(&LocalApi(shared.clone()), &file)
                    })
                };
                self.in_background(summarize, move |server, summary| {
                    server.queue.item_mut(id).into_iter().for_each(|item| item.background = Some(summary.clone()));
                    server.clients.values_mut().for_each(|client| client.keyboard.overlay.refresh(id));
                    server.changed = true;
                });
            }
            Intent::GoToPane(id) => {
                let session = self.queue.get(id)?.1.asker.session.context("This request comes from no pane.")?;
                self.show(client, session);
            }
        }
        Ok(())
    }
}
