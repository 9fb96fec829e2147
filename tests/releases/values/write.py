"""Writes 0.1.0.db. With that release on the path, run it in this folder: python write.py"""

from datetime import UTC, datetime
from types import ModuleType
from unittest import mock

from durable_cli.testing import TestEngine

if __name__ == "__main__":
    flows = ModuleType("value_flows")
    with open("flows.py") as source:
        # Under a bare file name, so that no path of the writer's machine is stored.
        exec(compile(source.read(), "flows.py", "exec"), vars(flows))
    now = datetime(2030, 1, 1, tzinfo=UTC)
    with mock.patch("platform.node", lambda: "host"), TestEngine(flows, now=now) as durable:
        for id, (workflow, input, by_name) in flows.STARTS.items():
            run = durable.client.start(workflow.name if by_name else workflow, input, id=id)
            durable.settle()
            assert durable.get(run).status == "suspended"
        durable.client.backup("0.1.0.db", overwrite=True)
