"""A pretend outside world for tests of the engine: it notes every call, and fails or hangs when told to."""

import asyncio
from collections import Counter

import pytest

from durable_cli import FatalError, current_step, step


class Declined(FatalError):
    code = "declined"


class World:
    def __init__(self):
        self.calls = []
        self.keys = {}
        self._failures = {}
        self._held = {}

        async def act(name: str) -> str:
            return await self._act(name)

        async def unact(result: str | None, name: str) -> None:
            await self._act(f"undo {name}")

        # `do` has no undo, and `book` has one.
        self.do = step(name="do")(act)
        self.undo = step(name="undo")(unact)
        self.book = step(name="book", compensate=self.undo)(act)

    @property
    def counts(self):
        return Counter(self.calls)

    def fail(self, name, error=None, times=1):
        self._failures[name] = [error or ConnectionError(f"{name} is down")] * times

    def hold(self, *names):
        """Calls of these hang until they are released."""
        self._held |= {name: [] for name in names}

    def release(self, name):
        for waiter in self._held.pop(name):
            if not waiter.done():
                waiter.set_result(None)

    def has_seen(self, *names):
        return lambda: not Counter(names) - self.counts

    async def _act(self, name):
        self.calls.append(name)
        self.keys.setdefault(name, []).append(current_step().key)
        if name in self._held:
            self._held[name].append(waiter := asyncio.get_running_loop().create_future())
            await waiter
        if self._failures.get(name):
            raise self._failures[name].pop()
        return name.upper()


def begin(durable, workflow, input=None, **options):
    """Start a run without waiting for its steps, which may hang."""
    durable.load(workflow)
    return durable.client.start(workflow, input, **options)


def statuses(durable, run):
    return [(entry.op.name, entry.op.status) for entry in durable.client.inspect(run).entries]


def has_status(durable, run, name, status):
    return lambda: (name, status) in statuses(durable, run)


@pytest.fixture
def world():
    return World()
