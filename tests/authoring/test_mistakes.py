import importlib

from durable_cli.authoring.mistakes import find_mistakes

SOURCE = """
import asyncio, os, random, time
import datetime as dt
from pathlib import Path
from uuid import uuid4 as new_id
from pydantic import BaseModel
from durable_cli import FatalError, StepError, step, workflow

class Declined(Exception): ...
class Gone(FatalError, EOFError): ...

class Order(BaseModel):
    tags: set[str]

@step
def charge(): return time.time()

def stamp(): return time.monotonic()  # ctx.now()

@workflow
async def careless(ctx, order: Order):
    dt.datetime.now()  # ctx.now()
    time.sleep(1)  # ctx.sleep
    random.choice([1])  # ctx.random
    new_id()  # ctx.uuid()
    open("x")  # in a step
    Path("x").read_text()  # in a step
    os.environ["HOME"]  # in a step
    charge()  # ctx.step(charge, ...)
    stamp()
    ctx.sleep("1 day")  # await
    await ctx.sleep("1 month")  # give days
    await ctx.wait_for_signal("go", timeout="soon")  # such as 1h30m
    left = set(order.tags) - {"a"}
    for tag in left: pass  # sorted(...)
    [tag for tag in order.tags]  # sorted(...)
    try:
        ctx.log.info("paid %s", await ctx.step(charge, order.tags))
    except Declined: pass  # catch StepError
    except (StepError, KeyError): pass  # catch StepError
    except asyncio.TimeoutError: pass  # catch StepError
    try:
        await ctx.child(careful, sorted(order.tags))
    except ConnectionError: pass  # catch ChildError

@workflow
async def careful(ctx, input: list[str]):
    @step
    def inner(): return time.time()
    random = ctx.random
    random.random(), ctx.random.random(), ctx.now(), dt.timedelta(days=1), input.count("a")
    time.time()  # durable: ok
    left = set(input)
    sum(len(each) for each in left), {each for each in left}
    left = sorted(left)
    for each in left:
        await asyncio.sleep(1)
        await ctx.wait_for_signal("go", timeout="1 week")
        await ctx.step(charge)
    try:
        await ctx.step(charge, input[0])
    except (StepError, Gone, EOFError, IndexError, asyncio.CancelledError, Exception): pass
    try:
        await asyncio.wait_for(ctx.step(charge, int(input[0])), 5)
    except (TimeoutError, ValueError): pass
"""


def test_each_mistake_is_found_at_its_line_with_its_replacement_and_careful_code_passes(
    tmp_path, monkeypatch
):
    (tmp_path / "sloppy_flows.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("sloppy_flows")
    marked = enumerate((line.partition("  # ")[2] for line in SOURCE.splitlines()), 1)
    expected = {number: advice for number, advice in marked if advice and advice != "durable: ok"}

    found = {
        int(each.location.rpartition(":")[2]): each.replacement for each in find_mistakes(module.careless)
    }

    assert found.keys() == expected.keys()
    assert all(expected[line] in replacement for line, replacement in found.items())
    assert find_mistakes(module.careful) == []
