--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: kept; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA kept;


--
-- Name: count_runs(); Type: FUNCTION; Schema: kept; Owner: -
--

CREATE FUNCTION kept.count_runs() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF tg_op = 'INSERT' THEN
        INSERT INTO "kept".run_counts
        SELECT workflow, coalesce(version, 0), status, count(*) FROM added GROUP BY 1, 2, 3;
    ELSIF tg_op = 'DELETE' THEN
        INSERT INTO "kept".run_counts
        SELECT workflow, coalesce(version, 0), status, -count(*) FROM removed GROUP BY 1, 2, 3;
    ELSE
        INSERT INTO "kept".run_counts
        SELECT workflow, coalesce(version, 0), status, sum(change) FROM (
            SELECT workflow, version, status, 1 AS change FROM added UNION ALL
            SELECT workflow, version, status, -1 FROM removed
        ) AS changes GROUP BY 1, 2, 3 HAVING sum(change) != 0;
    END IF;
    RETURN NULL;
END $$;


--
-- Name: move_fronts(); Type: FUNCTION; Schema: kept; Owner: -
--

CREATE FUNCTION kept.move_fronts() RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    -- With this many, it is quicker to start afresh.
    most_newcomers CONSTANT bigint = 20000;
    -- While nothing is new, the fronts may lag by so many transactions. That spares most small commits the move.
    most_lag CONSTANT bigint = 16;
    -- A lane with runs of more priorities than this has one front for them all.
    most_fronts CONSTANT bigint = 8;
    very_first CONSTANT bigint = -4611686018427387904;
    very_last CONSTANT bigint = -very_first;

    -- Before any scan, so each of those sees at least as much.
    snapshot pg_snapshot = pg_current_snapshot();
    next_unseen bigint = pg_snapshot_xmax(snapshot)::text;
    oldest_open bigint = pg_snapshot_xmin(snapshot)::text;
    own bigint = pg_current_xact_id_if_assigned()::text;
    -- Rows that were restored from another server may have higher numbers, and are no newcomers.
    latest bigint = greatest(next_unseen, own);

    first_unseen bigint = nullif(current_setting('durable_fronts.kept_first_unseen', true), '');
    were_open bigint[] = nullif(current_setting('durable_fronts.kept_open', true), '');
    -- For each lane that has runs, its fronts in order: the rank and the number of a run, and the last rank behind it.
    lanes jsonb = nullif(current_setting('durable_fronts.kept_lanes', true), '');
    first_wake bigint = nullif(current_setting('durable_fronts.kept_wake_at', true), '');
    first_due bigint = nullif(current_setting('durable_fronts.kept_due_at', true), '');
    first_message bigint = coalesce(nullif(current_setting('durable_fronts.kept_inbox', true), ''), '0');
    first_event bigint = coalesce(nullif(current_setting('durable_fronts.kept_events', true), ''), '0');
    -- Where fronts have to go back to, or begin: a lane, and a place like those in `lanes`.
    new_lanes text[];
    new_places text[];
    newcomers bigint;
BEGIN
    IF lanes = '{}' AND next_unseen < first_unseen + most_lag THEN
        PERFORM FROM "kept".newcomers(first_unseen, latest, were_open) LIMIT 1;
        IF NOT found THEN
            RETURN;
        END IF;
    END IF;

    SELECT sum(count), least(first_wake, min(wake_at)), least(first_due, min(due_at)),
           array_agg(lane) FILTER (WHERE lane IS NOT NULL),
           array_agg(ARRAY[rank, seq, rank]::text) FILTER (WHERE lane IS NOT NULL)
    INTO newcomers, first_wake, first_due, new_lanes, new_places
    FROM (SELECT lane, rank, count(*), min(seq) AS seq, min(wake_at) AS wake_at, min(due_at) AS due_at
          FROM (SELECT * FROM "kept".newcomers(first_unseen, latest, were_open) LIMIT most_newcomers) AS each
          GROUP BY lane, rank) AS by_rank;

    -- A standby's snapshots do not list the open transactions.
    IF first_unseen IS NULL OR newcomers >= most_newcomers OR pg_is_in_recovery() THEN
        WITH RECURSIVE passed (reason, name) AS (
            SELECT 0::bigint, '' COLLATE "C" UNION ALL
            SELECT next.* FROM passed, LATERAL (
                (SELECT ready, workflow FROM "kept".runs WHERE ready = reason AND workflow > name ORDER BY 2 LIMIT 1)
                UNION ALL (SELECT ready, workflow FROM "kept".runs WHERE ready > reason ORDER BY 1, 2 LIMIT 1)
                LIMIT 1) AS next)
        SELECT very_first, very_first, '{}', array_agg(reason || name), array_agg(ARRAY[very_first, 0, very_last]::text)
        INTO first_wake, first_due, lanes, new_lanes, new_places FROM passed WHERE reason > 0;
    END IF;

    SELECT coalesce(jsonb_object_agg(lane, fronts), '{}') INTO lanes FROM (
        SELECT lane, CASE WHEN count(*) > most_fronts OR max(last) = very_last
                          THEN jsonb_build_array((min(front) || very_last)::text)
                          ELSE jsonb_agg((front || last)::text ORDER BY front) END AS fronts
        FROM (SELECT lane, min(place::bigint[]) AS place, max((place::bigint[])[3]) AS last
              FROM (SELECT key, jsonb_array_elements_text(value) FROM jsonb_each(lanes)
                    UNION ALL SELECT * FROM unnest(new_lanes, new_places)) AS each (lane, place)
              GROUP BY lane, (place::bigint[])[1]) AS known, LATERAL (
            SELECT ARRAY[-priority, seq] AS front FROM "kept".runs
            WHERE ready = substr(lane, 1, 1)::bigint AND workflow = substr(lane, 2)
              AND (-priority, seq + 0) >= (place[1], place[2]) AND -priority <= last
            ORDER BY -priority, seq + 0 LIMIT 1) AS first
        GROUP BY lane) AS by_lane;

    -- A message or an event is fresh only from its insertion, so none can come before the oldest open transaction.
    PERFORM set_config('durable_fronts.kept_' || name, coalesce(front, ''), false) FROM (VALUES
        ('first_unseen', next_unseen::text),
        ('open', array_remove(ARRAY(SELECT pg_snapshot_xip(snapshot)::text::bigint) || own, NULL)::text),
        ('lanes', lanes::text),
        ('wake_at', (SELECT min(wake_at) FROM "kept".runs WHERE wake_at >= first_wake)::text),
        ('due_at', (SELECT min(due_at) FROM "kept".schedules WHERE paused = 0 AND due_at >= first_due)::text),
        ('inbox', least(oldest_open, (
            SELECT min(written_by) FROM "kept".inbox WHERE fresh = 1 AND written_by >= first_message))::text),
        ('events', least(oldest_open, (
            SELECT min(written_by) FROM "kept".events WHERE fresh = 1 AND written_by >= first_event))::text)
    ) AS fronts (name, front);
END $$;


--
-- Name: move_queue_fronts(); Type: FUNCTION; Schema: kept; Owner: -
--

CREATE FUNCTION kept.move_queue_fronts() RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    -- While nothing is new, the fronts may lag by so many transactions.
    most_lag CONSTANT bigint = 16;

    snapshot pg_snapshot = pg_current_snapshot();
    next_unseen bigint = pg_snapshot_xmax(snapshot)::text;
    own bigint = pg_current_xact_id_if_assigned()::text;
    latest bigint = greatest(next_unseen, own);

    first_unseen bigint = nullif(current_setting('durable_fronts.kept_queues_unseen', true), '');
    were_open bigint[] = nullif(current_setting('durable_fronts.kept_queues_open', true), '');
    fronts jsonb = nullif(current_setting('durable_fronts.kept_queues', true), '');
    starts jsonb;
BEGIN
    IF first_unseen IS NULL OR pg_is_in_recovery() THEN
        WITH RECURSIVE passed (queue_name) AS (
            SELECT min(queue) FROM "kept".operations WHERE status = 'queued' UNION ALL
            SELECT (SELECT min(queue) FROM "kept".operations WHERE status = 'queued' AND queue > queue_name)
            FROM passed WHERE queue_name IS NOT NULL)
        SELECT '{}', jsonb_object_agg(queue_name, '{-4611686018427387904,0}'::text)
        INTO fronts, starts FROM passed WHERE queue_name IS NOT NULL;
    ELSE
        SELECT jsonb_object_agg(queue, least(place, (fronts ->> queue)::bigint[])::text) INTO starts
        FROM (SELECT queue, min(place) AS place FROM "kept".newly_queued(first_unseen, latest, were_open)
              GROUP BY queue) AS by_queue;
        IF starts IS NULL AND fronts = '{}' AND next_unseen < first_unseen + most_lag THEN
            RETURN false;
        END IF;
    END IF;

    SELECT coalesce(jsonb_object_agg(key, front::text), '{}') INTO fronts
    FROM jsonb_each_text(fronts || coalesce(starts, '{}')), LATERAL (
        SELECT ARRAY[-priority, rowid] AS front FROM "kept".operations
        WHERE status LIKE 'queued' AND rowid > 0 AND queue = key
          AND (-priority, rowid) >= ((value::bigint[])[1], (value::bigint[])[2])
        ORDER BY -priority, rowid LIMIT 1) AS first;

    PERFORM set_config('durable_fronts.kept_' || name, front, false) FROM (VALUES
        ('queues_unseen', next_unseen::text),
        ('queues_open', array_remove(ARRAY(SELECT pg_snapshot_xip(snapshot)::text::bigint) || own, NULL)::text),
        ('queues_many', (SELECT count(*) > 50 FROM jsonb_object_keys(fronts))::text),
        ('queues', fronts::text)
    ) AS settings (name, front);
    RETURN fronts != '{}';
END $$;


--
-- Name: newcomers(bigint, bigint, bigint[]); Type: FUNCTION; Schema: kept; Owner: -
--

