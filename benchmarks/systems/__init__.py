"""The systems under test. Each module here starts and stops one of them."""

import shutil
from importlib import metadata, util

OURS = "durable"
PEER_PACKAGES = {"dbos": "dbos", "temporal": "temporalio", "absurd": "absurd_sdk"}
PEERS = list(PEER_PACKAGES)
LABELS = {OURS: "durable", "dbos": "DBOS", "temporal": "Temporal", "absurd": "Absurd"}


def why_absent(peer: str) -> str | None:
    if util.find_spec(PEER_PACKAGES[peer]) is None:
        return f"the package {PEER_PACKAGES[peer]} is not installed"
    if peer == "temporal" and shutil.which("temporal") is None:
        return "the command temporal is not on PATH (conda-forge has it as temporalio-cli)"
    return None


def versions(peers: list[str]) -> dict[str, str]:
    return {PEER_PACKAGES[peer]: metadata.version(PEER_PACKAGES[peer]) for peer in peers}
