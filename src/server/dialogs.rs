//! Opens dialogs, and acts on what is submitted in them.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ratatui::style::Style;
use terminput::Event;

use super::Server;
use super::client::{Client, ClientId};
use super::shared::Shared;
use crate::audit::Row;
use crate::call::{Action, Decision, RequestId, Suggestion};
use crate::mux::PaneId;
use crate::platform::{git, process};
use crate::protocol::NewPane;
use crate::ui::dialog::{Body, Dialog, Progress};
use crate::ui::form::Form;
use crate::ui::frame::state_mark;
use crate::ui::help::help;
use crate::ui::menu::Menu;
use crate::ui::overlay::edited;
use crate::ui::pager::Pager;

pub enum Purpose {
    Reading,
    NewSession,
    Pick,
    Rename(PaneId),
    Close(Vec<PaneId>),
    MakeRule(Vec<Suggestion>),
    LetThrough(Box<Row>),
}

const SHELLS: [&str; 7] = ["sh", "bash", "zsh", "fish", "dash", "ksh", "nu"];

fn text(paragraphs: &[&str]) -> Pager {
    let mut pager = Pager::default();
    paragraphs.iter().for_each(|paragraph| pager.push(Style::new(), *paragraph));
    pager
}

/// The rule that a filled-in form stands for: the patterns, then the action.
fn rule_yaml(shared: &Shared, suggestions: &[Suggestion], values: &[String]) -> Result<String> {
    let (action, patterns) = values.split_last().context("the form is empty")?;
    shared.rulebook.rule_yaml(&edited(suggestions, patterns), action.parse::<Action>().map_err(anyhow::Error::msg)?)
}

impl Server {
    pub(super) fn dialog_event(&mut self, client: &mut Client, event: &Event) -> Result<()> {
        let Some((mut dialog, purpose)) = client.dialog.take() else { return Ok(()) };
        client.canvas.all_changed = true;
        match dialog.handle(event) {
            Progress::Cancelled => return Ok(()),
            Progress::Open => {}
            Progress::Changed => self.preview(client, &dialog, &purpose),
            Progress::Submitted => match self.submit(client, &dialog, &purpose) {
                Ok(()) => return Ok(()),
                // What was typed stays, to be mended.
                Err(error) => dialog.set_note(format!("{error:#}")),
            },
        }
        client.dialog = Some((dialog, purpose));
        Ok(())
    }

    fn preview(&self, client: &Client, dialog: &Dialog, purpose: &Purpose) {
        let Purpose::MakeRule(suggestions) = purpose else { return };
        let (suggestions, values) = (suggestions.clone(), dialog.values());
        let replay = move |shared: &Arc<Shared>| {
            shared.rulebook.replay(&rule_yaml(shared, &suggestions, &values)?, &shared.config())
        };
        self.in_latest(client, replay, |client, replay| {
            if let Some((dialog, Purpose::MakeRule(_))) = &mut client.dialog {
                dialog.set_note(replay.map_or_else(|error| format!("{error:#}"), |replay| replay.summary()));
            }
        });
    }

    fn submit(&mut self, client: &mut Client, dialog: &Dialog, purpose: &Purpose) -> Result<()> {
        let values = dialog.values();
        let given = |index: usize| Some(values[index].clone()).filter(|value| !value.is_empty());
        match (purpose, &dialog.body) {
            (Purpose::NewSession, _) => {
                let folder = Path::new(&values[0]);
                let cwd = if folder.starts_with("~") {
                    self.shared.paths.expand(folder)
                } else {
                    self.current_folder(client).join(folder)
                };
                let environment = client.environment.clone();
                let request = NewPane {
                    cwd,
                    name: given(1),
                    prompt: given(2),
                    worktree: given(3),
                    environment,
                    ..NewPane::default()
                };
                let pane = self.open_pane(request, self.placement(client, None))?;
                self.show(client, pane);
            }
            (Purpose::Pick, Body::Menu(menu)) => menu.chosen().into_iter().for_each(|pane| self.show(client, pane)),
            (Purpose::Rename(pane), _) => self.rename(*pane, &values[0])?,
            (Purpose::Close(panes), _) => panes.iter().for_each(|pane| self.close_pane(*pane)),
            (Purpose::MakeRule(suggestions), _) => {
                let yaml = rule_yaml(&self.shared, suggestions, &values)?;
                self.for_client(client.id, move |shared| {
                    shared.rulebook.append_rule(&yaml)?;
                    Ok(format!("The rule is in {}.", shared.paths.abbreviate(&shared.paths.rules_file())))
                });
            }
            (Purpose::LetThrough(row), _) => {
                let row = row.clone();
                self.for_client(client.id, move |shared| {
                    shared.rulebook.let_through_once(&row.call, &row.session_id)?;
                    Ok(format!("It will pass once. Ask {} to try it again.", row.session))
                });
            }
            (Purpose::Reading | Purpose::Pick, _) => {}
        }
        Ok(())
    }

