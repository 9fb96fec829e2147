"""Each filter of the run list, with a value that many runs have and one that few or none have."""

from datetime import UTC, datetime, timedelta

from benchmarks.rows.crowd.database import RARE


def single_filters() -> list[tuple[str, str]]:
    def ago(days: float) -> str:
        return (datetime.now(UTC) - timedelta(days=days)).strftime("%Y-%m-%dT%H:%MZ")

    values = {
        "status": ["completed", "suspended", "blocked", "completed,failed"],
        "workflow": ["checkout", "audit"],
        "tag": ["shop", "rare"],
        "parent": [RARE],
        "step": ["charge", "reconcile"],
        "code": ["declined", "unbalanced"],
        "since": [ago(8), ago(-1)],
        "until": [ago(0), ago(6.99)],
    }
    return [(name, value) for name, each in values.items() for value in each]
