-- Times are epoch milliseconds. Columns that hold JSON are TEXT, so that SQLite leaves numbers in them alone.

-- The one engine that may commit. Each new one raises the epoch, and every commit checks it.
CREATE TABLE engine (
    identity TEXT NOT NULL DEFAULT (lower(hex(randomblob(16)))),
    epoch INTEGER NOT NULL,
    pid INTEGER,
    host TEXT,
    temporary INTEGER NOT NULL DEFAULT 0,
    started_at INTEGER,
    beat_at INTEGER,                       -- when it last showed that it makes progress
    wanted_at INTEGER                      -- when a daemon last asked a temporary engine to make way
);
INSERT INTO engine (epoch) VALUES (0);

-- The workflows that engines have loaded, so that commands need not import user code.
CREATE TABLE workflows (
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    summary TEXT NOT NULL,
    source TEXT NOT NULL,
    input_schema TEXT NOT NULL,
    stored_input_schema TEXT NOT NULL,     -- by field names, where the other has aliases
    output_schema TEXT NOT NULL,
    is_alarm INTEGER NOT NULL,
    PRIMARY KEY (name, version)
);

CREATE TABLE runs (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    workflow TEXT NOT NULL,
    version INTEGER,                       -- chosen by the engine that first takes the run
    status TEXT NOT NULL,
    priority INTEGER NOT NULL,
    -- An unfinished run has an owner, is ready, has a wake_at, or waits for a message, a queue or a key.
    owner INTEGER,                         -- the epoch of the engine that has it in memory; 0 if held back
    ready INTEGER,                         -- 1 woken, 2 new: begun work goes first
    wake_at INTEGER,
    ready_at INTEGER,                      -- since when, if a timer, a message or continue_as_new made it ready
    parent INTEGER,
    detached INTEGER NOT NULL,
    seed TEXT NOT NULL DEFAULT (lower(hex(randomblob(16)))),
    created_at INTEGER NOT NULL,
    schedule TEXT,                         -- the schedule that started it, its slot, and its policy then
    scheduled_at INTEGER,
    policy TEXT,
    began_at INTEGER,                      -- ctx.now() in the first turn
    timed_from INTEGER,                    -- where the workflow's time-out counts from
    finished_at INTEGER,
    events_after INTEGER NOT NULL,         -- the last event published before the run was created
    singleton TEXT,
    crashes INTEGER NOT NULL DEFAULT 0,    -- unclean stops in a row with its work in flight
    strikes INTEGER NOT NULL DEFAULT 0,    -- those of them in which it was a suspect and alone
    retries INTEGER NOT NULL DEFAULT 0,
    handled INTEGER NOT NULL DEFAULT 0,    -- on_error handlers started before the latest retry
    pruned INTEGER NOT NULL DEFAULT 0,     -- it is being deleted, and may no longer be whole
    trace TEXT,                            -- a W3C traceparent
    location TEXT,                         -- file and line at which the body waits
    error_step TEXT,
    error_code TEXT,
    error TEXT,
    cut TEXT,                              -- what a retry redoes
    state TEXT,
    output TEXT
);
CREATE INDEX runs_ready ON runs (priority DESC, ready) WHERE ready IS NOT NULL;
CREATE INDEX runs_asleep ON runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX runs_owned ON runs (owner) WHERE owner IS NOT NULL;
CREATE INDEX runs_pruned ON runs (pruned) WHERE pruned = 1;
-- It also serves either column alone, by naming all the values that `run_counts` has for the other.
CREATE INDEX runs_by_status ON runs (status, workflow);
CREATE INDEX runs_by_creation ON runs (created_at);
CREATE INDEX runs_by_end ON runs (status, finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_slot ON runs (schedule, scheduled_at) WHERE schedule IS NOT NULL;
CREATE INDEX runs_by_error_step ON runs (error_step) WHERE error_step IS NOT NULL;
CREATE INDEX runs_by_error_code ON runs (error_code) WHERE error_code IS NOT NULL;

-- Apart from `runs`, because SQLite writes a whole row again whenever one of its columns changes size.
CREATE TABLE inputs (
    run INTEGER PRIMARY KEY,
    is_raw INTEGER,                        -- 1 until the workflow's own type has filled in its defaults
    fingerprint TEXT,                      -- of the input as given, where the caller chose the id
    input TEXT NOT NULL
);

CREATE TABLE tags (
    tag TEXT NOT NULL,
    run INTEGER NOT NULL,
    PRIMARY KEY (tag, run)
) WITHOUT ROWID;
CREATE INDEX tags_by_run ON tags (run);

-- Kept by triggers, so that counting costs the same for a million runs as for none. Version 0 is "not chosen".
CREATE TABLE run_counts (
    workflow TEXT NOT NULL,
    version INTEGER NOT NULL,
    status TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (workflow, version, status)
) WITHOUT ROWID;
CREATE TRIGGER count_new_run AFTER INSERT ON runs BEGIN
    INSERT INTO run_counts VALUES (new.workflow, coalesce(new.version, 0), new.status, 1)
    ON CONFLICT (workflow, version, status) DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER count_changed_run AFTER UPDATE OF status, version ON runs
WHEN old.status != new.status OR old.version IS NOT new.version BEGIN
    UPDATE run_counts SET count = count - 1
    WHERE workflow = old.workflow AND version = coalesce(old.version, 0) AND status = old.status;
    INSERT INTO run_counts VALUES (new.workflow, coalesce(new.version, 0), new.status, 1)
    ON CONFLICT (workflow, version, status) DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER count_deleted_run AFTER DELETE ON runs BEGIN
    UPDATE run_counts SET count = count - 1
    WHERE workflow = old.workflow AND version = coalesce(old.version, 0) AND status = old.status;
END;

-- The journal. It has a rowid because a table without one reads whole payloads to compare keys.
CREATE TABLE operations (
    run INTEGER NOT NULL,
    number INTEGER NOT NULL,               -- from 1, in the order asked; with the run's seed it makes the key
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    asked_at INTEGER NOT NULL,
    turn INTEGER,                          -- the position of the outcome that led to it; NULL if spare
    role TEXT,
    parent INTEGER,                        -- the number of its fan, or of the step that it undoes
    item INTEGER,                          -- its index in the fan
    status TEXT NOT NULL,
    position INTEGER,                      -- from 1, in the order in which outcomes reached the body
    seen_at INTEGER,                       -- ctx.now() when this one did
    attempts INTEGER NOT NULL,             -- begun, whatever came of them
    failures INTEGER NOT NULL,             -- those that count against its retry policy
    started_at INTEGER,                    -- of the latest attempt
    ended_at INTEGER,
    wake_at INTEGER,
    queue TEXT,
    priority INTEGER,
    undoable INTEGER,                      -- 1 for a step with an undo, until the point of no return
    topic TEXT,                            -- the run's end or event that it waits for; a spawn's child
    superseded INTEGER NOT NULL,           -- left behind by a retry, and kept only to be shown
    progress TEXT,
    error TEXT,
    input TEXT NOT NULL,
    output TEXT,
    PRIMARY KEY (run, number)
);
CREATE INDEX operations_by_topic ON operations (topic) WHERE topic IS NOT NULL;
CREATE INDEX operations_queued ON operations (queue, priority DESC) WHERE status = 'queued';

-- Attempts that did not succeed.
CREATE TABLE attempts (
    run INTEGER NOT NULL,
    number INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    started_at INTEGER,
    ended_at INTEGER,
    error TEXT NOT NULL,
    PRIMARY KEY (run, number, attempt)
);

-- A message is deleted once its run has it, unless its key must be remembered.
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    operation INTEGER,                     -- the join that a result is for
    key TEXT,
    fresh INTEGER NOT NULL DEFAULT 1,      -- no engine has seen it yet
    state TEXT NOT NULL DEFAULT 'unread',  -- unread, consumed or set_aside
    problem TEXT,                          -- why it was set aside
    data TEXT
);
CREATE INDEX inbox_by_run ON inbox (run, state);
CREATE UNIQUE INDEX inbox_by_key ON inbox (run, key) WHERE key IS NOT NULL;
CREATE INDEX inbox_fresh ON inbox (fresh) WHERE fresh = 1;

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    key TEXT,
    at INTEGER NOT NULL,
    fresh INTEGER NOT NULL DEFAULT 1,      -- no daemon has started its on_event workflows yet
    data TEXT NOT NULL
);
CREATE UNIQUE INDEX events_by_name ON events (name, key);
CREATE INDEX events_fresh ON events (fresh) WHERE fresh = 1;

