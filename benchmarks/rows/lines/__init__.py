"""Long lines of runs behind one queue or one singleton key."""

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


ROWS = [*_rows("queue", "a queue of 50 slots"), *_rows("singleton", "one singleton key", is_slow=True)]
