import pytest
from durable_examples import ledger


@pytest.fixture
def actions(tmp_path, monkeypatch):
    """Gives the test a ledger of its own, and returns a function that lists what has been done."""
    monkeypatch.setenv("EXAMPLE_LEDGER", str(tmp_path / "ledger.jsonl"))
    return lambda: [entry["action"] for entry in ledger.entries()]