CREATE FUNCTION kept.newcomers(first bigint, last bigint, others bigint[]) RETURNS TABLE(lane text, rank bigint, seq bigint, wake_at bigint, due_at bigint)
    LANGUAGE sql STABLE
    AS $$
    SELECT ready || workflow, -priority, seq, wake_at, NULL::bigint FROM "kept".runs
    WHERE coalesce(ready, wake_at) IS NOT NULL AND written_by BETWEEN first AND last
    UNION ALL
    SELECT ready || workflow, -priority, seq, wake_at, NULL FROM "kept".runs
    WHERE coalesce(ready, wake_at) IS NOT NULL AND written_by = ANY(others)
    UNION ALL
    SELECT NULL, NULL, NULL, NULL, due_at FROM "kept".schedules
    WHERE paused + 0 = 0 AND written_by BETWEEN first AND last
    UNION ALL
    SELECT NULL, NULL, NULL, NULL, due_at FROM "kept".schedules WHERE paused + 0 = 0 AND written_by = ANY(others)
$$;


--
-- Name: newly_queued(bigint, bigint, bigint[]); Type: FUNCTION; Schema: kept; Owner: -
--

CREATE FUNCTION kept.newly_queued(first bigint, last bigint, others bigint[]) RETURNS TABLE(queue text, place bigint[])
    LANGUAGE sql STABLE
    AS $$
    SELECT queue, ARRAY[-priority, rowid] FROM "kept".operations
    WHERE status LIKE 'queued' AND written_by > 0 AND written_by BETWEEN first AND last
    UNION ALL
    SELECT queue, ARRAY[-priority, rowid] FROM "kept".operations
    WHERE status LIKE 'queued' AND written_by > 0 AND written_by = ANY(others)
$$;


--
-- Name: note_writer(); Type: FUNCTION; Schema: kept; Owner: -
--

CREATE FUNCTION kept.note_writer() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    new.written_by = pg_current_xact_id()::text::bigint;
    RETURN new;
END $$;


--
-- Name: queue_front(text); Type: FUNCTION; Schema: kept; Owner: -
--

CREATE FUNCTION kept.queue_front(name text) RETURNS bigint[]
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    first_unseen bigint = nullif(current_setting('durable_fronts.kept_queues_unseen', true), '');
    were_open bigint[] = nullif(current_setting('durable_fronts.kept_queues_open', true), '');
    fronts jsonb;
    latest bigint = greatest(
        pg_snapshot_xmax(pg_current_snapshot())::text::bigint, pg_current_xact_id_if_assigned()::text::bigint);
BEGIN
    -- Each call reads the fronts of all queues, which among very many costs more than it saves.
    IF first_unseen IS NULL OR pg_is_in_recovery() OR current_setting('durable_fronts.kept_queues_many', true) = 'true' THEN
        RETURN ARRAY[-4611686018427387904, 0];
    END IF;
    fronts = nullif(current_setting('durable_fronts.kept_queues', true), '');
    RETURN least((fronts ->> name)::bigint[], (
        SELECT min(place) FROM "kept".newly_queued(first_unseen, latest, were_open) WHERE queue = name));
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: attempt_totals; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.attempt_totals (
    bucket bigint NOT NULL,
    count bigint NOT NULL,
    millis bigint NOT NULL,
    step text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C"
)
WITH (vacuum_truncate=off);


