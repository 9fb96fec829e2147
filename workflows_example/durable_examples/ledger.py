"""Stands in for a warehouse, a payment provider and a carrier: a file of what has been done.

Like a real provider, it takes an idempotency key and does each thing once, however often it is asked.
"""

import fcntl
import json
import os
from pathlib import Path
from typing import Any


def path() -> Path:
    return Path(os.environ.get("EXAMPLE_LEDGER", "ledger.jsonl"))


def entries() -> list[dict[str, Any]]:
    return [json.loads(line) for line in path().read_text().splitlines()] if path().exists() else []


def record(key: str, action: str, **details: Any) -> None:
    with path().open("a") as ledger:
        fcntl.flock(ledger, fcntl.LOCK_EX)
        if all(entry["key"] != key for entry in entries()):
            ledger.write(json.dumps({"key": key, "action": action, **details}, default=str) + "\n")
