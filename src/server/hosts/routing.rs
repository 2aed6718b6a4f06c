//! Takes a command or an answer to the host that it is for. All of this waits for that host, so none is for the loop.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::call::{Answer, RequestId, RequestName};
use crate::protocol::{Ask, Command, Progress, RequestAsk};
use crate::remote::{Connection, foreign};
use crate::server::shared::Shared;
use crate::text::visible_lines;

/// A pane of another host.
pub struct Remote {
    host: String,
    connection: Arc<Connection>,
    /// Its name or key there.
    pub pane: String,
}

impl Remote {
    /// `None` unless the name starts with a host's, and no session here has it.
    pub fn named(shared: &Shared, name: &str) -> Option<Self> {
        let (host, pane) = name.split_once(':')?;
        if shared.read_broker(|broker| broker.directory().is_name_taken(name)) {
            return None;
        }
        Some(Self { host: host.into(), connection: connection(shared, host).ok()?, pane: pane.into() })
    }

    /// Has the host carry out a command about this pane.
    pub fn carry_out(self, mut command: Command) -> Result<Value> {
        *command.pane_mut().context("that command is about no pane")? = self.pane;
        let is_capture = matches!(command, Command::Capture { .. });
        let reply: Value = self.connection.ask(Ask::Command(command))?;
        // A local screen holds no control character, and is printed as it is.
        Ok(if is_capture { visible_lines(reply.as_str().unwrap_or_default()).into() } else { reply })
    }
}

fn connection(shared: &Shared, host: &str) -> Result<Arc<Connection>> {
    let host = host.to_owned();
    shared.ask(move |server| server.hosts.connection(&host))?
}

/// The name of a pane that was opened comes back as this side writes it.
pub fn ask_host(shared: &Shared, host: &str, ask: Ask) -> Result<Value> {
    let opens_pane = matches!(ask, Ask::Open(_) | Ask::Fork { .. });
    let reply: Value = connection(shared, host)?.ask(ask)?;
    Ok(if opens_pane { foreign::name(host, reply.as_str().unwrap_or_default()).into() } else { reply })
}

/// `id` is the one that the request has here.
pub fn ask_about<T: DeserializeOwned>(shared: &Shared, id: RequestId, ask: RequestAsk) -> Result<T> {
    let (connection, ask) = shared.ask(move |server| server.hosts.ask_about(id, ask))??;
    connection.ask(ask)
}

/// Returns once the answer is in the host's audit.
pub fn answer(shared: &Shared, name: RequestName, answer: Answer) -> Result<()> {
    let id = shared.ask(move |server| server.hosts.request_named(&name))??;
    ask_about(shared, id, RequestAsk::Answer(answer))
}

/// In the order of `panes`, which may be of any hosts.
pub fn progress_of(shared: &Shared, panes: &[String]) -> Result<Vec<Progress>> {
    let mut progress = BTreeMap::new();
    let mut by_host: BTreeMap<Option<String>, Vec<(usize, String)>> = BTreeMap::new();
    for (index, name) in panes.iter().enumerate() {
        let (host, pane) =
            Remote::named(shared, name).map_or((None, name.clone()), |remote| (Some(remote.host), remote.pane));
        by_host.entry(host).or_default().push((index, pane));
    }
    for (host, named) in by_host {
        let (indices, panes): (Vec<_>, Vec<_>) = named.into_iter().unzip();
        let found = match host {
            Some(host) => remote_progress(shared, &host, panes)?,
            None => shared.ask(move |server| server.panes.progress_of(&panes))??,
        };
        progress.extend(indices.into_iter().zip(found));
    }
    Ok(progress.into_values().collect())
}

fn remote_progress(shared: &Shared, host: &str, panes: Vec<String>) -> Result<Vec<Progress>> {
    let wanted = panes.len();
    let mut found: Vec<Progress> = connection(shared, host)?.ask(Ask::Command(Command::Progress { panes }))?;
    ensure!(found.len() == wanted, "the reply of {host} cannot be read");
    for progress in &mut found {
        progress.session = progress.session.take().map(|session| foreign::session(host, session));
    }
    Ok(found)
}
