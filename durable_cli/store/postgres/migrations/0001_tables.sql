-- The same tables as on SQLite, where the columns are explained.
-- `durable.` stands for the schema, and TEXT for text that sorts by its bytes, as it does there.
-- An index that ends in (seq + 0) is used in order only by queries that ask for it with BY_INDEX.

CREATE TABLE durable.identity (
    version bigint NOT NULL,
    identity text NOT NULL DEFAULT md5(gen_random_uuid()::text),
    web_token text NOT NULL DEFAULT replace(gen_random_uuid()::text || gen_random_uuid()::text, '-', '')
);
INSERT INTO durable.identity (version) VALUES (0);

CREATE TABLE durable.engines (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    token TEXT NOT NULL,
    host TEXT NOT NULL,
    pid bigint NOT NULL,
    daemon_pid bigint NOT NULL,
    temporary bigint NOT NULL,
    state TEXT NOT NULL,
    started_at bigint NOT NULL,
    beat_at bigint NOT NULL,
    load bigint NOT NULL DEFAULT 0,
    lease bigint NOT NULL DEFAULT 0,
    first_id bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 20, vacuum_truncate = off);

CREATE TABLE durable.engine_code (
    engine bigint PRIMARY KEY,
    workflows TEXT NOT NULL,
    "only" TEXT,
    sources TEXT NOT NULL,
    declarations TEXT NOT NULL
);

CREATE TABLE durable.declarers (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    application TEXT NOT NULL,
    PRIMARY KEY (kind, name)
);

-- Apart from `engines`, so that a heartbeat never waits for a commit.
CREATE TABLE durable.heartbeats (
    token TEXT PRIMARY KEY,
    good_until timestamptz NOT NULL
) WITH (fillfactor = 20, vacuum_truncate = off);

-- Each connection's latest commit, by which it finds out what came of one whose answer was lost.
CREATE TABLE durable.receipts (
    writer bigint NOT NULL,
    number bigint NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    is_void boolean NOT NULL DEFAULT false,  -- no such commit was stored, and now none can be
    PRIMARY KEY (writer, number)
) WITH (vacuum_truncate = off);

CREATE TABLE durable.deliveries (
    at bigint NOT NULL,
    token TEXT PRIMARY KEY,
    outbox TEXT NOT NULL
);
CREATE INDEX deliveries_by_age ON durable.deliveries (outbox, at);

CREATE TABLE durable.scopes (
    engine bigint NOT NULL,
    run bigint NOT NULL,
    PRIMARY KEY (engine, run)
);

CREATE TABLE durable.workflows (
    name TEXT NOT NULL,
    version bigint NOT NULL,
    summary TEXT NOT NULL,
    source TEXT NOT NULL,
    input_schema TEXT NOT NULL,
    output_schema TEXT NOT NULL,
    is_alarm bigint NOT NULL,
    input_type TEXT,
    on_event TEXT,
    gathers TEXT,
    PRIMARY KEY (name, version)
);