    pub(super) fn ask_for_session(&self, client: &mut Client) {
        let here = self.current_folder(client);
        let recent = self.recent_folders.iter().filter(|folder| **folder != here);
        let folders: Vec<_> =
            [&here].into_iter().chain(recent).map(|folder| self.shared.paths.abbreviate(folder)).collect();
        let form = Form::default().text_with_offers("Folder", &folders[0], folders.clone());
        let form =
            form.text("Name (optional)", "").text("First prompt (optional)", "").text("Git worktree (optional)", "");
        client.dialog = Some((Dialog::new("New session", Body::Form(form)), Purpose::NewSession));
    }

    pub(super) fn pick_session(&self, client: &mut Client) {
        let line = |(id, info): (PaneId, crate::protocol::SessionInfo)| {
            let (mark, folder) =
                (state_mark(&self.appearance.theme, info.state).0, self.shared.paths.abbreviate(&info.cwd));
            let (folder, branch) = (crate::text::clip_start(&folder, 28), info.branch.unwrap_or_default());
            (id, format!("{mark} {:20} {:10} {folder} {branch}", info.name, info.state))
        };
        let menu = Menu::new(self.describe_all().into_iter().map(line).collect(), self.focus(client));
        client.dialog = Some((Dialog::new("Sessions", Body::Menu(menu)), Purpose::Pick));
    }

    pub(super) fn ask_for_name(&self, client: &mut Client, pane: PaneId) -> Result<()> {
        let name = self.describe(pane).context("The audit browser keeps its name.")?.name;
        client.dialog =
            Some((Dialog::new("Rename", Body::Form(Form::default().text("Name", &name))), Purpose::Rename(pane)));
        Ok(())
    }

    pub(super) fn close_or_ask(&mut self, client: &mut Client, panes: Vec<PaneId>) {
        let busy = |id: &PaneId| {
            let (pty, name) = (self.panes.get(id)?.pty.as_ref()?, self.describe(*id)?.name);
            let foreground = pty.foreground().unwrap_or(pty.pid);
            let words = process::arguments(foreground);
            let program =
                words.first().map(|program| super::directory::folder_name(Path::new(program))).unwrap_or_default();
            let is_prompt = SHELLS.contains(&program.as_str())
                && words[1..].iter().all(|word| word.starts_with('-') && word != "-c");
            (!is_prompt || foreground != pty.pid).then(|| format!("{name} is still running {program}."))
        };
        let busy: Vec<_> = panes.iter().filter_map(busy).collect();
        if busy.is_empty() {
            return panes.into_iter().for_each(|pane| self.close_pane(pane));
        }
        let title = if panes.len() == 1 { "Close this pane?" } else { "Close this tab?" };
        client.dialog = Some((Dialog::new(title, Body::Question(text(&[&busy.join("\n")]))), Purpose::Close(panes)));
    }

    pub(super) fn show_help(&self, client: &mut Client) {
        let text = help(&self.appearance.keymap, client.canvas.theme(&self.appearance.theme), client.size.0);
        client.dialog = Some((Dialog::new("Keys", Body::Text(text)), Purpose::Reading));
    }

