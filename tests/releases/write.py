"""Writes this release's database, with runs in every status: python -m tests.releases.write VERSION"""

import linecache
import sys
import types
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

from durable_cli.model.records.runs import STATUSES
from durable_cli.testing import TestEngine

HERE = Path(__file__).parent
NOW = datetime(2030, 1, 1, tzinfo=UTC)


def load_flows():
    """Under a bare file name, so that no path of the writer's machine is stored."""
    flows, source = types.ModuleType("release_flows"), (HERE / "flows.py").read_text()
    linecache.cache["flows.py"] = (len(source), None, source.splitlines(keepends=True), "flows.py")
    exec(compile(source, "flows.py", "exec"), vars(flows))
    return flows


def write(target):
    flows = load_flows()
    flows.TROUBLE.add(True)
    with mock.patch("platform.node", lambda: "host"), TestEngine(flows, now=NOW) as durable:

        def start(name, engine=durable, **options):
            return engine.start(flows.sale, flows.Order(name=name), id=name, tags=["kept"], **options)

        start("blocked")
        durable.advance("1 day")
        durable.run(flows.sale, flows.Order(name="queued"))
        durable.client.queues.pause("bank")
        for name in (
            "completed",
            "failed",
            "retrying",
            "signal",
            "signal again",
            "event",
            "parent",
            "queued",
        ):
            start(name)
        start("delayed", delay="2 days")
        durable.cancel(start("cancelled"))
        start("cancelling")
        start("running", durable.client)
        durable.until(lambda: durable.steps("running") == ["reserve", "charge"])
        durable.stop(crash=True)
        durable.client.cancel("cancelling")
        durable.client.signal("signal", "go")
        start("pending", durable.client)
        assert {run.status for run in durable.client.list()} == set(STATUSES)
        durable.client.backup(target, overwrite=True)


if __name__ == "__main__":
    write(HERE / f"{sys.argv[1]}.db")
