//! Runs a command that the user has bound to a key. Each runs in a pane, so that cube knows it for the user's own.

use std::path::Path;

use anyhow::{Context, Result};

use super::{Client, View};
use crate::config::RunsIn;
use crate::mux::Axis;
use crate::protocol::NewPane;
use crate::server::panes::Placement;
use crate::server::processes::folder_name;
use crate::ui::frame::inside_box;

/// A pane closes with its program, which would take the words of a failure with it.
const STAY_AFTER_FAILURE: &str = r#"trap : INT; /bin/sh -c "$1"; status=$?; case $status in 0 | 130) exit ;; esac; printf '\nIt ended with status %s. Enter closes this.' $status; read -r line"#;

pub fn run(view: &mut View, client: &mut Client, index: usize) -> Result<()> {
    let own = view.settings.keymap().own_commands.get(index).context("That key has changed.")?;
    let session = view.focus(client).and_then(|pane| view.panes.name_of(pane)).unwrap_or_default();
    let mut environment = client.environment.clone();
    environment.push(("CUBE_SESSION".into(), session.into()));
    let command = match own.place {
        RunsIn::Background => vec!["/bin/sh", "-c", &own.run],
        _ => vec!["/bin/sh", "-c", STAY_AFTER_FAILURE, "sh", &own.run],
    };
    let command = command.into_iter().map(str::to_owned).collect();
    let request = NewPane { cwd: view.current_folder(client), command, environment, ..NewPane::default() };
    let placement = match own.place {
        RunsIn::Popup => Placement::Popup(inside_box(view.regions(client).popup())),
        RunsIn::Split => view.placement(client, Some(Axis::SideBySide)),
        RunsIn::Tab => view.placement(client, None),
        RunsIn::Background => Placement::Background,
    };
    let name = folder_name(Path::new(own.run.split_whitespace().next().unwrap_or_default()));
    let pane = view.panes.open_as(&name, request, placement)?;
    match own.place {
        RunsIn::Popup => client.popup = Some(pane),
        RunsIn::Split | RunsIn::Tab => view.show(client, pane),
        RunsIn::Background => {}
    }
    Ok(())
}
