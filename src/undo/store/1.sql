-- Times are microseconds since 1970.

-- A small content is in `data`, compressed with LZ4. A large one has none, and is a file in `large/`.
CREATE TABLE contents (
    id BLOB NOT NULL UNIQUE,
    added INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    data BLOB
);

-- `body` is the whole step, in postcard's format. The other columns repeat what it is looked up by.
CREATE TABLE steps (
    id INTEGER NOT NULL UNIQUE,
    began INTEGER NOT NULL,
    ended INTEGER,
    conversation TEXT NOT NULL,
    is_reported INTEGER NOT NULL,
    is_compared INTEGER NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX steps_by_end ON steps (ended);
CREATE INDEX unreported_steps ON steps (conversation) WHERE NOT is_reported;
CREATE INDEX uncompared_steps ON steps (ended) WHERE NOT is_compared;

-- What an agent has yet to be told about an undo.
CREATE TABLE notices (conversation TEXT NOT NULL, added INTEGER NOT NULL, text TEXT NOT NULL);

-- `epoch` changes whenever contents are deleted, which tells every server to check what it remembers of them.
CREATE TABLE state (epoch INTEGER NOT NULL, large_bytes INTEGER NOT NULL);
INSERT INTO state VALUES (random(), 0);
