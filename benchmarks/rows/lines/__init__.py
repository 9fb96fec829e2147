"""Long lines of runs behind one queue, with keys or without, or one singleton key."""

from benchmarks.harness import AtMost, Probe, Row, Unit, Within

SHORT, LONG = 5_000, 100_000


def _rows(name: str, behind: str, *, is_slow: bool = False) -> list[Row]:
    return [
        Row(
            name,
            f"draining runs that wait behind {behind}",
            Unit.rate("runs/s"),
            goals=[],
            probes={"durable": Probe(name, SHORT, figure="rate")},
        ),
        Row(
            f"long-{name}",
            "a line twenty times as long",
            Unit.rate("runs/s"),
            goals=[Within(1.5, of=name)],
            probes={"durable": Probe(name, LONG, figure="rate")},
            only_if_named=is_slow,
        ),
        Row(
            f"long-{name}-memory",
            "the daemon's peak memory with it",
            Unit.cost("MB"),
            goals=[AtMost(150)],
            probes={"durable": Probe(name, LONG, figure="peak_memory")},
            only_if_named=is_slow,
        ),
    ]


def _key_rows(name: str, few: str, many: str) -> list[Row]:
    """Both rows time the same number of steps."""
    unit = Unit.rate("runs/s")
    return [
        Row(
            name,
            few,
            unit,
            goals=[],
            probes={"durable": Probe(f"few_{name.replace('-', '_')}", LONG, figure="rate")},
        ),
        Row(
            f"many-{name}",
            many,
            unit,
            goals=[Within(1.5, of=name)],
            probes={"durable": Probe(f"many_{name.replace('-', '_')}", LONG, figure="rate")},
        ),
    ]


ROWS = [
    *_rows("queue", "a queue of 50 slots"),
    *_key_rows("keys", "draining 100,000 runs that wait in that queue under 10 keys", "under a key each"),
    *_key_rows(
        "paced-keys",
        "draining 5,000 runs with no key while 10 keys wait for their rate",
        "while 100,000 keys do",
    ),
    Row(
        "small-key",
        "start to result of one key's run behind a burst of another key's starts, worst",
        Unit.cost("ms"),
        goals=[AtMost(100)],
        probes={"durable": Probe("small_key", 50_000)},
    ),
    *_rows("singleton", "one singleton key", is_slow=True),
]
