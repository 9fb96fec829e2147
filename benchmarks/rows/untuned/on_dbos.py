import asyncio
import time

from dbos import DBOS

from benchmarks.harness import Trial, expect
from benchmarks.rows.runs.on_dbos import add, increment
from benchmarks.rows.untuned import work
from benchmarks.rows.untuned.work import Order
from benchmarks.systems.dbos import running

IO_THREADS = 4
MIX_THREADS = 8

_failed_once: set[int] = set()


@DBOS.step()
def revise(order: Order) -> Order:
    return work.revised(order)


@DBOS.workflow()
def three_revisions(order: Order) -> Order:
    for _ in range(3):
        order = revise(order)
    return order


@DBOS.step()
async def call_service(value: int) -> int:
    await asyncio.sleep(work.IO_SECONDS)
    return value + 1


@DBOS.workflow()
async def three_calls(value: int) -> int:
    for _ in range(3):
        value = await call_service(value)
    return value


@DBOS.step()
def call_service_in_thread(value: int) -> int:
    time.sleep(work.IO_SECONDS)
    return value + 1


@DBOS.step(retries_allowed=True, max_attempts=2, interval_seconds=work.NAP_SECONDS)
def flaky(number: int) -> int:
    if number % work.FLAKY_EVERY == 0 and number not in _failed_once:
        _failed_once.add(number)
        raise ConnectionError("the first attempt fails")
    return number


@DBOS.workflow()
def mixed(order: Order) -> list[int]:
    results = [
        revise(order).revision,
        call_service_in_thread(order.number),
        flaky(order.number),
        sum(increment(value) for value in range(work.FAN_WIDTH)),
        add(order.number, 1),
    ]
    DBOS.sleep(work.NAP_SECONDS)
    return [*results, DBOS.recv("approved")]


def small_models(trial: Trial) -> float:
    return _models(trial, work.SMALL)


def large_models(trial: Trial) -> float:
    return _models(trial, work.LARGE)


def io_steps(trial: Trial) -> float:
    async def all_at_once() -> list[int]:
        return await asyncio.gather(*map(three_calls, range(trial.count)))

    with running(trial, threads=IO_THREADS), trial.timed():
        outputs = asyncio.run(all_at_once())
    expect(outputs, [value + 3 for value in range(trial.count)])
    return trial.rate()


def mix(trial: Trial) -> float:
    orders, handles = work.new_orders(trial.count, work.SMALL), []
    with running(trial, threads=MIX_THREADS, polling_seconds=0.01), trial.timed():
        for order in orders:
            handles.append(DBOS.start_workflow(mixed, order))
            DBOS.send(handles[-1].workflow_id, order.number, "approved")
        outputs = [handle.get_result() for handle in handles]
    expect(outputs, [work.mix_result(order.number) for order in orders])
    return trial.rate()


def _models(trial: Trial, size: int) -> float:
    orders = work.new_orders(trial.count, size)
    with running(trial), trial.timed():
        outputs = [three_revisions(order) for order in orders]
    expect(outputs, [work.revised(order, times=3) for order in orders])
    return trial.rate()