CREATE SEQUENCE durable.run_numbers;
CREATE TABLE durable.runs (
    seq bigint PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    workflow TEXT NOT NULL,
    version bigint,
    status TEXT NOT NULL,
    priority bigint NOT NULL,
    owner bigint,
    ready bigint,
    wake_at bigint,
    ready_at bigint,
    parent bigint,
    detached bigint NOT NULL,
    seed TEXT NOT NULL DEFAULT md5(uuid_send(gen_random_uuid())),
    created_at bigint NOT NULL,
    schedule TEXT,
    scheduled_at bigint,
    policy TEXT,
    began_at bigint,
    timed_from bigint,
    finished_at bigint,
    events_after bigint NOT NULL,
    singleton TEXT,
    crashes bigint NOT NULL DEFAULT 0,
    strikes bigint NOT NULL DEFAULT 0,
    retries bigint NOT NULL DEFAULT 0,
    handled bigint NOT NULL DEFAULT 0,
    pruned bigint NOT NULL DEFAULT 0,
    not_undone bigint,
    pinned_to bigint,
    covered_by bigint,
    delayed_until bigint,
    unread_signals bigint,
    covers TEXT,
    held_for TEXT DEFAULT 'start',
    misfits TEXT,
    trace TEXT,
    location TEXT,
    error_step TEXT,
    error_code TEXT,
    error TEXT,
    cut TEXT,
    state TEXT,
    output TEXT
) WITH (autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = off);
CREATE INDEX runs_ready ON durable.runs (ready, workflow, priority DESC, (seq + 0)) WHERE ready IS NOT NULL;
CREATE INDEX runs_asleep ON durable.runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX runs_owned ON durable.runs (owner) WHERE owner IS NOT NULL;
CREATE INDEX runs_pruned ON durable.runs ((seq + 0)) WHERE pruned = 1;
CREATE INDEX runs_by_status ON durable.runs (status, workflow, (seq + 0));
CREATE INDEX runs_by_creation ON durable.runs (created_at, (seq + 0));
CREATE INDEX runs_by_end ON durable.runs (status, finished_at, (seq + 0)) WHERE finished_at IS NOT NULL;
CREATE INDEX runs_by_parent ON durable.runs (parent, (seq + 0)) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_slot ON durable.runs (schedule, scheduled_at) WHERE schedule IS NOT NULL;
CREATE INDEX runs_by_error_step ON durable.runs (error_step, (seq + 0)) WHERE error_step IS NOT NULL;
-- Only its start, since users choose a code and its length.
CREATE INDEX runs_by_error_code ON durable.runs (left(error_code, 200), (seq + 0)) WHERE error_code IS NOT NULL;
CREATE INDEX runs_not_undone ON durable.runs (not_undone) WHERE not_undone IS NOT NULL;
CREATE INDEX runs_with_misfits ON durable.runs (misfits) WHERE misfits IS NOT NULL;
CREATE INDEX runs_pinned ON durable.runs (pinned_to) WHERE pinned_to IS NOT NULL;
CREATE INDEX runs_covered ON durable.runs (covered_by, finished_at) WHERE covered_by IS NOT NULL;
CREATE INDEX runs_with_unread ON durable.runs (finished_at) WHERE unread_signals IS NOT NULL;

CREATE TABLE durable.inputs (
    run bigint PRIMARY KEY,
    is_raw bigint,
    fingerprint TEXT,
    input TEXT NOT NULL
);

CREATE TABLE durable.tags (
    tag TEXT NOT NULL,
    run bigint NOT NULL,
    PRIMARY KEY (tag, run)
);
CREATE INDEX tags_by_run ON durable.tags (run);
-- One plan serves all tags. If most runs had the same, it would look for a rare one by reading that index through.
ALTER TABLE durable.tags ALTER tag SET (n_distinct = -0.5);

-- Here and in `endings` and `attempt_totals`, writers only add rows. Readers sum them, and engines fold them.
CREATE TABLE durable.run_counts (
    workflow TEXT NOT NULL,
    version bigint NOT NULL,
    status TEXT NOT NULL,
    count bigint NOT NULL
) WITH (vacuum_truncate = off);
CREATE FUNCTION durable.count_runs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF tg_op = 'INSERT' THEN
        INSERT INTO durable.run_counts
        SELECT workflow, coalesce(version, 0), status, count(*) FROM added GROUP BY 1, 2, 3;
    ELSIF tg_op = 'DELETE' THEN
        INSERT INTO durable.run_counts
        SELECT workflow, coalesce(version, 0), status, -count(*) FROM removed GROUP BY 1, 2, 3;
    ELSE
        INSERT INTO durable.run_counts
        SELECT workflow, coalesce(version, 0), status, sum(change) FROM (
            SELECT workflow, version, status, 1 AS change FROM added UNION ALL
            SELECT workflow, version, status, -1 FROM removed
        ) AS changes GROUP BY 1, 2, 3 HAVING sum(change) != 0;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER count_new_runs AFTER INSERT ON durable.runs REFERENCING NEW TABLE AS added
EXECUTE FUNCTION durable.count_runs();
CREATE TRIGGER count_changed_runs AFTER UPDATE ON durable.runs REFERENCING OLD TABLE AS removed NEW TABLE AS added
EXECUTE FUNCTION durable.count_runs();
CREATE TRIGGER count_deleted_runs AFTER DELETE ON durable.runs REFERENCING OLD TABLE AS removed
EXECUTE FUNCTION durable.count_runs();

