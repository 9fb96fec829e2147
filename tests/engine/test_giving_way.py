"""An engine lets a stream of clients' writes go first, but never for long."""

import asyncio

import pytest

from durable_cli.engine import giving_way
from durable_cli.engine.giving_way import GivingWay


@pytest.mark.parametrize(("further_writes", "expected"), [(0, 1), (2, 3), (1000, 4)])
def test_it_pauses_until_the_clients_do_or_its_limit_is_reached(monkeypatch, further_writes, expected):
    way, pauses = GivingWay(), []

    async def sleep(seconds):
        pauses.append(seconds)
        if len(pauses) <= further_writes:
            way.note_write(is_busy=True)

    monkeypatch.setattr(giving_way.asyncio, "sleep", sleep)
    way.note_write(is_busy=True)
    assert way.is_called_for(load=1)

    asyncio.run(way.pause())

    assert len(pauses) == expected


@pytest.mark.parametrize(("is_busy", "load"), [(False, 1), (True, 64)], ids=["idle", "loaded"])
def test_an_idle_engine_or_a_loaded_one_goes_on_at_once(is_busy, load):
    way = GivingWay()

    way.note_write(is_busy=is_busy)

    assert not way.is_called_for(load)
