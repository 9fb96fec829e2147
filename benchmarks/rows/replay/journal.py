"""Lengthens a recorded journal in SQL, because recording a long one takes far longer than replaying it."""

import sqlite3
from contextlib import closing
from pathlib import Path


def lengthen(database: Path, steps: int) -> None:
    """Turn the only run, `count_then_wait(1)` at its wait, into `count_then_wait(steps)` at its wait."""
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE inputs SET input = ?", (steps,))
        connection.execute("UPDATE operations SET number = ?1 + 1, turn = ?1 WHERE number = 2", (steps,))
        cursor = connection.execute("SELECT * FROM operations WHERE number = 1")
        first = dict(zip([name for name, *_ in cursor.description], cursor.fetchone(), strict=True))
        connection.executemany(
            f"INSERT INTO operations VALUES ({', '.join(f':{name}' for name in first)})",
            (first | _step(number) for number in range(2, steps + 1)),
        )


def _step(number: int) -> dict[str, object]:
    place = {"number": number, "turn": number - 1, "position": number}
    return place | {"input": f'{{"value":{number - 1}}}', "output": str(number)}
