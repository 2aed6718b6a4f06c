//! Reads a stored call in the short form that lists show.

use jiff::Timestamp;

use super::schema::{Parsed, Time, optional_name};
use crate::call::{Call, Class, Decision, RequestId, Responder};
use crate::shell::redact::Withheld;
use crate::text::mask::mask;

/// How many bytes of a call's summary a list gets.
const SUMMARY_LIMIT: usize = 1000;

/// What a list shows of a call.
#[derive(Debug, Clone, PartialEq)]
pub struct Brief {
    pub id: RequestId,
    pub time: Timestamp,
    pub session: String,
    pub tool: String,
    pub class: Class,
    /// The start of the call's summary: more than a screen is wide.
    pub command: String,
    /// `None` while it waits.
    pub decision: Option<Decision>,
    pub responder: Option<Responder>,
    pub succeeded: Option<bool>,
    /// Whether it changed anything that undo follows, or may have.
    pub has_changes: bool,
    pub confined: bool,
}

impl Brief {
    /// A file inside the project is named relative to it. A shell command is read whole, because its end may show
    /// that something near its start is a secret.
    pub(super) const COLUMNS: &str = "id, time, session, tool, class,
        CASE WHEN tool IN ('Bash', 'Monitor') THEN ifnull(input ->> 'command', command) || ''
            WHEN instr(command, project || '/') = 1 THEN substr(command, length(project) + 2)
            ELSE command END,
        decision, responder, succeeded, cwd, step IS NOT NULL, confined";

    /// Reads a row of [`Self::COLUMNS`].
    pub(super) fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let id = row.get(0)?;
        let Time(time) = row.get(1)?;
        let session = row.get(2)?;
        let tool: String = row.get(3)?;
        let Parsed(class) = row.get(4)?;
        let stored_summary: String = row.get(5)?;
        let decision = optional_name(row, 6)?;
        let responder = optional_name(row, 7)?;
        let succeeded = row.get(8)?;
        let cwd = row.get(9)?;
        let has_changes = row.get(10)?;
        let confined = row.get(11)?;

        let summary = masked_summary(&tool, &stored_summary, cwd);
        let command = summary[..summary.floor_char_boundary(SUMMARY_LIMIT)].to_owned();
        Ok(Self { id, time, session, tool, class, command, decision, responder, succeeded, has_changes, confined })
    }
}

/// Masks a stored summary again, since the release that wrote it may have known fewer secrets.
fn masked_summary(tool: &str, summary: &str, cwd: String) -> String {
    let call = Call { tool: tool.into(), ..Call::shell(summary, cwd) };
    if call.shell_command().is_none() {
        return mask(summary).into_owned();
    }
    let withheld = Withheld::from_past(&call);
    mask(&withheld.call.summary()).into_owned()
}
