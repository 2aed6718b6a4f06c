-- A turn is one prompt, with the calls that follow it in its conversation.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    conversation TEXT NOT NULL,
    prompt TEXT NOT NULL
);
CREATE INDEX turns_by_conversation ON turns (conversation);
ALTER TABLE calls ADD COLUMN turn INTEGER;

-- `step` names the call in the undo store. It is null for a call that cannot write, or that changed nothing.
ALTER TABLE calls ADD COLUMN step INTEGER;
-- A JSON array. It is null until the disk has been looked at.
ALTER TABLE calls ADD COLUMN changes TEXT;
ALTER TABLE calls ADD COLUMN undo_note TEXT;
ALTER TABLE calls ADD COLUMN undone INTEGER NOT NULL DEFAULT 0;

-- These are partial, so that a read writes to none of them.
CREATE INDEX steps_by_session ON calls (session_key) WHERE step IS NOT NULL;
CREATE INDEX steps_by_conversation ON calls (conversation) WHERE step IS NOT NULL;
CREATE INDEX steps_by_name ON calls (session) WHERE step IS NOT NULL;
