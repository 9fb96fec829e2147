"""Ctrl-C, or a signal's handler that raises, may come at any point of an exchange with the server."""

import contextlib
import itertools
import sys

import pytest

from durable_cli.store.postgres import database, pipeline
from tests.daemon.flows import common


@contextlib.contextmanager
def interrupted(error, at):
    """Raises it at that line of those that the connection runs. Yields a list that says whether it has."""
    lines, raised, before = itertools.count(), [], sys.gettrace()

    def trace(frame, event, _):
        if event == "line" and next(lines) == at:
            raised.append(error)
            raise error
        return trace if frame.f_code.co_filename in (database.__file__, pipeline.__file__) else None

    sys.settrace(trace)
    try:
        with contextlib.suppress(error):
            yield raised
    finally:
        sys.settrace(before)


@pytest.mark.parametrize("error", [KeyboardInterrupt, TimeoutError])
@pytest.mark.parametrize("call", ["stamp", "read"])
def test_the_next_call_gets_its_own_answer_and_a_new_snapshot(client, error, call):
    session = client.session
    for at in itertools.count(0, 3):
        client.list()
        with interrupted(error, at) as raised:
            session.change_stamp() if call == "stamp" else session.read(lambda tx: tx.value("SELECT 1"))
        if not raised:
            break
        run = client.start(common.quick, str(at))
        assert client.get(run).input == str(at)
    assert at > 50
