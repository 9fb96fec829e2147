"""The systems under test. Each module here starts and stops one of them."""

import shutil
from importlib import metadata

OURS = "durable"
PEER_PACKAGES = {
    "restate": "restate_sdk",
    "dbos": "dbos",
    "temporal": "temporalio",
    "absurd": "absurd_sdk",
    "celery": "celery",
    "huey": "huey",
    "procrastinate": "procrastinate",
}
PEERS = list(PEER_PACKAGES)
LABELS = {
    OURS: "durable",
    "restate": "Restate",
    "dbos": "DBOS",
    "temporal": "Temporal",
    "absurd": "Absurd",
    "celery": "Celery",
    "huey": "Huey",
    "procrastinate": "Procrastinate",
}


def why_absent(peer: str) -> str | None:
    from tests.support.postgres import (
        find_programs,
    )  # late, or every daemon under test would load psycopg too

    if not any(metadata.distributions(name=PEER_PACKAGES[peer])):
        return f"the package {PEER_PACKAGES[peer]} is not installed"
    if peer == "restate" and shutil.which("restate-server") is None:
        return "the command restate-server is not on PATH (npm has it as @restatedev/restate-server)"
    if peer == "temporal" and shutil.which("temporal") is None:
        return "the command temporal is not on PATH (conda-forge has it as temporalio-cli)"
    if peer == "celery" and shutil.which("redis-server") is None:
        return "the command redis-server is not on PATH"
    if peer == "procrastinate" and not find_programs():
        return "PostgreSQL is not installed"
    return None


def versions(peers: list[str]) -> dict[str, str]:
    return {PEER_PACKAGES[peer]: metadata.version(PEER_PACKAGES[peer]) for peer in peers}
