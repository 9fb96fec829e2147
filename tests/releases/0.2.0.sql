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

INSERT INTO kept.engines OVERRIDING SYSTEM VALUE VALUES (1, '13215-b63ecd836641dfe4', 'host', 13215, 13215, 0, 'running', 1893456000000, 1893542400000, 0, 15000, 0);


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

INSERT INTO kept.heartbeats VALUES ('13215-b63ecd836641dfe4', '2027-01-05 09:15:09.748866+00');


--
-- Data for Name: identity; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.identity VALUES (5, '3c90e59d361c4f5a1815f5bb77aa5ad5', 'eeb53f9ecd8d40d18d8273176f9acea7205ebaba201845e3b6383b01856d2e5f');


--
-- Data for Name: inbox; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.inbox VALUES (3, 39, 1893542400000, NULL, 1, 'cancel', '', NULL, 'unread', NULL, NULL, 954);
INSERT INTO kept.inbox VALUES (4, 30, 1893542400000, NULL, 1, 'signal', 'go', NULL, 'unread', NULL, 'null', 956);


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

INSERT INTO kept.operations VALUES (1, 1, 1, 1893456000000, 0, NULL, NULL, 1, 1893456000000, 1, 0, 1893456000000, 1893456000000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"blocked","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"4f64ed5510f6195e-1"', 734);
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
INSERT INTO kept.operations VALUES (30, 26, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"queued","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"686ee6be43537e6d-1"', 863);
INSERT INTO kept.operations VALUES (31, 26, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, 0, NULL, 0, NULL, 'step', 'charge', NULL, 'completed', 'bank', '', NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"queued","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"9.90"', 865);
INSERT INTO kept.operations VALUES (33, 27, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"completed","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"cf4ff31eba3a43fb-1"', 874);
INSERT INTO kept.operations VALUES (34, 27, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"completed","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"9.90"', 875);
INSERT INTO kept.operations VALUES (35, 28, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"failed","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"ab6bcc7b2fa123e3-1"', 881);
INSERT INTO kept.operations VALUES (36, 28, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 1, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'failed', NULL, NULL, NULL, '', NULL, '{"type":"FatalError","message":"declined","code":null,"details":null,"step":"charge","traceback":"Traceback (most recent call last):\n  File \"flows.py\", line 36, in charge\n    raise FatalError(\"declined\") if order.name == \"failed\" else OSError(\"down\")\ndurable_cli.FatalError: declined","classes":["durable_cli:FatalError"],"attributes":{},"attribute_types":{}}', NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"failed","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', NULL, 883);
INSERT INTO kept.operations VALUES (37, 28, 3, 1893542400000, 2, 1, NULL, 3, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'release', 'undo', 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"_":"ab6bcc7b2fa123e3-1","order":{"\u0024":{"name":"failed","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', 'null', 883);
INSERT INTO kept.operations VALUES (39, 29, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"retrying","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"dcbccee96c523907-1"', 889);
INSERT INTO kept.operations VALUES (40, 29, 2, 1893542400000, 1, NULL, NULL, NULL, NULL, 1, 1, 1893542400000, NULL, 1893628800000, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'retrying', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"retrying","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', NULL, 891);
INSERT INTO kept.operations VALUES (42, 30, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"signal","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"8b7dfd4c2682f23f-1"', 896);
INSERT INTO kept.operations VALUES (44, 30, 3, 1893542400000, 2, NULL, NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, NULL, 'receive', 'go', NULL, 'waiting', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, 'null', NULL, 898);
INSERT INTO kept.operations VALUES (43, 30, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"signal","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"9.90"', 897);
INSERT INTO kept.operations VALUES (45, 32, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"event","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"a64ff2f678eaa739-1"', 907);
INSERT INTO kept.operations VALUES (47, 32, 3, 1893542400000, 2, NULL, NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, NULL, 'receive', 'go', NULL, 'waiting', NULL, NULL, 'event:0347bc375083f3e77262047e14fac857', '', NULL, NULL, NULL, NULL, NULL, NULL, '{"match": {"name": "event"}}', NULL, 909);
INSERT INTO kept.operations VALUES (46, 32, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"event","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"9.90"', 908);
INSERT INTO kept.operations VALUES (48, 33, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"parent","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"8884d423b4f433a9-1"', 915);
INSERT INTO kept.operations VALUES (50, 33, 3, 1893542400000, 2, NULL, NULL, NULL, NULL, 0, 0, NULL, 1893542400000, NULL, NULL, NULL, 0, NULL, 'mark', 'all', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"target":"parcel","items":2}', NULL, 917);
INSERT INTO kept.operations VALUES (49, 33, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"parent","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"9.90"', 916);
INSERT INTO kept.operations VALUES (54, 33, 7, 1893542400000, 4, 3, 1, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, NULL, 'join', 'parcel', NULL, 'waiting', NULL, NULL, 'run:8884d423b4f433a9-5', 'fan1.', NULL, NULL, NULL, NULL, NULL, NULL, '"8884d423b4f433a9-5"', NULL, 918);
INSERT INTO kept.operations VALUES (55, 34, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 0, 0, NULL, 1893542400000, 1893542400000, NULL, NULL, 0, NULL, 'timer', 'sleep', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"ms":0}', NULL, 918);
INSERT INTO kept.operations VALUES (56, 35, 1, 1893542400000, 0, NULL, NULL, NULL, NULL, 0, 0, NULL, NULL, 1896134400000, NULL, NULL, 0, NULL, 'timer', 'sleep', NULL, 'waiting', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"ms":2592000000}', NULL, 918);
INSERT INTO kept.operations VALUES (51, 33, 4, 1893542400000, 2, 3, 0, 3, 1893542400000, 0, 0, NULL, 1893542400000, NULL, NULL, NULL, 0, NULL, 'spawn', 'parcel', NULL, 'completed', NULL, NULL, 'child:8884d423b4f433a9-4', 'fan1.', NULL, NULL, NULL, NULL, NULL, NULL, '{"id":null,"input":0}', '"8884d423b4f433a9-4"', 917);
INSERT INTO kept.operations VALUES (52, 33, 5, 1893542400000, 2, 3, 1, 4, 1893542400000, 0, 0, NULL, 1893542400000, NULL, NULL, NULL, 0, NULL, 'spawn', 'parcel', NULL, 'completed', NULL, NULL, 'child:8884d423b4f433a9-5', 'fan1.', NULL, NULL, NULL, NULL, NULL, NULL, '{"id":null,"input":30}', '"8884d423b4f433a9-5"', 917);
INSERT INTO kept.operations VALUES (53, 33, 6, 1893542400000, 3, 3, 0, 5, 1893542400000, 0, 0, NULL, 1893542400000, NULL, NULL, NULL, 0, NULL, 'join', 'parcel', NULL, 'completed', NULL, NULL, NULL, 'fan1.', NULL, NULL, NULL, NULL, NULL, NULL, '"8884d423b4f433a9-4"', '0', 919);
INSERT INTO kept.operations VALUES (59, 36, 2, 1893542400000, 1, NULL, NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, 0, NULL, 0, NULL, 'step', 'charge', NULL, 'queued', 'bank', '', NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"queued","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', NULL, 925);
INSERT INTO kept.operations VALUES (58, 36, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"queued","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"514075d7daa32b93-1"', 924);
INSERT INTO kept.operations VALUES (60, 38, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"cancelled","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"957422e9ec8637bd-1"', 933);
INSERT INTO kept.operations VALUES (62, 38, 3, 1893542400000, 2, NULL, NULL, NULL, NULL, 0, 0, NULL, 1893542400000, NULL, NULL, NULL, 0, NULL, 'receive', 'go', NULL, 'cancelled', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, 'null', NULL, 939);
INSERT INTO kept.operations VALUES (61, 38, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"cancelled","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"9.90"', 934);
INSERT INTO kept.operations VALUES (63, 38, 4, 1893542400000, 2, NULL, NULL, 3, 1893542400000, 0, 0, NULL, 1893542400000, NULL, NULL, NULL, 0, NULL, 'cancel', 'cancelled', NULL, 'completed', NULL, NULL, NULL, NULL, NULL, '{"type":"CancelledError","message":"the run was cancelled","code":"cancelled","details":null,"step":null,"traceback":null,"classes":[],"attributes":{},"attribute_types":{}}', NULL, NULL, NULL, NULL, 'null', NULL, 939);
INSERT INTO kept.operations VALUES (64, 38, 5, 1893542400000, 3, 1, NULL, 4, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'release', 'undo', 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"_":"957422e9ec8637bd-1","order":{"\u0024":{"name":"cancelled","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', 'null', 939);
INSERT INTO kept.operations VALUES (66, 39, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"cancelling","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"b3a14a11e7e7d635-1"', 945);
INSERT INTO kept.operations VALUES (68, 39, 3, 1893542400000, 2, NULL, NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, NULL, 'receive', 'go', NULL, 'waiting', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, 'null', NULL, 947);
INSERT INTO kept.operations VALUES (67, 39, 2, 1893542400000, 1, NULL, NULL, 2, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"cancelling","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"9.90"', 946);
INSERT INTO kept.operations VALUES (70, 40, 2, 1893542400000, 1, NULL, NULL, NULL, NULL, 1, 0, 1893542400000, NULL, NULL, NULL, NULL, 0, NULL, 'step', 'charge', NULL, 'running', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"running","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', NULL, 953);
INSERT INTO kept.operations VALUES (69, 40, 1, 1893542400000, 0, NULL, NULL, 1, 1893542400000, 1, 0, 1893542400000, 1893542400000, NULL, NULL, 1, 0, NULL, 'step', 'reserve', NULL, 'completed', NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":{"\u0024":{"name":"running","price":"9.90"},"\u0024notes":[0,["fields",["price"],[]]]}}', '"a9da4b9848c641ec-1"', 952);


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

INSERT INTO kept.receipts VALUES (47766493792065547, 188, '2027-01-05 09:14:55.162708+00', false);
INSERT INTO kept.receipts VALUES (37782711528979320, 19, '2027-01-05 09:14:55.173326+00', false);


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

INSERT INTO kept.runs VALUES (7, '2706e3d4d79b2da1', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'cc1da56859b8acc3a5b4df95dadba965', 1893477600000, 'hourly', 1893477600000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893477600000, 1893477600000, 1893477600000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 764, NULL);
INSERT INTO kept.runs VALUES (2, 'becf769e89bbd267', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '5b1eec314e904ef33ec473d61d74867c', 1893459600000, 'hourly', 1893459600000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893459600000, 1893459600000, 1893459600000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 739, NULL);
INSERT INTO kept.runs VALUES (3, 'd7396258696928b2', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '05f0ac6d7725963f3bdae731f9def137', 1893463200000, 'hourly', 1893463200000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893463200000, 1893463200000, 1893463200000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 744, NULL);
INSERT INTO kept.runs VALUES (4, '1092e3b4c51ae32e', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '89006bb0a30a0224b50cdc41a79992c5', 1893466800000, 'hourly', 1893466800000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893466800000, 1893466800000, 1893466800000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 749, NULL);
INSERT INTO kept.runs VALUES (5, 'bb49807704c6ae31', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'a369e71fec4ad1c2d7a63fd84e962ce7', 1893470400000, 'hourly', 1893470400000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893470400000, 1893470400000, 1893470400000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 754, NULL);
INSERT INTO kept.runs VALUES (6, '58647c07c9627658', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '06c948565ff5a327092ec312d21f8163', 1893474000000, 'hourly', 1893474000000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893474000000, 1893474000000, 1893474000000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 759, NULL);
INSERT INTO kept.runs VALUES (8, 'db50a03d0ae60ba4', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'a90f1a9ba38b8ad0e52fa3d978793894', 1893481200000, 'hourly', 1893481200000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893481200000, 1893481200000, 1893481200000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 769, NULL);
INSERT INTO kept.runs VALUES (9, '890b309623ad53b8', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '272c4cf665299ecc1920b2a2cb4b8419', 1893484800000, 'hourly', 1893484800000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893484800000, 1893484800000, 1893484800000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 774, NULL);
INSERT INTO kept.runs VALUES (10, '418ea36b2ff80ecb', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '4e7cc9240534654ee203e7f6621abf8a', 1893488400000, 'hourly', 1893488400000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893488400000, 1893488400000, 1893488400000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 779, NULL);
INSERT INTO kept.runs VALUES (11, 'fca485097213cf6e', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '1c1499adfc0732daa80f248607c568c2', 1893492000000, 'hourly', 1893492000000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893492000000, 1893492000000, 1893492000000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 784, NULL);
INSERT INTO kept.runs VALUES (12, 'f116a3ade3a9a4a6', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '4cfab311122fef3044247ad9a938d468', 1893495600000, 'hourly', 1893495600000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893495600000, 1893495600000, 1893495600000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 789, NULL);
INSERT INTO kept.runs VALUES (13, '7fe0c7b9dbdbf30e', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '97753712a37136d9e43059c92d7fa52d', 1893499200000, 'hourly', 1893499200000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893499200000, 1893499200000, 1893499200000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 794, NULL);
INSERT INTO kept.runs VALUES (14, '5b83e20a160e1fa4', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '26b6e0b5b647cf9b69ed77d02a83e697', 1893502800000, 'hourly', 1893502800000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893502800000, 1893502800000, 1893502800000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 799, NULL);
INSERT INTO kept.runs VALUES (15, '642b4655b676f7b6', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '2298723bd058283ded33754f550fefd5', 1893506400000, 'hourly', 1893506400000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893506400000, 1893506400000, 1893506400000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 804, NULL);
INSERT INTO kept.runs VALUES (16, 'e1ff621c8f30998b', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '806dcdaf67257210ef20e86a64c981b5', 1893510000000, 'hourly', 1893510000000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893510000000, 1893510000000, 1893510000000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 809, NULL);
INSERT INTO kept.runs VALUES (17, '4f710ad0ca8dc3e4', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '62538031ce2668e0331818372a93d717', 1893513600000, 'hourly', 1893513600000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893513600000, 1893513600000, 1893513600000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 814, NULL);
INSERT INTO kept.runs VALUES (18, '2d55f4625574374a', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'f185b5dd6f504ddab6000ccc36a0c0a3', 1893517200000, 'hourly', 1893517200000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893517200000, 1893517200000, 1893517200000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 819, NULL);
INSERT INTO kept.runs VALUES (19, '23708721bcec340a', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'b6275bb8ad13d4c6dbbb7d48e7a9ad6a', 1893520800000, 'hourly', 1893520800000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893520800000, 1893520800000, 1893520800000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 824, NULL);
INSERT INTO kept.runs VALUES (20, '55d9a0c331462970', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '1a32408f91845cba7bd99fbd2cc4d9a1', 1893524400000, 'hourly', 1893524400000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893524400000, 1893524400000, 1893524400000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 829, NULL);
INSERT INTO kept.runs VALUES (21, '4407c6b7dfcefb82', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '29027d9857de015e4ca3cbb0be39b68b', 1893528000000, 'hourly', 1893528000000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893528000000, 1893528000000, 1893528000000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 834, NULL);
INSERT INTO kept.runs VALUES (1, 'blocked', 'sale', 1, 'blocked', 0, NULL, NULL, NULL, NULL, NULL, 0, '4f64ed5510f6195e1acbb15634406dde', 1893456000000, NULL, NULL, NULL, 1893456000000, NULL, NULL, 0, '["sale","blocked"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'charge', 'retries_exhausted', '{"type":"Blocked","message":"step charge has failed 2 times, last with OSError: down","code":"retries_exhausted","details":null,"step":"charge","traceback":null,"classes":[],"attributes":{},"attribute_types":{}}', NULL, NULL, NULL, 733, NULL);
INSERT INTO kept.runs VALUES (37, 'delayed', 'sale', NULL, 'suspended', 0, NULL, NULL, 1893715200000, NULL, NULL, 0, '962edcff2e66f2efbabd8e58689a9db8', 1893542400000, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'start', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 926, NULL);
INSERT INTO kept.runs VALUES (22, '8da26a358027fbee', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '4d2dd034d112c2581db2df616469f0b8', 1893531600000, 'hourly', 1893531600000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893531600000, 1893531600000, 1893531600000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 839, NULL);
INSERT INTO kept.runs VALUES (23, 'd71b832145a86f20', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '4a0eaa4b687ff06b276f399676c2241b', 1893535200000, 'hourly', 1893535200000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893535200000, 1893535200000, 1893535200000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 844, NULL);
INSERT INTO kept.runs VALUES (24, '9712647ab76a0784', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'cea92a92cb7b4d9ddeee21fcb30fcff7', 1893538800000, 'hourly', 1893538800000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893538800000, 1893538800000, 1893538800000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 849, NULL);
INSERT INTO kept.runs VALUES (25, 'd55ba7eed7a83248', 'hourly', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'c4f89df4d3435eb0972059865c2cce90', 1893542400000, 'hourly', 1893542400000, '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1893542400000, 1893542400000, 1893542400000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', 854, NULL);
INSERT INTO kept.runs VALUES (27, 'completed', 'sale', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'cf4ff31eba3a43fb1981e52bd021c22f', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, 1893542400000, 0, '["sale","completed"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '"completed 9.90"', 873, NULL);
INSERT INTO kept.runs VALUES (26, '879ba49f4f2faa5c', 'sale', 1, 'completed', 0, NULL, NULL, NULL, NULL, NULL, 0, '686ee6be43537e6d3ad25dd9b756addf', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, 1893542400000, 0, '["sale","queued"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '"queued 9.90"', 862, NULL);
INSERT INTO kept.runs VALUES (30, 'signal', 'sale', 1, 'suspended', 0, 1, NULL, NULL, NULL, NULL, 0, '8b7dfd4c2682f23f287e1c9225d27b87', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, '["sale","signal"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'flows.py:51', NULL, NULL, NULL, NULL, NULL, NULL, 895, NULL);
INSERT INTO kept.runs VALUES (28, 'failed', 'sale', 1, 'failed', 0, NULL, NULL, NULL, NULL, NULL, 0, 'ab6bcc7b2fa123e3ee9b2da353cc2bcc', 1893542400000, NULL, NULL, NULL, 1893542400000, NULL, 1893542400000, 0, '["sale","failed"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'charge', NULL, '{"type":"FatalError","message":"declined","code":null,"details":null,"step":"charge","traceback":"Traceback (most recent call last):\n  File \"flows.py\", line 49, in sale\n    await ctx.step(charge.options(queue=Queue(\"bank\")) if order.name == \"queued\" else charge, order)\ndurable_cli.FatalError: declined","classes":["durable_cli:FatalError"],"attributes":{"message":"declined","code":null,"details":null},"attribute_types":{}}', '{"redo":[2],"cleanup":[],"failed_clean_up":null,"changed":null,"children":[],"carried":[],"restarts":[],"undoing":null,"last_number":0}', NULL, NULL, 880, NULL);
INSERT INTO kept.runs VALUES (31, 'signal again', 'sale', NULL, 'pending', 0, NULL, NULL, NULL, NULL, NULL, 0, '0151b70c9ff7763e0544fbd1ab0dfdc2', 1893542400000, NULL, NULL, NULL, NULL, NULL, NULL, 0, '["sale","signal"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'key', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 899, NULL);
INSERT INTO kept.runs VALUES (29, 'retrying', 'sale', 1, 'suspended', 0, 1, NULL, NULL, NULL, NULL, 0, 'dcbccee96c523907cd265f773d3bfead', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, '["sale","retrying"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'flows.py:49', NULL, NULL, NULL, NULL, NULL, NULL, 888, NULL);
INSERT INTO kept.runs VALUES (32, 'event', 'sale', 1, 'suspended', 0, 1, NULL, NULL, NULL, NULL, 0, 'a64ff2f678eaa7397b6cc9385ad0ec41', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, '["sale","event"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'flows.py:53', NULL, NULL, NULL, NULL, NULL, NULL, 906, NULL);
INSERT INTO kept.runs VALUES (33, 'parent', 'sale', 1, 'suspended', 0, 1, NULL, NULL, NULL, NULL, 0, '8884d423b4f433a9325f2791dd545730', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, '["sale","parent"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'flows.py:55', NULL, NULL, NULL, NULL, NULL, NULL, 914, NULL);
INSERT INTO kept.runs VALUES (35, '8884d423b4f433a9-5', 'parcel', 1, 'suspended', 0, 1, NULL, NULL, NULL, 33, 0, '34f0cf6f033489aec469d9ef9dc94f4f', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'flows.py:42', NULL, NULL, NULL, NULL, NULL, NULL, 917, NULL);
INSERT INTO kept.runs VALUES (34, '8884d423b4f433a9-4', 'parcel', 1, 'completed', 0, NULL, NULL, NULL, NULL, 33, 0, '683ad85c5659ca2b81a793578639d186', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, 1893542400000, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', 917, NULL);
INSERT INTO kept.runs VALUES (36, 'queued', 'sale', 1, 'suspended', 0, 1, NULL, NULL, NULL, NULL, 0, '514075d7daa32b93de97151cac19402f', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, '["sale","queued"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'flows.py:49', NULL, NULL, NULL, NULL, NULL, NULL, 923, NULL);
INSERT INTO kept.runs VALUES (38, 'cancelled', 'sale', 1, 'cancelled', 0, NULL, NULL, NULL, NULL, NULL, 0, '957422e9ec8637bd2ad4031cc0d53081', 1893542400000, NULL, NULL, NULL, 1893542400000, NULL, 1893542400000, 0, '["sale","cancelled"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'cancelled', '{"type":"CancelledError","message":"the run was cancelled","code":"cancelled","details":null,"step":null,"traceback":null,"classes":[],"attributes":{},"attribute_types":{}}', '{"redo":[],"cleanup":[],"failed_clean_up":null,"changed":null,"children":[],"carried":[],"restarts":[],"undoing":null,"last_number":0}', NULL, NULL, 932, NULL);
INSERT INTO kept.runs VALUES (40, 'running', 'sale', 1, 'running', 0, 1, NULL, NULL, NULL, NULL, 0, 'a9da4b9848c641ec18719d1aeeb053c1', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, '["sale","running"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 951, NULL);
INSERT INTO kept.runs VALUES (39, 'cancelling', 'sale', 1, 'cancelling', 0, 1, NULL, NULL, NULL, NULL, 0, 'b3a14a11e7e7d6351451615f4b29216f', 1893542400000, NULL, NULL, NULL, 1893542400000, 1893542400000, NULL, 0, '["sale","cancelling"]', 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'flows.py:51', NULL, NULL, NULL, NULL, NULL, NULL, 944, NULL);
INSERT INTO kept.runs VALUES (41, 'pending', 'sale', NULL, 'pending', 0, NULL, 5, NULL, NULL, NULL, 0, '4d98b14bc81fe5272223c7801e5a0141', 1893542400000, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'start', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 958, NULL);


--
-- Data for Name: schedule_history; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.schedule_history VALUES ('hourly', 1, 1, 1893459600000, 'fired', 1893459600000, 'becf769e89bbd267', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 2, 2, 1893463200000, 'fired', 1893463200000, 'd7396258696928b2', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 3, 3, 1893466800000, 'fired', 1893466800000, '1092e3b4c51ae32e', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 4, 4, 1893470400000, 'fired', 1893470400000, 'bb49807704c6ae31', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 5, 5, 1893474000000, 'fired', 1893474000000, '58647c07c9627658', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 6, 6, 1893477600000, 'fired', 1893477600000, '2706e3d4d79b2da1', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 7, 7, 1893481200000, 'fired', 1893481200000, 'db50a03d0ae60ba4', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 8, 8, 1893484800000, 'fired', 1893484800000, '890b309623ad53b8', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 9, 9, 1893488400000, 'fired', 1893488400000, '418ea36b2ff80ecb', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 10, 10, 1893492000000, 'fired', 1893492000000, 'fca485097213cf6e', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 11, 11, 1893495600000, 'fired', 1893495600000, 'f116a3ade3a9a4a6', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 12, 12, 1893499200000, 'fired', 1893499200000, '7fe0c7b9dbdbf30e', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 13, 13, 1893502800000, 'fired', 1893502800000, '5b83e20a160e1fa4', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 14, 14, 1893506400000, 'fired', 1893506400000, '642b4655b676f7b6', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 15, 15, 1893510000000, 'fired', 1893510000000, 'e1ff621c8f30998b', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 16, 16, 1893513600000, 'fired', 1893513600000, '4f710ad0ca8dc3e4', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 17, 17, 1893517200000, 'fired', 1893517200000, '2d55f4625574374a', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 18, 18, 1893520800000, 'fired', 1893520800000, '23708721bcec340a', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 19, 19, 1893524400000, 'fired', 1893524400000, '55d9a0c331462970', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 20, 20, 1893528000000, 'fired', 1893528000000, '4407c6b7dfcefb82', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 21, 21, 1893531600000, 'fired', 1893531600000, '8da26a358027fbee', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 22, 22, 1893535200000, 'fired', 1893535200000, 'd71b832145a86f20', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 23, 23, 1893538800000, 'fired', 1893538800000, '9712647ab76a0784', NULL);
INSERT INTO kept.schedule_history VALUES ('hourly', 24, 24, 1893542400000, 'fired', 1893542400000, 'd55ba7eed7a83248', NULL);


--
-- Data for Name: schedules; Type: TABLE DATA; Schema: kept; Owner: -
--

INSERT INTO kept.schedules VALUES ('hourly', '{"kind":"every","millis":3600000}', 'hourly', '{"retry":null,"timeout":null,"jitter":0,"overlap":"skip","catch_up":"latest","tz":"UTC"}', 1, 0, 1893546000000, 1893546000000, 24, 'd55ba7eed7a83248', 'null', 854);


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