-- The sets of fields that waits have matched on, and each event's topic under each of them.
CREATE TABLE event_shapes (
    name TEXT NOT NULL,
    shape TEXT NOT NULL,
    PRIMARY KEY (name, shape)
) WITHOUT ROWID;
CREATE TABLE event_topics (
    topic TEXT NOT NULL,
    event INTEGER NOT NULL,
    PRIMARY KEY (topic, event)
) WITHOUT ROWID;
CREATE INDEX event_topics_by_event ON event_topics (event);

CREATE TABLE queues (
    name TEXT PRIMARY KEY,
    concurrency INTEGER,
    rate TEXT,
    paused INTEGER NOT NULL DEFAULT 0,
    next_at REAL NOT NULL DEFAULT 0        -- the earliest time at which its rate lets another attempt start
) WITHOUT ROWID;

-- Runs that take turns on a key. One holds it; the others wait in start order.
CREATE TABLE singletons (
    run INTEGER NOT NULL,
    key TEXT NOT NULL,
    holds INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (run, key)
) WITHOUT ROWID;
CREATE INDEX singletons_in_line ON singletons (key, holds DESC, run);

CREATE TABLE schedules (
    name TEXT PRIMARY KEY,
    trigger TEXT NOT NULL,
    workflow TEXT NOT NULL,
    policy TEXT NOT NULL,
    declared INTEGER NOT NULL,             -- by code or settings, and so replaced at each start of the daemon
    paused INTEGER NOT NULL DEFAULT 0,
    next_slot INTEGER,                     -- NULL once a one-shot has fired
    due_at INTEGER,                        -- the slot plus its jitter
    records INTEGER NOT NULL DEFAULT 0,
    last_run TEXT,
    data TEXT NOT NULL
);
CREATE INDEX schedules_due ON schedules (due_at) WHERE paused = 0;

-- A ring of each schedule's latest firings, skips and pauses.
CREATE TABLE schedule_history (
    schedule TEXT NOT NULL,
    place INTEGER NOT NULL,
    number INTEGER NOT NULL,
    at INTEGER NOT NULL,
    event TEXT NOT NULL,
    slot INTEGER,
    run TEXT,
    reason TEXT,
    PRIMARY KEY (schedule, place)
) WITHOUT ROWID;

-- How many runs ended in each five minutes.
CREATE TABLE endings (
    period INTEGER NOT NULL,
    status TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (period, status)
) WITHOUT ROWID;

-- How many attempts each step has had, by outcome and length: bucket n took under 2^n milliseconds.
CREATE TABLE attempt_totals (
    step TEXT NOT NULL,
    outcome TEXT NOT NULL,
    bucket INTEGER NOT NULL,
    count INTEGER NOT NULL,
    millis INTEGER NOT NULL,
    PRIMARY KEY (step, outcome, bucket)
) WITHOUT ROWID;