    pub(super) fn show_costs(&self, client: &mut Client) {
        client.dialog = Some((Dialog::new("Costs", Body::Costs(Box::default())), Purpose::Reading));
        self.load_costs(client);
    }

    /// Fills a client's cost view, if it has one open.
    pub(super) fn load_costs(&self, client: &Client) {
        if let Some((Dialog { body: Body::Costs(_), .. }, _)) = &client.dialog {
            self.in_latest(
                client,
                |shared| -> Result<_> {
                    let mut report = shared.audit.cost_report()?;
                    report
                        .by_project
                        .iter_mut()
                        .for_each(|share| share.name = shared.paths.abbreviate(Path::new(&share.name)));
                    Ok(report)
                },
                |client, report| match (report, &mut client.dialog) {
                    (Ok(report), Some((Dialog { body: Body::Costs(view), .. }, _))) => view.show(report),
                    (Err(error), Some((Dialog { body: Body::Costs(view), .. }, _))) => view.fail(format!("{error:#}")),
                    _ => {}
                },
            );
        }
    }

    pub(super) fn show_diff(&self, client: &mut Client, pane: PaneId) -> Result<()> {
        let (info, folder) = self.describe(pane).zip(self.folder_of(pane)).context("This pane has no folder.")?;
        let (title, theme) = (format!("Changes in {}", info.name), client.canvas.theme(&self.appearance.theme).clone());
        client.dialog = Some((Dialog::new(title, Body::Text(text(&["Asking git…"]))), Purpose::Reading));
        self.in_latest(
            client,
            move |_| git::changes(&folder),
            move |client, changes| {
                if let Some((Dialog { body: Body::Text(shown), .. }, Purpose::Reading)) = &mut client.dialog {
                    *shown = Pager::default();
                    shown.push_diff(&theme, changes.unwrap_or_else(|error| format!("{error:#}")));
                }
            },
        );
        Ok(())
    }

    /// Reads a row of the audit off the loop, and opens the dialog that `make` builds about it.
    fn dialog_about(&self, client: ClientId, id: RequestId, make: fn(&Shared, Row) -> Result<(Dialog, Purpose)>) {
        let build =
            move |shared: &Arc<Shared>| make(shared, shared.audit.get(id)?.context("That row has been archived.")?);
        self.in_background(build, move |server, built| {
            server.with_client(client, |server, client| match built {
                Ok((dialog, purpose)) => {
                    server.preview(client, &dialog, &purpose);
                    (client.dialog, client.canvas.all_changed) = (Some((dialog, purpose)), true);
                }
                Err(error) => client.say(&format!("{error:#}")),
            });
        });
    }

    pub(super) fn offer_rule(&self, client: ClientId, id: RequestId) {
        self.dialog_about(client, id, |shared, row| {
            let suggestions = shared.rulebook.patterns_for(&row.call);
            ensure!(!suggestions.is_empty(), "No simple pattern describes this call; write its rule in rules.yaml.");
            let form = suggestions.iter().fold(Form::default(), |form, offer| form.text(&offer.label, &offer.pattern));
            let denied = row.outcome.is_some_and(|outcome| outcome.decision == Decision::Denied);
            let form =
                form.choice("action", if denied { &["deny", "ask", "allow"] } else { &["allow", "ask", "deny"] });
            Ok((Dialog::new("Make a rule", Body::Form(form)), Purpose::MakeRule(suggestions)))
        });
    }

    pub(super) fn offer_to_let_through(&self, client: ClientId, id: RequestId) {
        self.dialog_about(client, id, |_, row| {
            ensure!(row.action == Action::Deny, "No rule blocked this call.");
            ensure!(!row.cut, "This call was too long to be stored whole, so it cannot be let through.");
            let when = format!("It will run, unasked, the next time that {} tries exactly this.", row.session);
            let question = text(&[&row.call.summary(), "", &format!("It was blocked: {}", row.why), "", &when]);
            Ok((
                Dialog::new("Let this call through once?", Body::Question(question)),
                Purpose::LetThrough(Box::new(row)),
            ))
        });
    }
}
