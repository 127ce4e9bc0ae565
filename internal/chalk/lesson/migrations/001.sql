CREATE TABLE lessons (
    id          TEXT PRIMARY KEY,
    state       TEXT NOT NULL,
    repo_root   TEXT NOT NULL,
    repo_remote TEXT NOT NULL,
    repo_name   TEXT NOT NULL,
    ticket      TEXT NOT NULL,
    created_ms  BIGINT NOT NULL,
    reason      TEXT NOT NULL,
    output      TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    first_error TEXT NOT NULL,
    note        TEXT NOT NULL,
    author      TEXT NOT NULL,
    scope       TEXT NOT NULL,
    rule        TEXT NOT NULL
);

-- The index of resolved lessons. A place is a repository's key, or '' for everywhere.
CREATE TABLE terms (
    term       TEXT NOT NULL,
    place      TEXT NOT NULL,
    created_ms BIGINT NOT NULL,
    lesson     TEXT NOT NULL,
    PRIMARY KEY (term, place, created_ms, lesson)
);
CREATE INDEX terms_of_lesson ON terms (lesson);

-- A row for each session of a ticket. Its record is JSON, as in the ticket's run files.
CREATE TABLE sessions (
    id          TEXT PRIMARY KEY,
    repo_root   TEXT NOT NULL,
    repo_remote TEXT NOT NULL,
    repo_name   TEXT NOT NULL,
    ticket      TEXT NOT NULL,
    started_ms  BIGINT NOT NULL,
    record      TEXT NOT NULL
);
