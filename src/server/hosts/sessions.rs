//! The sessions of other hosts. They keep their places in the tabs while their link is down.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::call::Forward;
use crate::protocol::{HostedSession, PaneId, SessionInfo};
use crate::remote::{Connection, Port, foreign};
use crate::server::panes::Panes;
use crate::ui::overlay::Notice;

/// Each takes one of this server's descriptors.
const MOST_PORTS_OF_A_HOST: usize = 32;
/// Keeps the ids of remote notices apart from those of local ones.
const FIRST_NOTICE: u64 = 1 << 62;

pub struct RemoteSession {
    pub host: String,
    /// As its host has it.
    pub own_key: String,
    pub info: SessionInfo,
    /// With the number that its host gave it.
    notice: Option<(u64, Arc<Notice>)>,
    /// By the host's port.
    ports: BTreeMap<u16, Port>,
}

/// Enough for a pane to keep its place, and the keyboard, through a restart.
#[derive(Serialize, Deserialize)]
pub struct HandedSession {
    pane: PaneId,
    host: String,
    own_key: String,
    info: SessionInfo,
}

#[derive(Default)]
pub struct RemoteSessions {
    sessions: BTreeMap<PaneId, RemoteSession>,
    notices_made: u64,
}

/// A local workspace is an absolute path, so it is never taken for one of these.
fn workspace_on(host: &str, project: &Path) -> PathBuf {
    format!("{host}:{}", project.display()).into()
}

/// The host and the folder of a remote workspace.
pub fn host_of_workspace(workspace: &Path) -> Option<(&str, &Path)> {
    let (host, folder) = workspace.to_str().filter(|_| workspace.is_relative())?.split_once(':')?;
    Some((host, Path::new(folder)))
}

impl RemoteSessions {
    pub fn get(&self, pane: PaneId) -> Option<&RemoteSession> {
        self.sessions.get(&pane)
    }

    pub fn all(&self) -> impl Iterator<Item = (PaneId, &SessionInfo)> {
        self.sessions.iter().map(|(pane, session)| (*pane, &session.info))
    }

    pub fn list(&self) -> Vec<SessionInfo> {
        let mut listed: Vec<_> = self.all().map(|(_, info)| info.clone()).collect();
        listed.sort_by(|one, other| one.host.cmp(&other.host));
        listed
    }

    pub fn named(&self, name: &str) -> Option<PaneId> {
        self.all().find(|(_, info)| info.name == name).map(|(pane, _)| pane)
    }

    pub fn with_key(&self, host: &str, own_key: &str) -> Option<PaneId> {
        let mut sessions = self.sessions.iter();
        sessions.find(|(_, session)| session.host == host && session.own_key == own_key).map(|(pane, _)| *pane)
    }

    pub fn notices(&self) -> impl Iterator<Item = Arc<Notice>> {
        let reachable = self.sessions.values().filter(|session| !session.info.unreachable);
        reachable.filter_map(|session| Some(session.notice.as_ref()?.1.clone()))
    }

    /// A new session gets a tab, but never the keyboard.
    pub fn update(&mut self, host: &str, connection: &Arc<Connection>, hosted: HostedSession, panes: &mut Panes) {
        let own_key = hosted.info.key.clone();
        let mut info = foreign::session(host, hosted.info);
        let pane = self.with_key(host, &own_key).unwrap_or_else(|| {
            let workspace = (!info.outside).then(|| workspace_on(host, &info.project));
            panes.add_remote(workspace.as_deref())
        });
        let (last_notice, last_ports) =
            self.sessions.remove(&pane).map(|last| (last.notice, last.ports)).unwrap_or_default();

        let notice = hosted.notice.map(|(number, news)| {
            let last = last_notice.filter(|(known, _)| *known == number).map(|(_, last)| last);
            let id = last.as_ref().map_or_else(|| self.next_notice_id(), |last| last.id);
            let notice = Notice { id, pane, session: info.name.clone(), folder: info.cwd.clone(), news };
            (number, last.filter(|last| **last == notice).unwrap_or_else(|| Arc::new(notice)))
        });
        let ports = self.forward(host, connection, &mut info.ports, last_ports);
        self.sessions.insert(pane, RemoteSession { host: host.into(), own_key, info, notice, ports });
    }

    fn next_notice_id(&mut self) -> u64 {
        self.notices_made += 1;
        FIRST_NOTICE + self.notices_made
    }

    /// Gives each of a session's ports one of this machine's, and changes `listed` to name that.
    fn forward(
        &self,
        host: &str,
        connection: &Arc<Connection>,
        listed: &mut Vec<Forward>,
        mut known: BTreeMap<u16, Port>,
    ) -> BTreeMap<u16, Port> {
        let of_others = self.sessions.values().filter(|other| other.host == host).map(|other| other.ports.len());
        listed.truncate(MOST_PORTS_OF_A_HOST.saturating_sub(of_others.sum()));
        let mut ports = BTreeMap::new();
        listed.retain_mut(|forward| {
            let on_host = forward.outside;
            let Some(port) = known.remove(&on_host).or_else(|| connection.forward(on_host).ok()) else { return false };
            forward.outside = port.number;
            ports.insert(on_host, port);
            true
        });
        ports
    }

    pub fn mark_unreachable(&mut self, host: &str) {
        for session in self.sessions.values_mut().filter(|session| session.host == host) {
            session.info.unreachable = true;
        }
    }

    /// Returns their panes.
    pub fn remove_where(&mut self, is_gone: impl Fn(&RemoteSession) -> bool, panes: &mut Panes) -> Vec<PaneId> {
        let gone: Vec<_> = self.sessions.extract_if(.., |_, session| is_gone(session)).map(|(pane, _)| pane).collect();
        for pane in &gone {
            panes.close(*pane);
        }
        gone
    }

    pub fn hand_over(&self) -> Vec<HandedSession> {
        let handed = |(pane, session): (&PaneId, &RemoteSession)| HandedSession {
            pane: *pane,
            host: session.host.clone(),
            own_key: session.own_key.clone(),
            info: SessionInfo { unreachable: true, ports: Vec::new(), ..session.info.clone() },
        };
        self.sessions.iter().map(handed).collect()
    }

    pub fn take_over(&mut self, handed: Vec<HandedSession>) {
        for HandedSession { pane, host, own_key, info } in handed {
            self.sessions.insert(pane, RemoteSession { host, own_key, info, notice: None, ports: BTreeMap::new() });
        }
    }
}
