//! Opens dialogs, and acts on what is submitted in them.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ratatui::style::Style;
use terminput::Event;

use super::{Client, View, new_session, remote, review, tasks, undo};
use crate::audit::{CostReport, Row};
use crate::call::{Action, Decision, RequestId, Suggestion};
use crate::platform::process;
use crate::protocol::{Ask, Command, PaneId, UndoTarget};
use crate::server::processes::folder_name;
use crate::server::shared::Shared;
use crate::ui::dialog::{Body, Dialog, Progress};
use crate::ui::form::Form;
use crate::ui::help::help;
use crate::ui::overlay::edited;
use crate::ui::pager::Pager;

const SHELLS: [&str; 7] = ["sh", "bash", "zsh", "fish", "dash", "ksh", "nu"];

/// What submitting a dialog does.
pub enum Purpose {
    Reading,
    NewSession(new_session::Choices),
    Pick,
    Rename(PaneId),
    Close(Vec<PaneId>),
    MakeRule(Vec<Suggestion>),
    LetThrough(Box<Row>),
    Timeline,
    Review(review::Subject),
    Undo(UndoTarget),
    /// Another dialog takes its place, if this is still the very one that was opened for that.
    Waiting(Arc<()>),
}

pub fn handle(view: &mut View, client: &mut Client, event: &Event) {
    let Some((mut dialog, purpose)) = client.dialog.take() else { return };
    client.canvas.damage_all();
    match dialog.handle(event) {
        Progress::Cancelled => return,
        Progress::Open => {}
        Progress::Changed => match &dialog.body {
            Body::Timeline(timeline) => undo::load_diff(view, client, timeline),
            _ => preview(view.shared, client, &dialog, &purpose),
        },
        Progress::Submitted => match submit(view, client, &dialog, &purpose) {
            Ok(()) => return,
            // What was typed stays, to be mended.
            Err(error) => dialog.set_note(format!("{error:#}")),
        },
    }
    client.dialog = Some((dialog, purpose));
    review::follow(view, client);
}

fn open(client: &mut Client, title: impl Into<String>, body: Body, purpose: Purpose) {
    client.dialog = Some((Dialog::new(title, body), purpose));
}

fn text(paragraphs: &[&str]) -> Pager {
    let mut pager = Pager::default();
    for paragraph in paragraphs {
        pager.push(Style::new(), *paragraph);
    }
    pager
}

/// The rule that a filled-in form stands for: the patterns, then the action.
fn rule_yaml(shared: &Shared, suggestions: &[Suggestion], values: &[String]) -> Result<String> {
    let (action, patterns) = values.split_last().context("the form is empty")?;
    let action: Action = action.parse().map_err(anyhow::Error::msg)?;
    shared.rulebook.rule_yaml(&edited(suggestions, patterns), action)
}

/// Says under a rule that is being made how it would have changed the past.
fn preview(shared: &Arc<Shared>, client: &Client, dialog: &Dialog, purpose: &Purpose) {
    let Purpose::MakeRule(suggestions) = purpose else { return };
    let suggestions = suggestions.clone();
    let values = dialog.values();
    let replay = move |shared: &Arc<Shared>| {
        let yaml = rule_yaml(shared, &suggestions, &values)?;
        shared.rulebook.replay(&yaml, &shared.config())
    };
    tasks::latest_only(shared, client, replay, |client, replay| {
        if let Some((dialog, Purpose::MakeRule(_))) = &mut client.dialog {
            dialog.set_note(replay.map_or_else(|error| format!("{error:#}"), |replay| replay.summary()));
        }
    });
}

fn submit(view: &mut View, client: &mut Client, dialog: &Dialog, purpose: &Purpose) -> Result<()> {
    let values = dialog.values();
    match purpose {
        Purpose::Reading | Purpose::Review(_) | Purpose::Waiting(_) => {}
        Purpose::Timeline => {
            if let Body::Timeline(timeline) = &dialog.body {
                undo::open_preview(view, client, timeline.calls_to_undo());
            }
        }
        Purpose::Undo(target) => {
            if let Body::UndoPreview(preview) = &dialog.body {
                undo::carry_out(view, client, target.clone(), preview.on_obstacle);
            }
        }
        Purpose::NewSession(choices) => new_session::open(view, client, &values, *choices)?,
        Purpose::Pick => {
            if let Body::Menu(menu) = &dialog.body
                && let Some(pane) = menu.chosen()
            {
                view.show(client, pane);
            }
        }
        Purpose::Rename(pane) => view.shared.update_broker(|broker, _| broker.rename(*pane, &values[0]))?,
        Purpose::Close(panes) => close(view, client, panes),
        Purpose::MakeRule(suggestions) => {
            let yaml = rule_yaml(view.shared, suggestions, &values)?;
            tasks::and_tell(view.shared, client, move |shared| {
                shared.rulebook.append_rule(&yaml)?;
                Ok(format!("The rule is in {}.", shared.paths.abbreviate(&shared.paths.rules_file())))
            });
        }
        Purpose::LetThrough(row) => {
            let row = row.clone();
            tasks::and_tell(view.shared, client, move |shared| {
                shared.rulebook.let_through_once(&row.call, &row.session_id)?;
                Ok(format!("It will pass once. Ask {} to try it again.", row.session))
            });
        }
    }
    Ok(())
}

