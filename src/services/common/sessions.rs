//! Tells sessions apart, so that none is taken for another that has its name or claims its conversation.

use crate::call::{Origin, RequestId};
use crate::protocol::SessionInfo;
use crate::services::api::ServerApi;

/// Names one conversation of one session. It stays the same when the session is renamed.
pub fn identity(session: &SessionInfo) -> String {
    format!("{} {}", session.key, session.conversation.as_deref().unwrap_or_default())
}

/// By its [`identity`].
pub fn find(server: &dyn ServerApi, wanted: &str) -> Option<SessionInfo> {
    server.sessions().into_iter().find(|session| identity(session) == wanted)
}

pub fn named(server: &dyn ServerApi, name: &str) -> Option<SessionInfo> {
    server.sessions().into_iter().find(|session| session.name == name)
}

/// The session that made a call. Another program's call has none, though a session may come to have its name.
pub fn asker(server: &dyn ServerApi, call: RequestId, name: &str) -> Option<SessionInfo> {
    let by_program = server.audit().get(call).is_ok_and(|row| row.is_some_and(|row| row.origin != Origin::Interactive));
    named(server, name).filter(|_| !by_program)
}
