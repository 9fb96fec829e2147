-- Each engine that is at work, or that has died and has yet to be reaped. Every commit checks its own row.
CREATE TABLE engines (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- what `runs.owner` now holds; a later engine has a higher one
    token TEXT NOT NULL,                   -- names its files beside the database
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    daemon_pid INTEGER NOT NULL,           -- of its supervisor, or its own
    temporary INTEGER NOT NULL,            -- it works only on the runs that a command waits for
    state TEXT NOT NULL,                   -- running, draining or stopped
    started_at INTEGER NOT NULL,
    beat_at INTEGER NOT NULL,              -- when it last showed that it makes progress
    load INTEGER NOT NULL DEFAULT 0,       -- its runs that are not idle; kept only while it has peers
    lease INTEGER NOT NULL DEFAULT 0,      -- its own setting, by which it paces its heartbeat
    first_id INTEGER NOT NULL DEFAULT 0    -- if it has joined again, the id under which its code first came
);
-- An earlier release's engine that did not stop cleanly is reaped like any other.
INSERT INTO engines (id, token, host, pid, daemon_pid, temporary, state, started_at, beat_at)
SELECT DISTINCT owner, '', '', 0, 0, 0, 'running', 0, 0 FROM runs WHERE owner > 0;

-- What each engine has loaded, as JSON. Apart from `engines`, which every commit reads.
CREATE TABLE engine_code (
    engine INTEGER PRIMARY KEY,
    workflows TEXT NOT NULL,
    only TEXT,                             -- the workflows that it keeps to, if it does
    sources TEXT NOT NULL,                 -- the files that it loaded, each with the time of its last change
    declarations TEXT NOT NULL             -- its catalog entries, queues and schedules
);

-- The workflows and schedules that belong to another application than the one that the settings load.
CREATE TABLE declarers (
    kind TEXT NOT NULL,                    -- workflow or schedule
    name TEXT NOT NULL,
    application TEXT NOT NULL,             -- only its engines remove the definition
    PRIMARY KEY (kind, name)
) WITHOUT ROWID;

CREATE TABLE identity (
    identity TEXT NOT NULL,
    moved_to TEXT                          -- the server that it has been moved to
);
INSERT INTO identity (identity) SELECT identity FROM engine;
DROP TABLE engine;

-- How many steps of each queue each engine has been let through, and how many of those have yet to start.
CREATE TABLE permits (
    queue TEXT NOT NULL,
    engine INTEGER NOT NULL,
    out INTEGER NOT NULL,
    unstarted INTEGER NOT NULL,
    PRIMARY KEY (queue, engine)
) WITHOUT ROWID;

-- The runs that each temporary engine may touch.
CREATE TABLE scopes (
    engine INTEGER NOT NULL,
    run INTEGER NOT NULL,
    PRIMARY KEY (engine, run)
) WITHOUT ROWID;

-- A revoke now names the engine that it is for, in `operation`.
DELETE FROM inbox WHERE kind = 'revoke';

-- What a run that no engine has waits for, where a message must not wake it: its start, a retry or a key.
ALTER TABLE runs ADD COLUMN held_for TEXT DEFAULT 'start';
UPDATE runs SET held_for = CASE
    WHEN timed_from IS NOT NULL THEN NULL
    WHEN retries > 0 AND wake_at IS NOT NULL THEN 'retry'
    WHEN seq IN (SELECT run FROM singletons WHERE NOT holds) THEN 'key'
    ELSE 'start' END
WHERE finished_at IS NULL;

-- The engines whose code the run does not fit, as ",3,5,". It is blocked once there is no other to try.
ALTER TABLE runs ADD COLUMN misfits TEXT;
CREATE INDEX runs_with_misfits ON runs (misfits) WHERE misfits IS NOT NULL;
-- The engine in which a thread of the run may still act. No other takes the run, or its undo could come first.
ALTER TABLE runs ADD COLUMN pinned_to INTEGER;
CREATE INDEX runs_pinned ON runs (pinned_to) WHERE pinned_to IS NOT NULL;

-- `ready` now says why: 1 a cancel, 2 a message, 3 a timer, 4 begun work that goes on, 5 new.
UPDATE runs SET ready = iif(ready = 2, 5, iif(status = 'cancelling', 1, 4)) WHERE ready IS NOT NULL;
DROP INDEX runs_ready;
CREATE INDEX runs_ready ON runs (ready, workflow, priority DESC) WHERE ready IS NOT NULL;

-- The calls from an application's outbox that have been made. Its process and any engine may each try the same one.
CREATE TABLE deliveries (
    token TEXT PRIMARY KEY,
    outbox TEXT NOT NULL,
    at INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX deliveries_by_age ON deliveries (outbox, at);