pub fn ask_for_name(view: &View, client: &mut Client, pane: PaneId) -> Result<()> {
    let name = view.panes.name_of(pane).context("The audit browser keeps its name.")?;
    open(client, "Rename", Body::Form(Form::default().text("Name", &name)), Purpose::Rename(pane));
    Ok(())
}

/// Panes that only show a shell's prompt close at once.
pub fn close_or_ask(view: &mut View, client: &mut Client, panes: Vec<PaneId>) {
    let warnings: Vec<_> = panes.iter().filter_map(|pane| what_still_runs(view, *pane)).collect();
    if warnings.is_empty() {
        close(view, client, &panes);
        return;
    }
    let title = if panes.len() == 1 { "Close this pane?" } else { "Close this tab?" };
    open(client, title, Body::Question(text(&[&warnings.join("\n")])), Purpose::Close(panes));
}

fn close(view: &mut View, client: &Client, panes: &[PaneId]) {
    for pane in panes {
        if view.hosts.sessions.get(*pane).is_some() {
            remote::ask_quietly(view, client, *pane, |pane| Ask::Command(Command::Kill { pane }));
        } else {
            view.panes.close(*pane);
        }
    }
}

fn what_still_runs(view: &View, pane: PaneId) -> Option<String> {
    if let Some(session) = view.hosts.sessions.get(pane) {
        return Some(format!("{} will end on {}.", session.info.own_name(), session.host));
    }
    let pty = view.panes.get(pane)?.pty()?;
    let name = view.panes.name_of(pane)?;
    let foreground = pty.foreground().unwrap_or(pty.pid);
    let words = process::arguments(foreground);
    let program = words.first().map(|program| folder_name(Path::new(program))).unwrap_or_default();
    let runs_no_script = words.iter().skip(1).all(|word| word.starts_with('-') && word != "-c");
    let is_at_prompt = foreground == pty.pid && SHELLS.contains(&program.as_str()) && runs_no_script;
    (!is_at_prompt).then(|| format!("{name} is still running {program}."))
}

pub fn show_help(view: &View, client: &mut Client) {
    let text = help(view.settings.keymap(), client.canvas.theme(view.settings.theme()), client.size.0);
    open(client, "Keys", Body::Text(text), Purpose::Reading);
}

pub fn show_costs(view: &View, client: &mut Client) {
    open(client, "Costs", Body::Costs(Box::default()), Purpose::Reading);
    load_costs(view.shared, client);
}

/// Fills a client's cost view, if it has one open.
pub fn load_costs(shared: &Arc<Shared>, client: &Client) {
    if !matches!(&client.dialog, Some((Dialog { body: Body::Costs(_), .. }, _))) {
        return;
    }
    tasks::latest_only(shared, client, cost_report, |client, report| {
        let Some((Dialog { body: Body::Costs(costs), .. }, _)) = &mut client.dialog else { return };
        match report {
            Ok(report) => costs.show(report),
            Err(error) => costs.fail(format!("{error:#}")),
        }
    });
}

fn cost_report(shared: &Arc<Shared>) -> Result<CostReport> {
    let mut report = shared.audit.cost_report()?;
    for project in &mut report.by_project {
        project.name = shared.paths.abbreviate(Path::new(&project.name));
    }
    Ok(report)
}

pub fn offer_rule(shared: &Arc<Shared>, client: &Client, id: RequestId) {
    open_about_row(shared, client, id, |shared, row| {
        let suggestions = shared.rulebook.patterns_for(&row.call);
        ensure!(!suggestions.is_empty(), "No simple pattern describes this call; write its rule in rules.yaml.");
        let mut form = Form::default();
        for suggestion in &suggestions {
            form = form.text(&suggestion.label, &suggestion.pattern);
        }
        let was_denied = row.outcome.is_some_and(|outcome| outcome.decision == Decision::Denied);
        let actions = if was_denied { &["deny", "ask", "allow"] } else { &["allow", "ask", "deny"] };
        Ok((Dialog::new("Make a rule", Body::Form(form.choice("action", actions))), Purpose::MakeRule(suggestions)))
    });
}

pub fn offer_to_let_through(shared: &Arc<Shared>, client: &Client, id: RequestId) {
    open_about_row(shared, client, id, |_, row| {
        ensure!(row.action == Action::Deny, "No rule blocked this call.");
        ensure!(!row.cut, "This call was too long to be stored whole, so it cannot be let through.");
        let why = format!("It was blocked: {}", row.why);
        let when = format!("It will run, unasked, the next time that {} tries exactly this.", row.session);
        let question = Body::Question(text(&[&row.call.summary(), "", &why, "", &when]));
        Ok((Dialog::new("Let this call through once?", question), Purpose::LetThrough(Box::new(row))))
    });
}

/// Reads a row of the audit off the loop, and opens the dialog that `build` makes about it.
fn open_about_row(
    shared: &Arc<Shared>,
    client: &Client,
    id: RequestId,
    build: fn(&Shared, Row) -> Result<(Dialog, Purpose)>,
) {
    let client = client.id;
    let read_and_build = move |shared: &Arc<Shared>| {
        let row = shared.audit.get(id)?.context("That row has been archived.")?;
        build(shared, row)
    };
    shared.in_background(read_and_build, move |server, built| {
        server.with_client(client, |view, client| match built {
            Ok((dialog, purpose)) => {
                preview(view.shared, client, &dialog, &purpose);
                client.dialog = Some((dialog, purpose));
                client.canvas.damage_all();
            }
            Err(error) => client.say_error(&error),
        });
    });
}
