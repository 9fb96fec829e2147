"""What 0.1.0 stored gives a body the same values as then, and matches today's requests and starts."""

import shutil
from pathlib import Path

import pytest

from durable_cli import Conflict
from tests.releases.values import flows


@pytest.fixture
def kept(durable):
    durable.client.close()
    shutil.copyfile(Path(__file__).with_name("0.1.0.db"), durable.client.session.settings.db)
    durable.client.list()  # a client brings the database up to date
    durable.load(flows)
    flows.CALLS.clear()
    return durable


def test_runs_replay_unchanged(kept):
    for id in flows.STARTS:
        kept.signal(id, "go", "done")

    assert [kept.get(id).output for id in flows.STARTS] == ["done"] * len(flows.STARTS)
    assert flows.CALLS == []


@pytest.mark.parametrize("id", flows.STARTS)
def test_repeated_start_matches(kept, id):
    workflow, input, by_name = flows.STARTS[id]
    target = workflow.name if by_name else workflow

    assert kept.client.start(target, input, id=id).status == "suspended"
    with pytest.raises(Conflict):
        kept.client.start(target, {"name": "other"}, id=id)


def test_singleton_key_is_still_held(kept):
    assert [wait.kind for wait in kept.start(flows.takes_data, [1]).waiting_on] == ["singleton"]
