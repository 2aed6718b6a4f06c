//! Whether the user is there, and getting their attention when they are not looking.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::Server;
use super::chores::Chore;
use super::client::Client;
use crate::mux::PaneId;
use crate::platform::process;
use crate::protocol::{Presence, ServerEvent, Service};
use crate::terminal::notification;
use crate::text::clip;

const NOTIFIER_TIME: Duration = Duration::from_secs(10);

/// One that hangs is ended with all that it started, as each holds a thread that other work needs.
fn run_notifier(mut command: Command) -> Result<()> {
    let mut notifier = command.process_group(0).spawn()?;
    let Some(status) = process::wait_within(&mut notifier, NOTIFIER_TIME)? else {
        killpg(Pid::from_raw(notifier.id() as i32), Signal::SIGKILL)?;
        notifier.wait()?;
        bail!("it was still running after {} s, and was ended", NOTIFIER_TIME.as_secs());
    };
    ensure!(status.success(), "{status}");
    Ok(())
}

fn is_looking(client: &Client, session: Option<PaneId>) -> bool {
    client.focused && session.is_some_and(|session| client.shows(session))
}

impl Server {
    pub(super) fn call_for_attention(&mut self, session: Option<PaneId>, title: &str, detail: &str) {
        self.notify_clients(session, title, detail);
        let unseen = !self.clients.values().any(|client| is_looking(client, session));
        let Some(script) = self.config.notify.command.clone().filter(|_| unseen) else { return };
        let mut command = Command::new("/bin/sh");
        // The texts go in variables, so that the shell never reads them as code.
        command.args(["-c", &script]).env_clear().envs(self.environment.clone());
        command.env("CUBE_TITLE", title).env("CUBE_MESSAGE", clip(detail, 200));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        self.in_background(
            move |_| run_notifier(command),
            |server, ran| {
                server.set_trouble("notify", ran.err().map(|error| format!("notify.command failed: {error:#}")))
            },
        );
    }

    pub(super) fn notify_clients(&mut self, session: Option<PaneId>, title: &str, detail: &str) {
        for client in self.clients.values_mut().filter(|client| !is_looking(client, session)) {
            if self.config.notify.bell {
                client.emit(b"\x07");
            }
            if self.config.notify.desktop {
                let program = client.variable("TERM_PROGRAM").or(client.variable("TERM")).unwrap_or_default();
                client.emit(&notification(&format!("cube: {title}"), &clip(detail, 200), program));
            }
        }
    }

    /// The session whose request is oldest, or else whose news has gone unseen longest.
    pub(super) fn longest_waiting(&self) -> Option<PaneId> {
        let asking = self.queue.iter().filter_map(|(_, held)| held.asker.session);
        let unseen = self
            .sessions
            .iter()
            .filter(|(id, _)| self.panes.contains_key(id))
            .filter_map(|(id, session)| Some((session.unseen_since?, *id)));
        asking.into_iter().find(|id| self.panes.contains_key(id)).or_else(|| unseen.min().map(|(_, id)| id))
    }

    pub(super) fn set_presence(&mut self, presence: Presence) {
        self.presence = presence;
        self.changed = true;
    }

    pub(super) fn check_presence(&mut self) {
        let listens = !self.clients.is_empty() || self.reachable.iter().any(|service| *service != Service::Judge);
        self.shared.somebody_listens.store(listens, Ordering::SeqCst);
        let idle_after = Duration::from_secs(self.config.telegram.idle_seconds.into());
        let away = match self.presence {
            Presence::Auto => self.clients.is_empty() || self.last_input.elapsed() >= idle_after,
            said => said == Presence::Away,
        };
        if !away && self.presence == Presence::Auto {
            self.chores.schedule_at(Chore::CheckPresence, self.last_input + idle_after);
        }
        if away != std::mem::replace(&mut self.away, away) {
            if away && self.reachable.contains(&Service::Telegram) {
                self.restart_clocks();
            }
            self.announce(ServerEvent::Away(away));
        }
    }
}