CREATE TABLE durable.operations (
    rowid bigint GENERATED BY DEFAULT AS IDENTITY,  -- a step's age in its queue
    run bigint NOT NULL,
    number bigint NOT NULL,
    asked_at bigint NOT NULL,
    turn bigint,
    parent bigint,
    item bigint,
    position bigint,
    seen_at bigint,
    attempts bigint NOT NULL,
    failures bigint NOT NULL,
    started_at bigint,
    ended_at bigint,
    wake_at bigint,
    priority bigint,
    undoable bigint,
    superseded bigint NOT NULL,
    refusals bigint,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    role TEXT,
    status TEXT NOT NULL,
    queue TEXT,
    queue_key TEXT,
    topic TEXT,
    branch TEXT,
    progress TEXT,
    error TEXT,
    first_input TEXT,
    defaults TEXT,
    answer TEXT,
    message bigint,
    input TEXT NOT NULL,
    output TEXT,
    PRIMARY KEY (run, number)
) WITH (autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = off);
CREATE INDEX operations_by_topic ON durable.operations (topic) WHERE topic IS NOT NULL;
CREATE INDEX operations_queued ON durable.operations (queue, queue_key, priority DESC, rowid) WHERE status = 'queued';

CREATE TABLE durable.attempts (
    run bigint NOT NULL,
    number bigint NOT NULL,
    attempt bigint NOT NULL,
    started_at bigint,
    ended_at bigint,
    error TEXT NOT NULL,
    PRIMARY KEY (run, number, attempt)
);

CREATE TABLE durable.payloads (
    run bigint NOT NULL,
    id bigint NOT NULL,
    base bigint,
    weight bigint NOT NULL,
    size bigint NOT NULL,
    pieces TEXT,
    data TEXT NOT NULL,
    PRIMARY KEY (run, id)
);

CREATE TABLE durable.checkpoints (
    run bigint NOT NULL,
    number bigint NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (run, number)
);

CREATE TABLE durable.stream_items (
    run bigint NOT NULL,
    place bigint NOT NULL,
    at bigint NOT NULL,
    operation bigint,
    attempt bigint,
    step TEXT,
    origin TEXT,
    data TEXT NOT NULL,
    PRIMARY KEY (run, place)
);
CREATE UNIQUE INDEX stream_items_by_origin ON durable.stream_items (run, origin) WHERE origin IS NOT NULL;

CREATE TABLE durable.inbox (
    id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    run bigint NOT NULL,
    at bigint NOT NULL,
    operation bigint,
    fresh bigint NOT NULL DEFAULT 1,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    key TEXT,
    state TEXT NOT NULL DEFAULT 'unread',
    problem TEXT,
    data TEXT
) WITH (autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = off);
CREATE INDEX inbox_by_run ON durable.inbox (run, state);
CREATE UNIQUE INDEX inbox_by_key ON durable.inbox (run, key) WHERE key IS NOT NULL;
CREATE INDEX inbox_fresh ON durable.inbox (id) WHERE fresh = 1;

CREATE SEQUENCE durable.event_numbers MINVALUE 0 START 1;
CREATE TABLE durable.events (
    id bigint PRIMARY KEY DEFAULT nextval('durable.event_numbers'),
    at bigint NOT NULL,
    fresh bigint NOT NULL DEFAULT 1,
    name TEXT NOT NULL,
    key TEXT,
    data TEXT NOT NULL
);
CREATE UNIQUE INDEX events_by_name ON durable.events (name, key);
CREATE INDEX events_fresh ON durable.events (id) WHERE fresh = 1;

CREATE TABLE durable.event_shapes (
    name TEXT NOT NULL,
    shape TEXT NOT NULL,
    PRIMARY KEY (name, shape)
);
CREATE TABLE durable.event_topics (
    topic TEXT NOT NULL,
    event bigint NOT NULL,
    PRIMARY KEY (topic, event)
);
CREATE INDEX event_topics_by_event ON durable.event_topics (event);

CREATE TABLE durable.queues (
    name TEXT PRIMARY KEY,
    concurrency bigint,
    rate TEXT,
    paused bigint NOT NULL DEFAULT 0,
    next_at double precision NOT NULL DEFAULT 0,
    key_concurrency bigint,
    key_rate TEXT,
    last_turn bigint NOT NULL DEFAULT 0,
    keyless_turn bigint NOT NULL DEFAULT 0,
    used_at bigint
) WITH (vacuum_truncate = off);

CREATE TABLE durable.permits (
    queue TEXT NOT NULL,
    engine bigint NOT NULL,
    out bigint NOT NULL,
    unstarted bigint NOT NULL,
    PRIMARY KEY (queue, engine)
) WITH (vacuum_truncate = off);