--
-- Name: attempts; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.attempts (
    run bigint NOT NULL,
    number bigint NOT NULL,
    attempt bigint NOT NULL,
    started_at bigint,
    ended_at bigint,
    error text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: checkpoints; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.checkpoints (
    run bigint NOT NULL,
    number bigint NOT NULL,
    data text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: declarers; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.declarers (
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    application text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: deliveries; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.deliveries (
    at bigint NOT NULL,
    token text NOT NULL COLLATE pg_catalog."C",
    outbox text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: ended_sessions; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.ended_sessions (
    id text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint NOT NULL
);


--
-- Name: endings; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.endings (
    period bigint NOT NULL,
    count bigint NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C"
)
WITH (vacuum_truncate=off);


--
-- Name: engine_code; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.engine_code (
    engine bigint NOT NULL,
    workflows text NOT NULL COLLATE pg_catalog."C",
    "only" text COLLATE pg_catalog."C",
    sources text NOT NULL COLLATE pg_catalog."C",
    declarations text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: engines; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.engines (
    id bigint NOT NULL,
    token text NOT NULL COLLATE pg_catalog."C",
    host text NOT NULL COLLATE pg_catalog."C",
    pid bigint NOT NULL,
    daemon_pid bigint NOT NULL,
    temporary bigint NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    started_at bigint NOT NULL,
    beat_at bigint NOT NULL,
    load bigint DEFAULT 0 NOT NULL,
    lease bigint DEFAULT 0 NOT NULL,
    first_id bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='20', vacuum_truncate=off);


--
-- Name: engines_id_seq; Type: SEQUENCE; Schema: kept; Owner: -
--

ALTER TABLE kept.engines ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME kept.engines_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: event_cursors; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.event_cursors (
    topic text NOT NULL COLLATE pg_catalog."C",
    run bigint NOT NULL,
    event bigint NOT NULL
);


--
-- Name: event_numbers; Type: SEQUENCE; Schema: kept; Owner: -
--

CREATE SEQUENCE kept.event_numbers
    START WITH 1
    INCREMENT BY 1
    MINVALUE 0
    NO MAXVALUE
    CACHE 1;


--
-- Name: event_shapes; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.event_shapes (
    name text NOT NULL COLLATE pg_catalog."C",
    shape text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: event_topics; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.event_topics (
    topic text NOT NULL COLLATE pg_catalog."C",
    event bigint NOT NULL
);


--
-- Name: events; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.events (
    id bigint DEFAULT nextval('kept.event_numbers'::regclass) NOT NULL,
    at bigint NOT NULL,
    fresh bigint DEFAULT 1 NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    data text NOT NULL COLLATE pg_catalog."C",
    written_by bigint DEFAULT ((pg_current_xact_id())::text)::bigint NOT NULL
);


--
-- Name: former_keys; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.former_keys (
    id text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    run bigint NOT NULL
);


--
-- Name: heartbeats; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.heartbeats (
    token text NOT NULL COLLATE pg_catalog."C",
    good_until timestamp with time zone NOT NULL
)
WITH (fillfactor='20', vacuum_truncate=off);


--
-- Name: identity; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.identity (
    version bigint NOT NULL,
    identity text DEFAULT md5((gen_random_uuid())::text) NOT NULL,
    web_token text DEFAULT replace(((gen_random_uuid())::text || (gen_random_uuid())::text), '-'::text, ''::text) NOT NULL
);


--
-- Name: inbox; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.inbox (
    id bigint NOT NULL,
    run bigint NOT NULL,
    at bigint NOT NULL,
    operation bigint,
    fresh bigint DEFAULT 1 NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    state text DEFAULT 'unread'::text NOT NULL COLLATE pg_catalog."C",
    problem text COLLATE pg_catalog."C",
    data text COLLATE pg_catalog."C",
    written_by bigint DEFAULT ((pg_current_xact_id())::text)::bigint NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', vacuum_truncate=off);


--
-- Name: inbox_id_seq; Type: SEQUENCE; Schema: kept; Owner: -
--

ALTER TABLE kept.inbox ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME kept.inbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: inputs; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.inputs (
    run bigint NOT NULL,
    is_raw bigint,
    fingerprint text COLLATE pg_catalog."C",
    input text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: key_changes; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.key_changes (
    id bigint NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    queue_key text NOT NULL COLLATE pg_catalog."C"
)
WITH (vacuum_truncate=off);


--
-- Name: key_changes_id_seq; Type: SEQUENCE; Schema: kept; Owner: -
--

ALTER TABLE kept.key_changes ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME kept.key_changes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: key_permits; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.key_permits (
    engine bigint NOT NULL,
    "out" bigint NOT NULL,
    unstarted bigint NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    queue_key text NOT NULL COLLATE pg_catalog."C"
)
WITH (vacuum_truncate=off);


--
-- Name: message_types; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.message_types (
    workflow text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    json_schema text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: operations; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.operations (
    rowid bigint NOT NULL,
    run bigint NOT NULL,
    number bigint NOT NULL,
    asked_at bigint NOT NULL,
    turn bigint,
    parent bigint,
    item bigint,
    "position" bigint,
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
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    role text COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    queue text COLLATE pg_catalog."C",
    queue_key text COLLATE pg_catalog."C",
    topic text COLLATE pg_catalog."C",
    branch text COLLATE pg_catalog."C",
    progress text COLLATE pg_catalog."C",
    error text COLLATE pg_catalog."C",
    first_input text COLLATE pg_catalog."C",
    defaults text COLLATE pg_catalog."C",
    answer text COLLATE pg_catalog."C",
    message bigint,
    input text NOT NULL COLLATE pg_catalog."C",
    output text COLLATE pg_catalog."C",
    written_by bigint DEFAULT ((pg_current_xact_id())::text)::bigint NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', vacuum_truncate=off);


--
-- Name: operations_rowid_seq; Type: SEQUENCE; Schema: kept; Owner: -
--

ALTER TABLE kept.operations ALTER COLUMN rowid ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME kept.operations_rowid_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: outcomes; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.outcomes (
    key text NOT NULL COLLATE pg_catalog."C",
    at bigint NOT NULL,
    fingerprint text NOT NULL COLLATE pg_catalog."C",
    data text NOT NULL COLLATE pg_catalog."C"
)
WITH (vacuum_truncate=off);


--
-- Name: payloads; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.payloads (
    run bigint NOT NULL,
    id bigint NOT NULL,
    base bigint,
    weight bigint NOT NULL,
    size bigint NOT NULL,
    pieces text COLLATE pg_catalog."C",
    data text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: permits; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.permits (
    queue text NOT NULL COLLATE pg_catalog."C",
    engine bigint NOT NULL,
    "out" bigint NOT NULL,
    unstarted bigint NOT NULL
)
WITH (vacuum_truncate=off);


--
-- Name: queue_keys; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.queue_keys (
    priority bigint NOT NULL,
    place double precision NOT NULL,
    turn bigint NOT NULL,
    next_at double precision NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    queue_key text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0.02', vacuum_truncate=off);


--
-- Name: queues; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.queues (
    name text NOT NULL COLLATE pg_catalog."C",
    concurrency bigint,
    rate text COLLATE pg_catalog."C",
    paused bigint DEFAULT 0 NOT NULL,
    next_at double precision DEFAULT 0 NOT NULL,
    key_concurrency bigint,
    key_rate text COLLATE pg_catalog."C",
    last_turn bigint DEFAULT 0 NOT NULL,
    keyless_turn bigint DEFAULT 0 NOT NULL,
    used_at bigint
)
WITH (vacuum_truncate=off);


--
-- Name: receipts; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.receipts (
    writer bigint NOT NULL,
    number bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    is_void boolean DEFAULT false NOT NULL
)
WITH (vacuum_truncate=off);


--
-- Name: renewals; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.renewals (
    run bigint NOT NULL,
    carried bigint DEFAULT 0 NOT NULL,
    delay bigint NOT NULL,
    is_raw bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    fingerprint text COLLATE pg_catalog."C",
    input text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: run_counts; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.run_counts (
    workflow text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    count bigint NOT NULL
)
WITH (vacuum_truncate=off);


--
-- Name: run_numbers; Type: SEQUENCE; Schema: kept; Owner: -
--

CREATE SEQUENCE kept.run_numbers
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: runs; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.runs (
    seq bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    workflow text NOT NULL COLLATE pg_catalog."C",
    version bigint,
    status text NOT NULL COLLATE pg_catalog."C",
    priority bigint NOT NULL,
    owner bigint,
    ready bigint,
    wake_at bigint,
    ready_at bigint,
    parent bigint,
    detached bigint NOT NULL,
    seed text DEFAULT md5(uuid_send(gen_random_uuid())) NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    schedule text COLLATE pg_catalog."C",
    scheduled_at bigint,
    policy text COLLATE pg_catalog."C",
    began_at bigint,
    timed_from bigint,
    finished_at bigint,
    events_after bigint NOT NULL,
    singleton text COLLATE pg_catalog."C",
    crashes bigint DEFAULT 0 NOT NULL,
    strikes bigint DEFAULT 0 NOT NULL,
    retries bigint DEFAULT 0 NOT NULL,
    handled bigint DEFAULT 0 NOT NULL,
    pruned bigint DEFAULT 0 NOT NULL,
    not_undone bigint,
    pinned_to bigint,
    covered_by bigint,
    delayed_until bigint,
    unread_signals bigint,
    covers text COLLATE pg_catalog."C",
    held_for text DEFAULT 'start'::text COLLATE pg_catalog."C",
    misfits text COLLATE pg_catalog."C",
    trace text COLLATE pg_catalog."C",
    location text COLLATE pg_catalog."C",
    error_step text COLLATE pg_catalog."C",
    error_code text COLLATE pg_catalog."C",
    error text COLLATE pg_catalog."C",
    cut text COLLATE pg_catalog."C",
    state text COLLATE pg_catalog."C",
    output text COLLATE pg_catalog."C",
    written_by bigint DEFAULT ((pg_current_xact_id())::text)::bigint NOT NULL,
    continued_at bigint
)
WITH (autovacuum_vacuum_scale_factor='0.02', vacuum_truncate=off);


--
-- Name: schedule_history; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.schedule_history (
    schedule text NOT NULL COLLATE pg_catalog."C",
    place bigint NOT NULL,
    number bigint NOT NULL,
    at bigint NOT NULL,
    event text NOT NULL COLLATE pg_catalog."C",
    slot bigint,
    run text COLLATE pg_catalog."C",
    reason text COLLATE pg_catalog."C"
);


--
-- Name: schedules; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.schedules (
    name text NOT NULL COLLATE pg_catalog."C",
    trigger text NOT NULL COLLATE pg_catalog."C",
    workflow text NOT NULL COLLATE pg_catalog."C",
    policy text NOT NULL COLLATE pg_catalog."C",
    declared bigint NOT NULL,
    paused bigint DEFAULT 0 NOT NULL,
    next_slot bigint,
    due_at bigint,
    records bigint DEFAULT 0 NOT NULL,
    last_run text COLLATE pg_catalog."C",
    data text NOT NULL COLLATE pg_catalog."C",
    written_by bigint DEFAULT ((pg_current_xact_id())::text)::bigint NOT NULL
)
WITH (vacuum_truncate=off);


--
-- Name: scopes; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.scopes (
    engine bigint NOT NULL,
    run bigint NOT NULL
);


--
-- Name: singletons; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.singletons (
    run bigint NOT NULL,
    holds bigint DEFAULT 0 NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C"
)
WITH (vacuum_truncate=off);


--
-- Name: stream_items; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.stream_items (
    run bigint NOT NULL,
    place bigint NOT NULL,
    at bigint NOT NULL,
    operation bigint,
    attempt bigint,
    step text COLLATE pg_catalog."C",
    origin text COLLATE pg_catalog."C",
    data text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: tags; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.tags (
    tag text NOT NULL COLLATE pg_catalog."C",
    run bigint NOT NULL
);
ALTER TABLE ONLY kept.tags ALTER COLUMN tag SET (n_distinct=-0.5);


--
-- Name: uncounted_starts; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.uncounted_starts (
    at bigint NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    queue_key text NOT NULL COLLATE pg_catalog."C"
)
WITH (vacuum_truncate=off);


--
-- Name: windows; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.windows (
    run bigint NOT NULL,
    opened_at bigint NOT NULL,
    due_at bigint NOT NULL,
    is_open bigint NOT NULL,
    starts bigint NOT NULL,
    bytes bigint NOT NULL,
    input_from bigint,
    key text NOT NULL COLLATE pg_catalog."C",
    covers text NOT NULL COLLATE pg_catalog."C"
)
WITH (vacuum_truncate=off);


--
-- Name: workflows; Type: TABLE; Schema: kept; Owner: -
--

CREATE TABLE kept.workflows (
    name text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    summary text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    input_schema text NOT NULL COLLATE pg_catalog."C",
    output_schema text NOT NULL COLLATE pg_catalog."C",
    is_alarm bigint NOT NULL,
    input_type text COLLATE pg_catalog."C",
    on_event text COLLATE pg_catalog."C",
    gathers text COLLATE pg_catalog."C"
);


--
-- Data for Name: attempt_totals; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'reserve', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'charge', 'failed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');
INSERT INTO kept.attempt_totals VALUES (0, 1, 0, 'hourly', 'completed');


--
-- Data for Name: attempts; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.attempts VALUES (1, 2, 1, 1893456000000, 1893456000000, '{"type":"OSError","message":"down","code":null,"details":null,"step":"charge","traceback":"Traceback (most recent call last):\n  File \"flows.py\", line 36, in charge\n    raise FatalError(\"declined\") if order.name == \"failed\" else OSError(\"down\")\nOSError: down","classes":[],"attributes":{},"attribute_types":{}}');
INSERT INTO kept.attempts VALUES (1, 2, 2, 1893542400000, 1893542400000, '{"type":"OSError","message":"down","code":null,"details":null,"step":"charge","traceback":"Traceback (most recent call last):\n  File \"flows.py\", line 36, in charge\n    raise FatalError(\"declined\") if order.name == \"failed\" else OSError(\"down\")\nOSError: down","classes":[],"attributes":{},"attribute_types":{}}');
INSERT INTO kept.attempts VALUES (28, 2, 1, 1893542400000, 1893542400000, '{"type":"FatalError","message":"declined","code":null,"details":null,"step":"charge","traceback":"Traceback (most recent call last):\n  File \"flows.py\", line 36, in charge\n    raise FatalError(\"declined\") if order.name == \"failed\" else OSError(\"down\")\ndurable_cli.FatalError: declined","classes":["durable_cli:FatalError"],"attributes":{},"attribute_types":{}}');
INSERT INTO kept.attempts VALUES (29, 2, 1, 1893542400000, 1893542400000, '{"type":"OSError","message":"down","code":null,"details":null,"step":"charge","traceback":"Traceback (most recent call last):\n  File \"flows.py\", line 36, in charge\n    raise FatalError(\"declined\") if order.name == \"failed\" else OSError(\"down\")\nOSError: down","classes":[],"attributes":{},"attribute_types":{}}');


--
-- Data for Name: checkpoints; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: declarers; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: deliveries; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: ended_sessions; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: endings; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.endings VALUES (1893459600000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893463200000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893466800000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893470400000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893474000000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893477600000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893481200000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893484800000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893488400000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893492000000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893495600000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893499200000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893502800000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893506400000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893510000000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893513600000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893517200000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893520800000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893524400000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893528000000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893531600000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893535200000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893538800000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893542400000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893542400000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893542400000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893542400000, 1, 'failed');
INSERT INTO kept.endings VALUES (1893542400000, 1, 'completed');
INSERT INTO kept.endings VALUES (1893542400000, 1, 'cancelled');


--
-- Data for Name: engine_code; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.engine_code VALUES (1, '["parcel","sale","hourly"]', NULL, '{}', '{"entries":[["parcel",1,"","flows.py:40","{\"type\":\"integer\"}","{\"type\":\"integer\"}",false,"{\"pydantic\":\"2.14\",\"outline\":[{\"type\":\"int\"},{},false]}",null,null],["sale",1,"","flows.py:46","{\"properties\":{\"name\":{\"title\":\"Name\",\"type\":\"string\"},\"price\":{\"anyOf\":[{\"type\":\"number\"},{\"type\":\"string\"}],\"default\":\"9.90\",\"title\":\"Price\"}},\"required\":[\"name\"],\"title\":\"Order\",\"type\":\"object\"}","{\"type\":\"string\"}",false,"{\"pydantic\":\"2.14\",\"outline\":[{\"type\":\"object\",\"fields\":{\"name\":{\"schema\":{\"type\":\"str\"},\"required\":true},\"price\":{\"schema\":{\"type\":\"decimal\"},\"required\":false}},\"config\":{},\"name\":\"Order\"},{},false]}",null,null],["hourly",1,"","flows.py:59","{}","{\"type\":\"null\"}",false,"{\"pydantic\":\"2.14\",\"outline\":[{\"type\":\"any\"},{},false]}",null,null]],"queues":[],"schedules":[["hourly","{\"kind\":\"every\",\"millis\":3600000}","hourly","null","{\"retry\":null,\"timeout\":null,\"jitter\":0,\"overlap\":\"skip\",\"catch_up\":\"latest\",\"tz\":\"UTC\"}"]],"only":null,"is_partial":false,"application":"","modules":[]}');


--
-- Data for Name: engines; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.engines OVERRIDING SYSTEM VALUE VALUES (1, '30043-56f6adb5e2ea81ee', 'host', 30043, 30043, 0, 'running', 1893456000000, 1893542400000, 0, 15000, 0);


--
-- Data for Name: event_cursors; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: event_shapes; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.event_shapes VALUES ('go', '[[false,"name"]]');


--
-- Data for Name: event_topics; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: events; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: former_keys; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: heartbeats; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.heartbeats VALUES ('30043-56f6adb5e2ea81ee', '2027-01-05 09:20:45.020235+00');


--
-- Data for Name: identity; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.identity VALUES (5, '933336d3d240ee63692cd243cd375f3a', 'd0ecc008097a4b2db5bfa5dfff87ee497c5b258afd8f48919918693fe65f3cb3');


--
-- Data for Name: inbox; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.inbox VALUES (3, 39, 1893542400000, NULL, 1, 'cancel', '', NULL, 'unread', NULL, NULL, 953);
INSERT INTO kept.inbox VALUES (4, 30, 1893542400000, NULL, 1, 'signal', 'go', NULL, 'unread', NULL, 'null', 955);


--
-- Data for Name: inputs; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.inputs VALUES (1, NULL, '82385b2dff323e79fc65914e508da772', '{"\u0024":{"name":"blocked","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');
INSERT INTO kept.inputs VALUES (2, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (3, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (4, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (5, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (6, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (7, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (8, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (9, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (10, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (11, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (12, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (13, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (14, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (15, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (16, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (17, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (18, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (19, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (20, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (21, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (22, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (23, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (24, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (25, 1, NULL, 'null');
INSERT INTO kept.inputs VALUES (26, NULL, NULL, '{"\u0024":{"name":"queued","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');
INSERT INTO kept.inputs VALUES (27, NULL, 'f6661713c514b15da77e4b795976d35d', '{"\u0024":{"name":"completed","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');
INSERT INTO kept.inputs VALUES (28, NULL, '7441d229fbe200db3b44bef75bee206a', '{"\u0024":{"name":"failed","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');
INSERT INTO kept.inputs VALUES (29, NULL, 'adc66f94b40500d97ef01f374d5bb2a0', '{"\u0024":{"name":"retrying","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');
INSERT INTO kept.inputs VALUES (30, NULL, '647e3b7cf9c9d6e57093f9b44fb815eb', '{"\u0024":{"name":"signal","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');
INSERT INTO kept.inputs VALUES (31, NULL, '50646c1bea994c8d749a63c78e168402', '{"\u0024":{"name":"signal again","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');
INSERT INTO kept.inputs VALUES (32, NULL, '5f12ccd4f53716844646757fa209a803', '{"\u0024":{"name":"event","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');
INSERT INTO kept.inputs VALUES (33, NULL, '1328f62ffff652c077997e332774fcc2', '{"\u0024":{"name":"parent","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');
INSERT INTO kept.inputs VALUES (34, NULL, NULL, '0');
INSERT INTO kept.inputs VALUES (35, NULL, NULL, '30');
INSERT INTO kept.inputs VALUES (36, NULL, '843d9f57d62f9dc821e5a74348cca52e', '{"\u0024":{"name":"queued","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');
INSERT INTO kept.inputs VALUES (37, NULL, 'f964373a30110d3201511a05ca674fda', '{"\u0024":{"name":"delayed","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');
INSERT INTO kept.inputs VALUES (38, NULL, '406280fa6fea166345835fc946a7e5b2', '{"\u0024":{"name":"cancelled","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');
INSERT INTO kept.inputs VALUES (39, NULL, '8f26ee3a65f0b10787ac39309f777863', '{"\u0024":{"name":"cancelling","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');
INSERT INTO kept.inputs VALUES (40, NULL, '501bdf8cad603429a92cfcd28f215b03', '{"\u0024":{"name":"running","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');
INSERT INTO kept.inputs VALUES (41, NULL, 'dae94ad738f2192df8bfe75ba5ab7350', '{"\u0024":{"name":"pending","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}');


--
-- Data for Name: key_changes; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: key_permits; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: message_types; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.message_types VALUES ('sale', 'signal', 'go', '{}');


--
-- Data for Name: operations; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.operations VALUES (1, 1, 1, 1893456000000, 0, NULL, NULL, 1, 1893456000000, 1, 0, 1893456000000, 1893456000000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"blocked","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"b8f45f00d35b98af-1"', 734);
INSERT INTO kept.operations VALUES (4, 2, 1, 1893459600000, 0, NULL, NULL, 1, 1893459600000, 1, 0, 1893459600000, 1893459600000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T01:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 741);
INSERT INTO kept.operations VALUES (5, 3, 1, 1893463200000, 0, NULL, NULL, 1, 1893463200000, 1, 0, 1893463200000, 1893463200000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T02:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 746);
INSERT INTO kept.operations VALUES (6, 4, 1, 1893466800000, 0, NULL, NULL, 1, 1893466800000, 1, 0, 1893466800000, 1893466800000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T03:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 751);
INSERT INTO kept.operations VALUES (7, 5, 1, 1893470400000, 0, NULL, NULL, 1, 1893470400000, 1, 0, 1893470400000, 1893470400000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T04:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 756);
INSERT INTO kept.operations VALUES (8, 6, 1, 1893474000000, 0, NULL, NULL, 1, 1893474000000, 1, 0, 1893474000000, 1893474000000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T05:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 761);
INSERT INTO kept.operations VALUES (9, 7, 1, 1893477600000, 0, NULL, NULL, 1, 1893477600000, 1, 0, 1893477600000, 1893477600000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T06:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 766);
INSERT INTO kept.operations VALUES (10, 8, 1, 1893481200000, 0, NULL, NULL, 1, 1893481200000, 1, 0, 1893481200000, 1893481200000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T07:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 771);
INSERT INTO kept.operations VALUES (11, 9, 1, 1893484800000, 0, NULL, NULL, 1, 1893484800000, 1, 0, 1893484800000, 1893484800000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T08:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 776);
INSERT INTO kept.operations VALUES (12, 10, 1, 1893488400000, 0, NULL, NULL, 1, 1893488400000, 1, 0, 1893488400000, 1893488400000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T09:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 781);
INSERT INTO kept.operations VALUES (13, 11, 1, 1893492000000, 0, NULL, NULL, 1, 1893492000000, 1, 0, 1893492000000, 1893492000000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T10:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 786);
INSERT INTO kept.operations VALUES (14, 12, 1, 1893495600000, 0, NULL, NULL, 1, 1893495600000, 1, 0, 1893495600000, 1893495600000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T11:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 791);
INSERT INTO kept.operations VALUES (15, 13, 1, 1893499200000, 0, NULL, NULL, 1, 1893499200000, 1, 0, 1893499200000, 1893499200000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T12:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 796);
INSERT INTO kept.operations VALUES (16, 14, 1, 1893502800000, 0, NULL, NULL, 1, 1893502800000, 1, 0, 1893502800000, 1893502800000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T13:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 801);
INSERT INTO kept.operations VALUES (17, 15, 1, 1893506400000, 0, NULL, NULL, 1, 1893506400000, 1, 0, 1893506400000, 1893506400000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T14:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 806);
INSERT INTO kept.operations VALUES (18, 16, 1, 1893510000000, 0, NULL, NULL, 1, 1893510000000, 1, 0, 1893510000000, 1893510000000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T15:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 811);
INSERT INTO kept.operations VALUES (19, 17, 1, 1893513600000, 0, NULL, NULL, 1, 1893513600000, 1, 0, 1893513600000, 1893513600000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T16:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 816);
INSERT INTO kept.operations VALUES (20, 18, 1, 1893517200000, 0, NULL, NULL, 1, 1893517200000, 1, 0, 1893517200000, 1893517200000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T17:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 821);
INSERT INTO kept.operations VALUES (21, 19, 1, 1893520800000, 0, NULL, NULL, 1, 1893520800000, 1, 0, 1893520800000, 1893520800000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T18:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 826);
INSERT INTO kept.operations VALUES (22, 20, 1, 1893524400000, 0, NULL, NULL, 1, 1893524400000, 1, 0, 1893524400000, 1893524400000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T19:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 831);
INSERT INTO kept.operations VALUES (23, 21, 1, 1893528000000, 0, NULL, NULL, 1, 1893528000000, 1, 0, 1893528000000, 1893528000000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T20:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 836);
INSERT INTO kept.operations VALUES (24, 22, 1, 1893531600000, 0, NULL, NULL, 1, 1893531600000, 1, 0, 1893531600000, 1893531600000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T21:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 841);
INSERT INTO kept.operations VALUES (25, 23, 1, 1893535200000, 0, NULL, NULL, 1, 1893535200000, 1, 0, 1893535200000, 1893535200000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T22:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 846);
INSERT INTO kept.operations VALUES (26, 24, 1, 1893538800000, 0, NULL, NULL, 1, 1893538800000, 1, 0, 1893538800000, 1893538800000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-01T23:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 851);
INSERT INTO kept.operations VALUES (2, 1, 2, 1893456000000, 1, NULL, NULL, NULL, NULL, 2, 2, 1893542400000, NULL, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'blocked', NULL, NULL, NULL, '', NULL, '{"type":"OSError","message":"down","code":null,"details":null,"step":"charge","traceback":"Traceback (most recent call last):\n  File \"flows.py\", line 36, in charge\n    raise FatalError(\"declined\") if order.name == \"failed\" else OSError(\"down\")\nOSError: down","classes":[],"attributes":{},"attribute_types":{}}', NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"blocked","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', NULL, 856);
INSERT INTO kept.operations VALUES (28, 25, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'hourly', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"name":"hourly","data":null,"scheduled_at":{"\u0024":"2030-01-02T00:00:00Z","\u0024notes":[0,["zone","datetime","UTC",0]]}}', 'null', 856);
INSERT INTO kept.operations VALUES (30, 26, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"queued","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"56ac6b90206ad842-1"', 862);
INSERT INTO kept.operations VALUES (31, 26, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, 0, NULL, 0, NULL, 'step', 'charge', NULL, 'completed', 'bank', '', NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"queued","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"9.90"', 864);
INSERT INTO kept.operations VALUES (33, 27, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"completed","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"fa5da7a767a79a34-1"', 873);
INSERT INTO kept.operations VALUES (34, 27, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"completed","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"9.90"', 874);
INSERT INTO kept.operations VALUES (35, 28, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"failed","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"6e00e10f735ad09e-1"', 880);
INSERT INTO kept.operations VALUES (36, 28, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 1, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'failed', NULL, NULL, NULL, '', NULL, '{"type":"FatalError","message":"declined","code":null,"details":null,"step":"charge","traceback":"Traceback (most recent call last):\n  File \"flows.py\", line 36, in charge\n    raise FatalError(\"declined\") if order.name == \"failed\" else OSError(\"down\")\ndurable_cli.FatalError: declined","classes":["durable_cli:FatalError"],"attributes":{},"attribute_types":{}}', NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"failed","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', NULL, 882);
INSERT INTO kept.operations VALUES (37, 28, 3, 1893542400000, 2, 1, NULL, 3, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'release', 'undo', 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"_":"6e00e10f735ad09e-1","order":{"\u0024":{"name":"failed","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', 'null', 882);
INSERT INTO kept.operations VALUES (39, 29, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"retrying","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"d67add1116593e4d-1"', 888);
INSERT INTO kept.operations VALUES (40, 29, 2, 1893542400000, 1, NULL, NULL, NULL, NULL, 1, 1, 1893542400000, NULL, 1893628800000, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'retrying', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"retrying","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', NULL, 890);
INSERT INTO kept.operations VALUES (42, 30, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"signal","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"e5a7125beee48f63-1"', 895);
INSERT INTO kept.operations VALUES (44, 30, 3, 1893542400000, 2, NULL, NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, NULL, 'receive', 'go', NULL, 'waiting', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, 'null', NULL, 897);
INSERT INTO kept.operations VALUES (43, 30, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"signal","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"9.90"', 896);
INSERT INTO kept.operations VALUES (45, 32, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"event","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"88e7cd2c99cea809-1"', 906);
INSERT INTO kept.operations VALUES (47, 32, 3, 1893542400000, 2, NULL, NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, NULL, 'receive', 'go', NULL, 'waiting', NULL, NULL, 'event:0347bc375083f3e77262047e14fac857', '', NULL, NULL, NULL, NULL, NULL, NULL, '{"match": {"name": "event"}}', NULL, 908);
INSERT INTO kept.operations VALUES (46, 32, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"event","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"9.90"', 907);
INSERT INTO kept.operations VALUES (48, 33, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"parent","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"b505f50ced1769b2-1"', 914);
INSERT INTO kept.operations VALUES (50, 33, 3, 1893542400000, 2, NULL, NULL, NULL, NULL, 0, 0, NULL, 1893542400000, NULL, NULL, NULL, 0, NULL, 'mark', 'all', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"target":"parcel","items":2}', NULL, 916);
INSERT INTO kept.operations VALUES (49, 33, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"parent","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"9.90"', 915);
INSERT INTO kept.operations VALUES (54, 33, 7, 1893542400000, 4, 3, 1, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, NULL, 'join', 'parcel', NULL, 'waiting', NULL, NULL, 'run:b505f50ced1769b2-5', 'fan1.', NULL, NULL, NULL, NULL, NULL, NULL, '"b505f50ced1769b2-5"', NULL, 917);
INSERT INTO kept.operations VALUES (55, 34, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 0, 0, NULL, 1893542400000, 1893542400000, NULL, NULL, 0, NULL, 'timer', 'sleep', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"ms":0}', NULL, 917);
INSERT INTO kept.operations VALUES (56, 35, 1, 1893542400000, 0, NULL, NULL, NULL, NULL, 0, 0, NULL, NULL, 1896134400000, NULL, NULL, 0, NULL, 'timer', 'sleep', NULL, 'waiting', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"ms":2592000000}', NULL, 917);
INSERT INTO kept.operations VALUES (51, 33, 4, 1893542400000, 2, 3, 0, 3, 1893542400000, 0, 0, NULL, 1893542400000, NULL, NULL, NULL, 0, NULL, 'spawn', 'parcel', NULL, 'completed', NULL, NULL, 'child:b505f50ced1769b2-4', 'fan1.', NULL, NULL, NULL, NULL, NULL, NULL, '{"id":null,"input":0}', '"b505f50ced1769b2-4"', 916);
INSERT INTO kept.operations VALUES (52, 33, 5, 1893542400000, 2, 3, 1, 4, 1893542400000, 0, 0, NULL, 1893542400000, NULL, NULL, NULL, 0, NULL, 'spawn', 'parcel', NULL, 'completed', NULL, NULL, 'child:b505f50ced1769b2-5', 'fan1.', NULL, NULL, NULL, NULL, NULL, NULL, '{"id":null,"input":30}', '"b505f50ced1769b2-5"', 916);
INSERT INTO kept.operations VALUES (53, 33, 6, 1893542400000, 3, 3, 0, 5, 1893542400000, 0, 0, NULL, 1893542400000, NULL, NULL, NULL, 0, NULL, 'join', 'parcel', NULL, 'completed', NULL, NULL, NULL, 'fan1.', NULL, NULL, NULL, NULL, NULL, NULL, '"b505f50ced1769b2-4"', '0', 918);
INSERT INTO kept.operations VALUES (59, 36, 2, 1893542400000, 1, NULL, NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, 0, NULL, 0, NULL, 'step', 'charge', NULL, 'queued', 'bank', '', NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"queued","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', NULL, 924);
INSERT INTO kept.operations VALUES (58, 36, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"queued","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"64639d26837fe749-1"', 923);
INSERT INTO kept.operations VALUES (60, 38, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"cancelled","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"6dd6d39b4f42d170-1"', 932);
INSERT INTO kept.operations VALUES (62, 38, 3, 1893542400000, 2, NULL, NULL, NULL, NULL, 0, 0, NULL, 1893542400000, NULL, NULL, NULL, 0, NULL, 'receive', 'go', NULL, 'cancelled', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, 'null', NULL, 938);
INSERT INTO kept.operations VALUES (61, 38, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"cancelled","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"9.90"', 933);
INSERT INTO kept.operations VALUES (63, 38, 4, 1893542400000, 2, NULL, NULL, 3, 1893542400000, 0, 0, NULL, 1893542400000, NULL, NULL, NULL, 0, NULL, 'cancel', 'cancelled', NULL, 'completed', NULL, NULL, NULL, NULL, NULL, '{"type":"CancelledError","message":"the run was cancelled","code":"cancelled","details":null,"step":null,"traceback":null,"classes":[],"attributes":{},"attribute_types":{}}', NULL, NULL, NULL, NULL, 'null', NULL, 938);
INSERT INTO kept.operations VALUES (64, 38, 5, 1893542400000, 3, 1, NULL, 4, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'release', 'undo', 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"_":"6dd6d39b4f42d170-1","order":{"\u0024":{"name":"cancelled","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', 'null', 938);
INSERT INTO kept.operations VALUES (66, 39, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"cancelling","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"8186fe2649980b99-1"', 944);
INSERT INTO kept.operations VALUES (68, 39, 3, 1893542400000, 2, NULL, NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, NULL, 'receive', 'go', NULL, 'waiting', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, 'null', NULL, 946);
INSERT INTO kept.operations VALUES (67, 39, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"cancelling","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"9.90"', 945);
INSERT INTO kept.operations VALUES (70, 40, 2, 1893542400000, 1, NULL, NULL, NULL, NULL, 1, 0, 1893542400000, NULL, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'running', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"running","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', NULL, 952);
INSERT INTO kept.operations VALUES (69, 40, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"running","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"8a0fc95f763edd12-1"', 951);


--
-- Data for Name: outcomes; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: payloads; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: permits; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.permits VALUES ('bank', 1, 0, 0);


--
-- Data for Name: queue_keys; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: queues; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.queues VALUES ('bank', NULL, NULL, 1, 0, NULL, NULL, 0, 0, 1893542400000);


--
-- Data for Name: receipts; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.receipts VALUES (12121121509906985, 188, '2027-01-05 09:20:30.418647+00', false);
INSERT INTO kept.receipts VALUES (13229517795335713, 19, '2027-01-05 09:20:30.428195+00', false);


--
-- Data for Name: renewals; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: run_counts; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'suspended', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'suspended', -1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'blocked', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('hourly', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'suspended', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'suspended', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'failed', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'suspended', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'suspended', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'suspended', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('parcel', 0, 'pending', 2);
INSERT INTO kept.run_counts VALUES ('parcel', 0, 'pending', -2);
INSERT INTO kept.run_counts VALUES ('parcel', 1, 'running', 2);
INSERT INTO kept.run_counts VALUES ('parcel', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'suspended', 1);
INSERT INTO kept.run_counts VALUES ('parcel', 1, 'suspended', 1);
INSERT INTO kept.run_counts VALUES ('parcel', 1, 'completed', 1);
INSERT INTO kept.run_counts VALUES ('parcel', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'suspended', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'suspended', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'cancelling', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'cancelled', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'suspended', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', -1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'running', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', -1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'suspended', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'suspended', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'cancelling', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'suspended', -1);
INSERT INTO kept.run_counts VALUES ('sale', 1, 'cancelling', 1);
INSERT INTO kept.run_counts VALUES ('sale', 0, 'pending', 1);


--
-- Data for Name: runs; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.runs VALUES (7, 'c86301883a7f8641', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '5a607b6a9eba2b287a09113fd6f692d9', 1893477600000, 'hourly', 1893477600000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893477600000, 1893477600000, 1893477600000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 764, NULL);
INSERT INTO kept.runs VALUES (2, '14eb1b2e2c971756', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '935654e9c8f8c7a481deaabde9b1925e', 1893459600000, 'hourly', 1893459600000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893459600000, 1893459600000, 1893459600000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 739, NULL);
INSERT INTO kept.runs VALUES (3, '26041e532912182f', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '47840d3fef947c68713995e03723f491', 1893463200000, 'hourly', 1893463200000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893463200000, 1893463200000, 1893463200000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 744, NULL);
INSERT INTO kept.runs VALUES (4, 'a920d0a676b4d257', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '8ab1b2af0c1a0ed928eea54825827208', 1893466800000, 'hourly', 1893466800000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893466800000, 1893466800000, 1893466800000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 749, NULL);
INSERT INTO kept.runs VALUES (5, '0fbed27d20b6c61b', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '8aa65adfbc2d2538038993584489a843', 1893470400000, 'hourly', 1893470400000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893470400000, 1893470400000, 1893470400000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 754, NULL);
INSERT INTO kept.runs VALUES (6, '6a4dad61459e4680', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '94f14a98c441648627a8af651283a276', 1893474000000, 'hourly', 1893474000000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893474000000, 1893474000000, 1893474000000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 759, NULL);
INSERT INTO kept.runs VALUES (8, '18dad5e656c865d5', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '62360d56e00fdb2bd0facf4d8724bdb1', 1893481200000, 'hourly', 1893481200000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893481200000, 1893481200000, 1893481200000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 769, NULL);
INSERT INTO kept.runs VALUES (9, '076ba735f5406c41', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '3ac80c1e243d0bc1b4086dc1749f9546', 1893484800000, 'hourly', 1893484800000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893484800000, 1893484800000, 1893484800000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 774, NULL);
INSERT INTO kept.runs VALUES (10, 'bbc0f1dc67e15f52', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'd3eece61014d26b1bcad39a75e8cb1cd', 1893488400000, 'hourly', 1893488400000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893488400000, 1893488400000, 1893488400000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 779, NULL);
INSERT INTO kept.runs VALUES (11, '4c11914ebdf44337', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '4d3b66b27aee7739162469984aaddfa7', 1893492000000, 'hourly', 1893492000000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893492000000, 1893492000000, 1893492000000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 784, NULL);
INSERT INTO kept.runs VALUES (12, '0bf3c66786608980', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'b92266b3d6af8a41f695a39923302bdf', 1893495600000, 'hourly', 1893495600000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893495600000, 1893495600000, 1893495600000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 789, NULL);
INSERT INTO kept.runs VALUES (13, '9d6ec5e0df925db7', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'd8f13e344aa578e5b0d872d0df364935', 1893499200000, 'hourly', 1893499200000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893499200000, 1893499200000, 1893499200000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 794, NULL);
INSERT INTO kept.runs VALUES (14, 'effb332c47a4597f', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'daab08ec46f2b1a4a839dfb4e44e9e0d', 1893502800000, 'hourly', 1893502800000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893502800000, 1893502800000, 1893502800000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 799, NULL);
INSERT INTO kept.runs VALUES (15, 'cfbec710c5b69c6d', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '2800bdd612f28fa2d4c0c1f08537fa35', 1893506400000, 'hourly', 1893506400000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893506400000, 1893506400000, 1893506400000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 804, NULL);
INSERT INTO kept.runs VALUES (16, '5aec13e6823e1516', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '69f931eb2ad7013f7ec074f4ea9d3944', 1893510000000, 'hourly', 1893510000000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893510000000, 1893510000000, 1893510000000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 809, NULL);
INSERT INTO kept.runs VALUES (17, '433ed41f30518c43', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '80c105d47c6befec60d008e078cf9f82', 1893513600000, 'hourly', 1893513600000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893513600000, 1893513600000, 1893513600000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 814, NULL);
INSERT INTO kept.runs VALUES (18, 'b5a19ac89f79672f', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'ac0bc972ce0bb8284b9df288d3e04b4f', 1893517200000, 'hourly', 1893517200000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893517200000, 1893517200000, 1893517200000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 819, NULL);
INSERT INTO kept.runs VALUES (19, '85efd84f84c99cf3', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '23e9a5b8ffacdd827f7ddad232260910', 1893520800000, 'hourly', 1893520800000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893520800000, 1893520800000, 1893520800000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 824, NULL);
INSERT INTO kept.runs VALUES (20, '450e75ce914631a5', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '4cb0d7acedbc163f7be86b336b50a8f3', 1893524400000, 'hourly', 1893524400000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893524400000, 1893524400000, 1893524400000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 829, NULL);
INSERT INTO kept.runs VALUES (21, 'af7f4fa522bc3b68', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '41aaa4486f1647f086840ef7a8c7c2a7', 1893528000000, 'hourly', 1893528000000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893528000000, 1893528000000, 1893528000000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 834, NULL);
INSERT INTO kept.runs VALUES (1, 'blocked', 'sale', 1, 'blocked', 0, NULL, NULL, NULL, NULL, NULL, 0, 'b8f45f00d35b98af4b588492017a6952', 1893456000000, NULL, NULL, NULL, 1893456000000, NULL, NULL, 0, '["sale","blocked"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'charge', 'retries_exhausted', '{"type":"Blocked","message":"step charge has failed 2 times, last with OSError: down","code":"retries_exhausted","details":null,"step":"charge","traceback":null,"classes":[],"attributes":{},"attribute_types":{}}', NULL, NULL, NULL, 733, NULL);
INSERT INTO kept.runs VALUES (37, 'delayed', 'sale', NULL, 'suspended', 0, NULL, NULL, 1893715200000, NULL, NULL, 0, 'd06193913988ba92e372abfdac4b646d', 1893542400000, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'start', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 925, NULL);
INSERT INTO kept.runs VALUES (22, 'b0702f8a19913c11', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '3fea190cf3e1d520c8c81d90872b8305', 1893531600000, 'hourly', 1893531600000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893531600000, 1893531600000, 1893531600000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 839, NULL);
INSERT INTO kept.runs VALUES (23, '0853271dae2a8a8e', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'c633cdcdb3cfac22795315721b0a331e', 1893535200000, 'hourly', 1893535200000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893535200000, 1893535200000, 1893535200000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 844, NULL);
INSERT INTO kept.runs VALUES (24, 'ff4da3f1cc2b6eaa', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '7a1cb09ad912d2a631cba49c5e1ce5e1', 1893538800000, 'hourly', 1893538800000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893538800000, 1893538800000, 1893538800000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 849, NULL);
INSERT INTO kept.runs VALUES (25, '394160e88bb0b80b', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '110e597b13d3e975f36ed5d17020f5ee', 1893542400000, 'hourly', 1893542400000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893542400000, 1893542400000, 1893542400000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 854, NULL);
INSERT INTO kept.runs VALUES (27, 'completed', 'sale', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'fa5da7a767a79a34ab73101f3f284335', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, 1893542400000, 0, '["sale","completed"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '"completed 9.90"', 872, NULL);
INSERT INTO kept.runs VALUES (26, 'b6619589bfeb699f', 'sale', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '56ac6b90206ad84222a21a2aa869e777', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, 1893542400000, 0, '["sale","queued"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '"queued 9.90"', 861, NULL);
INSERT INTO kept.runs VALUES (30, 'signal', 'sale', 1, 'suspended', 0, 1, NULL, NULL, NULL, NULL, 0, 'e5a7125beee48f63a10399b068f9d89a', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, '["sale","signal"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'flows.py:51', NULL, NULL, NULL, NULL, NULL, NULL, 894, NULL);
INSERT INTO kept.runs VALUES (28, 'failed', 'sale', 1, 'failed', 0, NULL, NULL, NULL, NULL, NULL, 0, '6e00e10f735ad09ed3eefaf52a54dbcb', 1893542400000, NULL, NULL, NULL, 1893542400000, NULL, 1893542400000, 0, '["sale","failed"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'charge', NULL, '{"type":"FatalError","message":"declined","code":null,"details":null,"step":"charge","traceback":"Traceback (most recent call last):\n  File \"flows.py\", line 49, in sale\n    await ctx.step(charge.options(queue=Queue(\"bank\")) if order.name == \"queued\" else charge, order)\ndurable_cli.FatalError: declined","classes":["durable_cli:FatalError"],"attributes":{"message":"declined","code":null,"details":null},"attribute_types":{}}', '{"redo":[2],"cleanup":[],"failed_clean_up":null,"changed":null,"children":[],"carried":[],"restarts":[],"undoing":null,"last_number":0}', NULL, NULL, 879, NULL);
INSERT INTO kept.runs VALUES (31, 'signal again', 'sale', NULL, 'pending', 0, NULL, NULL, NULL, NULL, NULL, 0, '4081419040dd26d0f0a0d65306ffa9c7', 1893542400000, NULL, NULL, NULL, NULL, NULL, NULL, 0, '["sale","signal"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'key', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 898, NULL);
INSERT INTO kept.runs VALUES (29, 'retrying', 'sale', 1, 'suspended', 0, 1, NULL, NULL, NULL, NULL, 0, 'd67add1116593e4d997430cd807db293', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, '["sale","retrying"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'flows.py:49', NULL, NULL, NULL, NULL, NULL, NULL, 887, NULL);
INSERT INTO kept.runs VALUES (32, 'event', 'sale', 1, 'suspended', 0, 1, NULL, NULL, NULL, NULL, 0, '88e7cd2c99cea80959a0f2cfbc549918', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, '["sale","event"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'flows.py:53', NULL, NULL, NULL, NULL, NULL, NULL, 905, NULL);
INSERT INTO kept.runs VALUES (33, 'parent', 'sale', 1, 'suspended', 0, 1, NULL, NULL, NULL, NULL, 0, 'b505f50ced1769b2425f514394b92191', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, '["sale","parent"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'flows.py:55', NULL, NULL, NULL, NULL, NULL, NULL, 913, NULL);
INSERT INTO kept.runs VALUES (35, 'b505f50ced1769b2-5', 'parcel', 1, 'suspended', 0, 1, NULL, NULL, NULL, 33, 0, '35f79df218efeac0c6e0f3057885e41b', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'flows.py:42', NULL, NULL, NULL, NULL, NULL, NULL, 916, NULL);
INSERT INTO kept.runs VALUES (34, 'b505f50ced1769b2-4', 'parcel', 1, 'completed', 0, NULL, NULL, NULL, NULL, 33, 0, 'f5722a1f536b439439e5031ee4964685', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, 1893542400000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', 916, NULL);
INSERT INTO kept.runs VALUES (36, 'queued', 'sale', 1, 'suspended', 0, 1, NULL, NULL, NULL, NULL, 0, '64639d26837fe74939f09a9a579e57e3', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, '["sale","queued"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'flows.py:49', NULL, NULL, NULL, NULL, NULL, NULL, 922, NULL);
INSERT INTO kept.runs VALUES (38, 'cancelled', 'sale', 1, 'cancelled', 0, NULL, NULL, NULL, NULL, NULL, 0, '6dd6d39b4f42d170f61ebd2f7be58f1a', 1893542400000, NULL, NULL, NULL, 1893542400000, NULL, 1893542400000, 0, '["sale","cancelled"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'cancelled', '{"type":"CancelledError","message":"the run was cancelled","code":"cancelled","details":null,"step":null,"traceback":null,"classes":[],"attributes":{},"attribute_types":{}}', '{"redo":[],"cleanup":[],"failed_clean_up":null,"changed":null,"children":[],"carried":[],"restarts":[],"undoing":null,"last_number":0}', NULL, NULL, 931, NULL);
INSERT INTO kept.runs VALUES (40, 'running', 'sale', 1, 'running', 0, 1, NULL, NULL, NULL, NULL, 0, '8a0fc95f763edd1272d28b00560ad490', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, '["sale","running"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 950, NULL);
INSERT INTO kept.runs VALUES (39, 'cancelling', 'sale', 1, 'cancelling', 0, 1, NULL, NULL, NULL, NULL, 0, '8186fe2649980b993b7c1fd9586082ae', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, '["sale","cancelling"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'flows.py:51', NULL, NULL, NULL, NULL, NULL, NULL, 943, NULL);
INSERT INTO kept.runs VALUES (41, 'pending', 'sale', NULL, 'pending', 0, NULL, 5, NULL, NULL, NULL, 0, '302fdd8e96336e6ecdce807e38378e83', 1893542400000, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'start', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 957, NULL);


--
-- Data for Name: schedule_history; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.schedule_history VALUES ('hourly', 1, 1, 1893459600000, 'fired', 1893459600000, '14eb1b2e2c971756', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 2, 2, 1893463200000, 'fired', 1893463200000, '26041e532912182f', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 3, 3, 1893466800000, 'fired', 1893466800000, 'a920d0a676b4d257', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 4, 4, 1893470400000, 'fired', 1893470400000, '0fbed27d20b6c61b', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 5, 5, 1893474000000, 'fired', 1893474000000, '6a4dad61459e4680', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 6, 6, 1893477600000, 'fired', 1893477600000, 'c86301883a7f8641', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 7, 7, 1893481200000, 'fired', 1893481200000, '18dad5e656c865d5', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 8, 8, 1893484800000, 'fired', 1893484800000, '076ba735f5406c41', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 9, 9, 1893488400000, 'fired', 1893488400000, 'bbc0f1dc67e15f52', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 10, 10, 1893492000000, 'fired', 1893492000000, '4c11914ebdf44337', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 11, 11, 1893495600000, 'fired', 1893495600000, '0bf3c66786608980', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 12, 12, 1893499200000, 'fired', 1893499200000, '9d6ec5e0df925db7', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 13, 13, 1893502800000, 'fired', 1893502800000, 'effb332c47a4597f', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 14, 14, 1893506400000, 'fired', 1893506400000, 'cfbec710c5b69c6d', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 15, 15, 1893510000000, 'fired', 1893510000000, '5aec13e6823e1516', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 16, 16, 1893513600000, 'fired', 1893513600000, '433ed41f30518c43', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 17, 17, 1893517200000, 'fired', 1893517200000, 'b5a19ac89f79672f', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 18, 18, 1893520800000, 'fired', 1893520800000, '85efd84f84c99cf3', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 19, 19, 1893524400000, 'fired', 1893524400000, '450e75ce914631a5', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 20, 20, 1893528000000, 'fired', 1893528000000, 'af7f4fa522bc3b68', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 21, 21, 1893531600000, 'fired', 1893531600000, 'b0702f8a19913c11', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 22, 22, 1893535200000, 'fired', 1893535200000, '0853271dae2a8a8e', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 23, 23, 1893538800000, 'fired', 1893538800000, 'ff4da3f1cc2b6eaa', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 24, 24, 1893542400000, 'fired', 1893542400000, '394160e88bb0b80b', NULL);


--
-- Data for Name: schedules; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.schedules VALUES ('hourly', '{"kind":"every","millis":3600000}', 'hourly', '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1, 0, 1893546000000, 1893546000000, 24, '394160e88bb0b80b', 'null', 854);


--
-- Data for Name: scopes; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: singletons; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.singletons VALUES (1, 1, '["sale","blocked"]');
INSERT INTO kept.singletons VALUES (29, 1, '["sale","retrying"]');
INSERT INTO kept.singletons VALUES (30, 1, '["sale","signal"]');
INSERT INTO kept.singletons VALUES (31, 0, '["sale","signal"]');
INSERT INTO kept.singletons VALUES (32, 1, '["sale","event"]');
INSERT INTO kept.singletons VALUES (33, 1, '["sale","parent"]');
INSERT INTO kept.singletons VALUES (36, 1, '["sale","queued"]');
INSERT INTO kept.singletons VALUES (39, 1, '["sale","cancelling"]');
INSERT INTO kept.singletons VALUES (40, 1, '["sale","running"]');


--
-- Data for Name: stream_items; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: tags; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.tags VALUES ('kept', 1);
INSERT INTO kept.tags VALUES ('kept', 27);
INSERT INTO kept.tags VALUES ('kept', 28);
INSERT INTO kept.tags VALUES ('kept', 29);
INSERT INTO kept.tags VALUES ('kept', 30);
INSERT INTO kept.tags VALUES ('kept', 31);
INSERT INTO kept.tags VALUES ('kept', 32);
INSERT INTO kept.tags VALUES ('kept', 33);
INSERT INTO kept.tags VALUES ('kept', 36);
INSERT INTO kept.tags VALUES ('kept', 37);
INSERT INTO kept.tags VALUES ('kept', 38);
INSERT INTO kept.tags VALUES ('kept', 39);
INSERT INTO kept.tags VALUES ('kept', 40);
INSERT INTO kept.tags VALUES ('kept', 41);


--
-- Data for Name: uncounted_starts; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: windows; Type: TABLE DATA; Schema: kept; Owner: -
--



--
-- Data for Name: workflows; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.workflows VALUES ('parcel', 1, '', 'flows.py:40', '{"type":"integer"}', '{"type":"integer"}', 0, '{"pydantic":"2.14","outline":[{"type":"int"},{},false]}', NULL, NULL);
INSERT INTO kept.workflows VALUES ('sale', 1, '', 'flows.py:46', '{"properties":{"name":{"title":"Name","type":"string"},"price":{"anyOf":[{"type":"number"},{"type":"string"}],"default":"9.90","title":"Price"}},"required":["name"],"title":"Order","type":"object"}', '{"type":"string"}', 0, '{"pydantic":"2.14","outline":[{"type":"object","fields":{"name":{"schema":{"type":"str"},"required":true},"price":{"schema":{"type":"decimal"},"required":false}},"config":{},"name":"Order"},{},false]}', NULL, NULL);
INSERT INTO kept.workflows VALUES ('hourly', 1, '', 'flows.py:59', '{}', '{"type":"null"}', 0, '{"pydantic":"2.14","outline":[{"type":"any"},{},false]}', NULL, NULL);


--
-- Name: engines_id_seq; Type: SEQUENCE SET; Schema: kept; Owner: -
--

SELECT pg_catalog.setval('kept.engines_id_seq', 1, true);


--
-- Name: event_numbers; Type: SEQUENCE SET; Schema: kept; Owner: -
--

SELECT pg_catalog.setval('kept.event_numbers', 1, false);


--
-- Name: inbox_id_seq; Type: SEQUENCE SET; Schema: kept; Owner: -
--

SELECT pg_catalog.setval('kept.inbox_id_seq', 4, true);


--
-- Name: key_changes_id_seq; Type: SEQUENCE SET; Schema: kept; Owner: -
--

SELECT pg_catalog.setval('kept.key_changes_id_seq', 1, false);


--
-- Name: operations_rowid_seq; Type: SEQUENCE SET; Schema: kept; Owner: -
--

SELECT pg_catalog.setval('kept.operations_rowid_seq', 70, true);


--
-- Name: run_numbers; Type: SEQUENCE SET; Schema: kept; Owner: -
--

SELECT pg_catalog.setval('kept.run_numbers', 41, true);


--
-- Name: attempts attempts_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (run, number, attempt);


--
-- Name: checkpoints checkpoints_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (run, number);


--
-- Name: declarers declarers_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.declarers
    ADD CONSTRAINT declarers_pkey PRIMARY KEY (kind, name);


--
-- Name: deliveries deliveries_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (token);


--
-- Name: ended_sessions ended_sessions_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.ended_sessions
    ADD CONSTRAINT ended_sessions_pkey PRIMARY KEY (id);


--
-- Name: engine_code engine_code_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.engine_code
    ADD CONSTRAINT engine_code_pkey PRIMARY KEY (engine);


--
-- Name: engines engines_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.engines
    ADD CONSTRAINT engines_pkey PRIMARY KEY (id);


--
-- Name: event_cursors event_cursors_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.event_cursors
    ADD CONSTRAINT event_cursors_pkey PRIMARY KEY (topic, run);


--
-- Name: event_shapes event_shapes_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.event_shapes
    ADD CONSTRAINT event_shapes_pkey PRIMARY KEY (name, shape);


--
-- Name: event_topics event_topics_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.event_topics
    ADD CONSTRAINT event_topics_pkey PRIMARY KEY (topic, event);


--
-- Name: events events_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);


--
-- Name: former_keys former_keys_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.former_keys
    ADD CONSTRAINT former_keys_pkey PRIMARY KEY (id, key);


--
-- Name: heartbeats heartbeats_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.heartbeats
    ADD CONSTRAINT heartbeats_pkey PRIMARY KEY (token);


--
-- Name: inbox inbox_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (id);


--
-- Name: inputs inputs_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.inputs
    ADD CONSTRAINT inputs_pkey PRIMARY KEY (run);


--
-- Name: key_changes key_changes_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.key_changes
    ADD CONSTRAINT key_changes_pkey PRIMARY KEY (queue, id);


--
-- Name: key_permits key_permits_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.key_permits
    ADD CONSTRAINT key_permits_pkey PRIMARY KEY (queue_key, queue, engine);


--
-- Name: message_types message_types_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.message_types
    ADD CONSTRAINT message_types_pkey PRIMARY KEY (workflow, kind, name);


--
-- Name: operations operations_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.operations
    ADD CONSTRAINT operations_pkey PRIMARY KEY (run, number);


--
-- Name: outcomes outcomes_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.outcomes
    ADD CONSTRAINT outcomes_pkey PRIMARY KEY (key);


--
-- Name: payloads payloads_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.payloads
    ADD CONSTRAINT payloads_pkey PRIMARY KEY (run, id);


--
-- Name: permits permits_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.permits
    ADD CONSTRAINT permits_pkey PRIMARY KEY (queue, engine);


--
-- Name: queue_keys queue_keys_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.queue_keys
    ADD CONSTRAINT queue_keys_pkey PRIMARY KEY (queue_key, queue);


--
-- Name: queues queues_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (name);


--
-- Name: receipts receipts_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (writer, number);


--
-- Name: renewals renewals_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.renewals
    ADD CONSTRAINT renewals_pkey PRIMARY KEY (run);


--
-- Name: runs runs_id_key; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.runs
    ADD CONSTRAINT runs_id_key UNIQUE (id);


--
-- Name: runs runs_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (seq);


--
-- Name: schedule_history schedule_history_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.schedule_history
    ADD CONSTRAINT schedule_history_pkey PRIMARY KEY (schedule, place);


--
-- Name: schedules schedules_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (name);


--
-- Name: scopes scopes_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.scopes
    ADD CONSTRAINT scopes_pkey PRIMARY KEY (engine, run);


--
-- Name: singletons singletons_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.singletons
    ADD CONSTRAINT singletons_pkey PRIMARY KEY (run, key);


--
-- Name: stream_items stream_items_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.stream_items
    ADD CONSTRAINT stream_items_pkey PRIMARY KEY (run, place);


--
-- Name: tags tags_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.tags
    ADD CONSTRAINT tags_pkey PRIMARY KEY (tag, run);


--
-- Name: windows windows_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.windows
    ADD CONSTRAINT windows_pkey PRIMARY KEY (run);


--
-- Name: workflows workflows_pkey; Type: CONSTRAINT; Schema: kept; Owner: -
--

ALTER TABLE ONLY kept.workflows
    ADD CONSTRAINT workflows_pkey PRIMARY KEY (name, version);


--
-- Name: deliveries_by_age; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX deliveries_by_age ON kept.deliveries USING btree (outbox, at);


--
-- Name: event_cursors_by_run; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX event_cursors_by_run ON kept.event_cursors USING btree (run);


--
-- Name: event_topics_by_event; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX event_topics_by_event ON kept.event_topics USING btree (event);


--
-- Name: events_by_name; Type: INDEX; Schema: kept; Owner: -
--

CREATE UNIQUE INDEX events_by_name ON kept.events USING btree (name, key);


--
-- Name: events_fresh; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX events_fresh ON kept.events USING btree (written_by, id) WHERE (fresh = 1);


--
-- Name: former_keys_by_run; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX former_keys_by_run ON kept.former_keys USING btree (run);


--
-- Name: inbox_by_key; Type: INDEX; Schema: kept; Owner: -
--

CREATE UNIQUE INDEX inbox_by_key ON kept.inbox USING btree (run, key) WHERE (key IS NOT NULL);


--
-- Name: inbox_by_run; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX inbox_by_run ON kept.inbox USING btree (run, state, kind, name, ((id + 0)));


--
-- Name: inbox_events; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX inbox_events ON kept.inbox USING btree (key) WHERE (kind = 'event'::text);


--
-- Name: inbox_fresh; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX inbox_fresh ON kept.inbox USING btree (written_by) WHERE (fresh = 1);


--
-- Name: operations_by_topic; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX operations_by_topic ON kept.operations USING btree (topic) WHERE (topic IS NOT NULL);


--
-- Name: operations_newly_queued; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX operations_newly_queued ON kept.operations USING btree (written_by) WHERE ((status ~~ 'queued'::text) AND (written_by > 0));


--
-- Name: operations_queued; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX operations_queued ON kept.operations USING btree (queue, queue_key, ((- priority)), rowid) WHERE (status = 'queued'::text);


--
-- Name: operations_queued_together; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX operations_queued_together ON kept.operations USING btree (queue, ((- priority)), rowid) WHERE ((status ~~ 'queued'::text) AND (rowid > 0));


--
-- Name: outcomes_by_age; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX outcomes_by_age ON kept.outcomes USING btree (at);


--
-- Name: queue_keys_in_order; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX queue_keys_in_order ON kept.queue_keys USING btree (queue, state, priority DESC, place) WHERE (turn > 0);


--
-- Name: runs_asleep; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_asleep ON kept.runs USING btree (wake_at) WHERE (wake_at IS NOT NULL);


--
-- Name: runs_by_creation; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_by_creation ON kept.runs USING btree (created_at, ((seq + 0)));


--
-- Name: runs_by_end; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_by_end ON kept.runs USING btree (status, finished_at, ((seq + 0))) WHERE (finished_at IS NOT NULL);


--
-- Name: runs_by_error_code; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_by_error_code ON kept.runs USING btree ("left"(error_code, 200), ((seq + 0))) WHERE (error_code IS NOT NULL);


--
-- Name: runs_by_error_step; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_by_error_step ON kept.runs USING btree (error_step, ((seq + 0))) WHERE (error_step IS NOT NULL);


--
-- Name: runs_by_parent; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_by_parent ON kept.runs USING btree (parent, ((seq + 0))) WHERE (parent IS NOT NULL);


--
-- Name: runs_by_slot; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_by_slot ON kept.runs USING btree (schedule, scheduled_at) WHERE (schedule IS NOT NULL);


--
-- Name: runs_by_status; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_by_status ON kept.runs USING btree (status, workflow, ((seq + 0)));


--
-- Name: runs_covered; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_covered ON kept.runs USING btree (covered_by, finished_at) WHERE (covered_by IS NOT NULL);


--
-- Name: runs_newly_waiting; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_newly_waiting ON kept.runs USING btree (written_by) WHERE (COALESCE(ready, wake_at) IS NOT NULL);


--
-- Name: runs_not_undone; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_not_undone ON kept.runs USING btree (not_undone) WHERE (not_undone IS NOT NULL);


--
-- Name: runs_owned; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_owned ON kept.runs USING btree (owner) WHERE (owner IS NOT NULL);


--
-- Name: runs_pinned; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_pinned ON kept.runs USING btree (pinned_to) WHERE (pinned_to IS NOT NULL);


--
-- Name: runs_pruned; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_pruned ON kept.runs USING btree (((seq + 0))) WHERE (pruned = 1);


--
-- Name: runs_ready; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_ready ON kept.runs USING btree (ready, workflow, ((- priority)), ((seq + 0))) WHERE (ready IS NOT NULL);


--
-- Name: runs_with_misfits; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_with_misfits ON kept.runs USING btree (misfits) WHERE (misfits IS NOT NULL);


--
-- Name: runs_with_unread; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX runs_with_unread ON kept.runs USING btree (finished_at) WHERE (unread_signals IS NOT NULL);


--
-- Name: schedules_due; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX schedules_due ON kept.schedules USING btree (due_at) WHERE (paused = 0);


--
-- Name: schedules_newly_due; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX schedules_newly_due ON kept.schedules USING btree (written_by) WHERE ((paused + 0) = 0);


--
-- Name: singletons_in_line; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX singletons_in_line ON kept.singletons USING btree (key, holds DESC, run);


--
-- Name: stream_items_by_origin; Type: INDEX; Schema: kept; Owner: -
--

CREATE UNIQUE INDEX stream_items_by_origin ON kept.stream_items USING btree (run, origin) WHERE (origin IS NOT NULL);


--
-- Name: tags_by_run; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX tags_by_run ON kept.tags USING btree (run);


--
-- Name: uncounted_starts_by_queue; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX uncounted_starts_by_queue ON kept.uncounted_starts USING btree (queue, queue_key);


--
-- Name: windows_open; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX windows_open ON kept.windows USING btree (key) WHERE (is_open = 1);


--
-- Name: windows_sealed; Type: INDEX; Schema: kept; Owner: -
--

CREATE INDEX windows_sealed ON kept.windows USING btree (key, run) WHERE (input_from IS NOT NULL);


--
-- Name: runs count_changed_runs; Type: TRIGGER; Schema: kept; Owner: -
--

CREATE TRIGGER count_changed_runs AFTER UPDATE ON kept.runs REFERENCING OLD TABLE AS removed NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION kept.count_runs();


--
-- Name: runs count_deleted_runs; Type: TRIGGER; Schema: kept; Owner: -
--

CREATE TRIGGER count_deleted_runs AFTER DELETE ON kept.runs REFERENCING OLD TABLE AS removed FOR EACH STATEMENT EXECUTE FUNCTION kept.count_runs();


--
-- Name: runs count_new_runs; Type: TRIGGER; Schema: kept; Owner: -
--

CREATE TRIGGER count_new_runs AFTER INSERT ON kept.runs REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION kept.count_runs();


--
-- Name: runs note_writer; Type: TRIGGER; Schema: kept; Owner: -
--

CREATE TRIGGER note_writer BEFORE UPDATE OF ready, wake_at, workflow, priority ON kept.runs FOR EACH ROW WHEN ((COALESCE(new.ready, new.wake_at) IS NOT NULL)) EXECUTE FUNCTION kept.note_writer();


--
-- Name: schedules note_writer; Type: TRIGGER; Schema: kept; Owner: -
--

CREATE TRIGGER note_writer BEFORE UPDATE OF due_at, paused ON kept.schedules FOR EACH ROW EXECUTE FUNCTION kept.note_writer();


--
-- PostgreSQL database dump complete
--


