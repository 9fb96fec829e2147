import asyncio

from temporalio import activity, workflow

from benchmarks.harness import Trial
from benchmarks.rows.signals.timing import Stamp, median_delay_ms, pauses, stamp
from benchmarks.systems.temporal import running, start, step


@activity.defn
async def react(number: int) -> Stamp:
    return stamp(number)


@workflow.defn
class Listener:
    def __init__(self) -> None:
        self._inbox: asyncio.Queue[int] = asyncio.Queue()

    @workflow.signal
    def go(self, number: int) -> None:
        self._inbox.put_nowait(number)

    @workflow.run
    async def run(self, count: int) -> list[Stamp]:
        return [await step(react, await self._inbox.get()) for _ in range(count)]


async def signal(trial: Trial) -> float:
    sent = []
    async with running(trial, [Listener], [react]) as client:
        handle = await start(client, Listener.run, trial.count)
        for number, pause in enumerate(pauses(trial.count)):
            await asyncio.sleep(pause)
            sent.append(stamp(number))
            await handle.signal(Listener.go, number)
        return median_delay_ms(sent, await handle.result())