CREATE TABLE durable.queue_keys (
    priority bigint NOT NULL,
    place double precision NOT NULL,
    turn bigint NOT NULL,
    next_at double precision NOT NULL,
    queue TEXT NOT NULL,
    queue_key TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (queue_key, queue)
) WITH (autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = off);
-- Every row has a turn. The condition keeps a plan that was made for few rows from looking for one key in here.
CREATE INDEX queue_keys_in_order ON durable.queue_keys (queue, state, priority DESC, place) WHERE turn > 0;

CREATE TABLE durable.key_permits (
    engine bigint NOT NULL,
    out bigint NOT NULL,
    unstarted bigint NOT NULL,
    queue TEXT NOT NULL,
    queue_key TEXT NOT NULL,
    PRIMARY KEY (queue_key, queue, engine)
) WITH (vacuum_truncate = off);

CREATE TABLE durable.key_changes (
    id bigint GENERATED BY DEFAULT AS IDENTITY,
    queue TEXT NOT NULL,
    queue_key TEXT NOT NULL,
    PRIMARY KEY (queue, id)
) WITH (vacuum_truncate = off);

CREATE TABLE durable.uncounted_starts (
    at bigint NOT NULL,
    queue TEXT NOT NULL,
    queue_key TEXT NOT NULL
) WITH (vacuum_truncate = off);
CREATE INDEX uncounted_starts_by_queue ON durable.uncounted_starts (queue, queue_key);

CREATE TABLE durable.singletons (
    run bigint NOT NULL,
    holds bigint NOT NULL DEFAULT 0,
    key TEXT NOT NULL,
    PRIMARY KEY (run, key)
) WITH (vacuum_truncate = off);
CREATE INDEX singletons_in_line ON durable.singletons (key, holds DESC, run);

CREATE TABLE durable.windows (
    run bigint PRIMARY KEY,
    opened_at bigint NOT NULL,
    due_at bigint NOT NULL,
    is_open bigint NOT NULL,
    starts bigint NOT NULL,
    bytes bigint NOT NULL,
    input_from bigint,
    key TEXT NOT NULL,
    covers TEXT NOT NULL
) WITH (vacuum_truncate = off);
CREATE INDEX windows_sealed ON durable.windows (key, run) WHERE input_from IS NOT NULL;
CREATE INDEX windows_open ON durable.windows (key) WHERE is_open = 1;

CREATE TABLE durable.renewals (
    run bigint PRIMARY KEY,
    carried bigint NOT NULL DEFAULT 0,
    delay bigint NOT NULL,
    is_raw bigint NOT NULL,
    id TEXT NOT NULL,
    fingerprint TEXT,
    input TEXT NOT NULL
);

CREATE TABLE durable.former_keys (
    id TEXT NOT NULL,
    key TEXT NOT NULL,
    run bigint NOT NULL,
    PRIMARY KEY (id, key)
);
CREATE INDEX former_keys_by_run ON durable.former_keys (run);

CREATE TABLE durable.schedules (
    name TEXT PRIMARY KEY,
    trigger TEXT NOT NULL,
    workflow TEXT NOT NULL,
    policy TEXT NOT NULL,
    declared bigint NOT NULL,
    paused bigint NOT NULL DEFAULT 0,
    next_slot bigint,
    due_at bigint,
    records bigint NOT NULL DEFAULT 0,
    last_run TEXT,
    data TEXT NOT NULL
) WITH (vacuum_truncate = off);
CREATE INDEX schedules_due ON durable.schedules (due_at) WHERE paused = 0;

CREATE TABLE durable.schedule_history (
    schedule TEXT NOT NULL,
    place bigint NOT NULL,
    number bigint NOT NULL,
    at bigint NOT NULL,
    event TEXT NOT NULL,
    slot bigint,
    run TEXT,
    reason TEXT,
    PRIMARY KEY (schedule, place)
);

CREATE TABLE durable.endings (
    period bigint NOT NULL,
    count bigint NOT NULL,
    status TEXT NOT NULL
) WITH (vacuum_truncate = off);

CREATE TABLE durable.attempt_totals (
    bucket bigint NOT NULL,
    count bigint NOT NULL,
    millis bigint NOT NULL,
    step TEXT NOT NULL,
    outcome TEXT NOT NULL
) WITH (vacuum_truncate = off);
