"""Three steps on values of several shapes and sizes."""

from benchmarks.harness import Beats, Probe, Row, Unit

SHAPES = {
    "orders": "a pydantic model",
    "decimals": "a list of Decimals",
    "stamps": "models of a UUID and a time",
    "strings": "long strings",
    "dicts": "plain dicts with no hint",
    "unset": "models with unset fields",
}
# The name, the bytes of JSON, and how many runs we and DBOS are timed over.
SIZES = [("1kb", 1_000, 1_500, 150), ("100kb", 100_000, 100, 50), ("1mb", 1_000_000, 10, 10)]

ROWS = [
    Row(
        f"{shape}-{size}",
        f"runs of three def steps on {size[:-2]} {size[-2:].upper()} of {title}",
        Unit.rate("runs/s"),
        [Beats("dbos", 2)],
        probes={"durable": Probe(f"{shape}_{size}", ours), "dbos": Probe(f"{shape}_{size}", theirs)},
        only_if_named=True,
    )
    for shape, title in SHAPES.items()
    for size, _, ours, theirs in SIZES
]
