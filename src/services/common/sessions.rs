//! Tells sessions apart, so that none is taken for another that has its name or claims its conversation.

use crate::call::{Origin, RequestId, is_remote};
use crate::protocol::SessionInfo;
use crate::services::api::{ServerApi, ServerHandles};

/// Names one conversation of one session. It stays the same when the session is renamed.
pub fn identity(session: &SessionInfo) -> String {
    format!("{} {}", session.key, session.conversation.as_deref().unwrap_or_default())
}

/// The session with this [`identity`].
pub fn find(api: &dyn ServerApi, wanted: &str) -> Option<SessionInfo> {
    api.sessions().into_iter().find(|session| identity(session) == wanted)
}

pub fn named(api: &dyn ServerApi, name: &str) -> Option<SessionInfo> {
    api.sessions().into_iter().find(|session| session.name == name)
}

/// The session that made a call. Another program's call has none, though a session may come to have its name.
pub fn requester(server: &ServerHandles, call: RequestId, name: &str) -> Option<SessionInfo> {
    if is_remote(call) {
        return server.api.sessions().into_iter().find(|session| session.name == name && session.host.is_some());
    }
    let row = server.audit.get(call).ok()??;
    if row.origin != Origin::Interactive {
        return None;
    }
    named(&*server.api, name)
}
