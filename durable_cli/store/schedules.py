"""The `schedules` table, and each schedule's history."""

from __future__ import annotations

from collections.abc import Sequence

from durable_cli.model.formats.documents import compact
from durable_cli.model.scheduling.schedules import Record, Schedule, Spec, line_of
from durable_cli.store.database import Transaction
from durable_cli.store.runs import AMONG

KEPT_RECORDS = 200
_COLUMNS = (
    "name, trigger, schedules.workflow, data, schedules.policy, declared, paused, next_slot, due_at, records"
)
_WITH_LAST_RUN = f"SELECT {_COLUMNS}, last_run, status FROM schedules LEFT JOIN runs ON id = last_run"


def get(tx: Transaction, name: str) -> Schedule | None:
    row = tx.row(f"{_WITH_LAST_RUN} WHERE name = ?", name)
    return Schedule(*row) if row else None


def everything(tx: Transaction) -> list[Schedule]:
    return [Schedule(*row) for row in tx.rows(f"{_WITH_LAST_RUN} ORDER BY name")]


def names(tx: Transaction) -> list[str]:
    return tx.column("SELECT name FROM schedules")


def named(tx: Transaction, wanted: Sequence[str]) -> list[Schedule]:
    return [
        Schedule(*row)
        for row in tx.rows(f"SELECT {_COLUMNS} FROM schedules WHERE name {AMONG}", compact(wanted))
    ]


def due(tx: Transaction, now: int, limit: int) -> list[Schedule]:
    sql = f"SELECT {_COLUMNS} FROM schedules WHERE paused = 0 AND due_at <= ? ORDER BY due_at LIMIT ?"
    return [Schedule(*row) for row in tx.rows(sql, now, limit)]


def waiting_beyond(tx: Transaction, time: int) -> list[Schedule]:
    return [Schedule(*row) for row in tx.rows(f"SELECT {_COLUMNS} FROM schedules WHERE next_slot > ?", time)]


def save(tx: Transaction, spec: Spec, declared: bool, next_slot: int | None, due_at: int | None) -> None:
    """Add a schedule or replace its definition. Its pause and its history stay."""
    tx.run(
        """INSERT INTO schedules (name, trigger, workflow, data, policy, declared, next_slot, due_at)
           VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (name) DO UPDATE SET
           trigger = ?2, workflow = ?3, data = ?4, policy = ?5, declared = ?6, next_slot = ?7, due_at = ?8""",
        *spec,
        declared,
        next_slot,
        due_at,
    )


def move_on(tx: Transaction, moves: Sequence[tuple[str, int | None, int | None]]) -> None:
    """Takes the name, the next slot and its due time."""
    tx.run_for(
        """UPDATE schedules SET next_slot = new.column2, due_at = new.column3
           FROM (VALUES ...) AS new WHERE name = new.column1""",
        moves,
    )


def set_paused(tx: Transaction, name: str, paused: bool) -> None:
    tx.run("UPDATE schedules SET paused = ? WHERE name = ?", paused, name)


def delete(tx: Transaction, name: str) -> None:
    tx.run("DELETE FROM schedules WHERE name = ?", name)
    tx.run("DELETE FROM schedule_history WHERE schedule = ?", name)


def record(tx: Transaction, histories: Sequence[tuple[Schedule, Sequence[Record]]]) -> None:
    """Add to each schedule's history, which is a ring: a new record takes the place of the oldest."""
    rows, heads = [], []
    for schedule, records in histories:
        for each in records:
            schedule.records += 1
            rows.append((schedule.name, schedule.records % KEPT_RECORDS, schedule.records, *each[:5]))
        last_run = next((each.run_id for each in reversed(records) if each.run_id), None)
        heads.append((schedule.name, schedule.records, last_run))
    tx.run_for(
        """INSERT OR REPLACE INTO schedule_history (schedule, place, number, at, event, slot, run, reason)
           VALUES ...""",
        rows,
    )
    tx.run_for(
        """UPDATE schedules SET records = new.column2, last_run = coalesce(new.column3, last_run)
           FROM (VALUES ...) AS new WHERE name = new.column1""",
        heads,
    )


def history(tx: Transaction, name: str) -> list[Record]:
    """Newest first."""
    rows = tx.rows(
        """SELECT at, event, slot, run, reason, status FROM schedule_history AS history LEFT JOIN runs ON id = run
           WHERE history.schedule = ? AND place >= 0 ORDER BY number DESC""",
        name,
    )
    return [Record(*row) for row in rows]


def slots_with_runs(tx: Transaction, name: str, since: int, until: int) -> set[int]:
    sql = "SELECT scheduled_at FROM runs WHERE schedule = ? AND scheduled_at BETWEEN ? AND ?"
    return set(tx.column(sql, name, since, until))


def first_recorded_slot(tx: Transaction, name: str) -> int | None:
    slot: int | None = tx.value("SELECT min(slot) FROM schedule_history WHERE schedule = ?", name)
    return slot


def keep_early_firings(tx: Transaction, name: str, now: int) -> set[int]:
    """Note the slots after `now` that have had a run, and return them.

    The notes stand outside the ring, each at minus its slot, so neither later records nor pruning lose them.
    """
    tx.run(
        """INSERT OR IGNORE INTO schedule_history (schedule, place, number, at, event, slot)
           SELECT ?1, -slot, 0, ?2, 'fired', slot FROM (
               SELECT scheduled_at AS slot FROM runs WHERE schedule = ?1 AND scheduled_at > ?2
               UNION SELECT slot FROM schedule_history WHERE schedule = ?1 AND run IS NOT NULL AND slot > ?2)""",
        name,
        now,
    )
    return set(tx.column("SELECT slot FROM schedule_history WHERE schedule = ? AND place < ?", name, -now))


def fired_early(tx: Transaction, slots: Sequence[tuple[str, int]]) -> set[tuple[str, int]]:
    """Those of these schedules' slots that `keep_early_firings` has noted."""
    rows = tx.rows(
        """SELECT schedule, slot FROM json_each(?) AS wanted CROSS JOIN schedule_history
           ON schedule = json_extract(wanted.value, '$[0]') AND place = -json_extract(wanted.value, '$[1]')""",
        compact(slots),
    )
    return {(name, slot) for name, slot in rows}


def timers_in_lines(tx: Transaction) -> list[tuple[int, int]]:
    """The sleeps and back-offs of the runs that schedules wait for, and their children: the run, and the start."""
    return tx.rows(
        """WITH RECURSIVE held (seq) AS (
               SELECT run FROM singletons WHERE key >= ?1 AND key < ?1 || char(1114111) AND holds
               UNION SELECT runs.seq FROM held JOIN runs ON parent = held.seq WHERE NOT detached)
           SELECT run, iif(kind = 'timer', wake_at - json_extract(input, '$.ms'), started_at) AS began
           FROM held CROSS JOIN operations ON run = seq
           WHERE (status = 'retrying' OR kind = 'timer' AND status = 'waiting') AND began IS NOT NULL
           UNION ALL SELECT seq, created_at FROM held CROSS JOIN runs USING (seq) WHERE retries > 0""",
        line_of(""),
    )
