"""What a FastAPI handler answers with when it returns one of the client's records."""

import copy
import pickle
from typing import Any

import pytest

from durable_cli import Run, workflow
from durable_cli.model.records.inspections import Inspection

fastapi = pytest.importorskip("fastapi")
TestClient = pytest.importorskip("fastapi.testclient").TestClient

pytestmark = pytest.mark.sqlite


@workflow
async def order(ctx, amount: int) -> int:
    if not amount:
        raise ValueError("nothing to pay")
    return await ctx.wait_for_signal("paid", int)


def answer(value, hint=None):
    app = fastapi.FastAPI()
    app.get("/", response_model=hint)(lambda: value)
    client = TestClient(app)
    assert client.get("/openapi.json").is_success
    return client.get("/").json()


@pytest.mark.parametrize("hint", [None, Any, Run, Run[int], Run | None], ids=str)
@pytest.mark.parametrize("amount", [0, 5])
def test_a_run_is_answered_as_its_json(durable, hint, amount):
    run = durable.start(order, amount)

    assert answer(run, hint) == run.to_json()


@pytest.mark.parametrize("hint", [None, dict[str, Any], dict[str, list[Run]]], ids=str)
def test_runs_inside_other_data_are_answered_as_their_json(durable, hint):
    run = durable.start(order, 5)

    assert answer({"runs": [run]}, hint) == {"runs": [run.to_json()]}


@pytest.mark.parametrize("hint", [None, Inspection], ids=str)
def test_an_inspection_is_answered_as_its_json(durable, hint):
    inspection = durable.client.inspect(durable.start(order, 5))

    assert answer(inspection, hint) == inspection.to_json()


def test_a_run_can_still_be_copied_and_pickled(durable):
    durable.start(order, 5)
    [run] = durable.client.list()

    assert copy.copy(run) == pickle.loads(pickle.dumps(run)) == run
