import statistics
import time
from contextlib import closing
from urllib.parse import urlencode

from benchmarks.harness import Figure, Trial, expect
from benchmarks.rows.crowd import workflows as crowd_workflows
from benchmarks.rows.crowd.database import RARE, databases
from benchmarks.rows.crowd.filters import single_filters
from benchmarks.rows.fans import workflows as fan_workflows
from benchmarks.rows.runs import workflows as run_workflows
from benchmarks.systems.durable import database_of, running
from benchmarks.systems.http import post_all
from benchmarks.systems.web import Connection, Server, serving

CONNECTIONS = 200
REQUESTS_FOR_EACH_PAGE = 5

# Each page, with a text that it must show.
GENERAL_PAGES = {
    "/": "completed",
    "/?period=30d": "completed",
    "/runs": "one_step",
    "/start": "one_step",
    "/schedules": "schedules",
    "/queues": "queues",
    "/metrics": "durable_runs",
}


def crowd_pages(trial: Trial) -> Figure:
    database = databases(trial).crowded
    with running(trial, crowd_workflows, database) as (client, _), serving(trial, database) as server:
        expect(client.result(client.start(crowd_workflows.one_step, 1)), 2)
        client.schedules.every("yearly", "365 days", crowd_workflows.one_step, data=1)
        ids = [client.list(status=status, limit=1)[0].run_id for status in ("completed", "suspended")]
        lists = [urlencode({name: value.split(",")}, doseq=True) for name, value in single_filters()]
        pages = {f"/runs?{query}": "</html>" for query in lists}
        pages |= {f"/runs/{id}": id for id in [RARE, *ids]} | {"/schedules/yearly": "one_step"}
        slowest = _slowest(server, GENERAL_PAGES | pages)
        client.schedules.remove("yearly")
    return slowest


def fan_pages(trial: Trial) -> Figure:
    pages = dict(GENERAL_PAGES)
    with running(trial, fan_workflows) as (client, _), serving(trial, database_of(trial)) as server:
        for fan in (fan_workflows.fan_of_steps, fan_workflows.fan_of_children):
            id = fan.name
            expect(client.result(client.start(fan, trial.count, id=id)), trial.count)
            paths = [f"/runs/{id}", f"/runs?parent={id}", f"/steps/{id}"]
            paths += [
                f"/steps/{id}?{query}" for query in (f"after={trial.count - 1}", "fan=1", "status=failed")
            ]
            pages |= dict.fromkeys(paths, id)
        return _slowest(server, pages)


async def keyed_http_runs(trial: Trial) -> float:
    return await http_runs(trial, has_keys=True)


async def http_runs(trial: Trial, *, has_keys: bool = False) -> float:
    bodies = [
        {"workflow": run_workflows.three_async_steps.name, "input": value, "wait": 60}
        for value in range(trial.count)
    ]
    with running(trial, run_workflows), serving(trial, database_of(trial)) as server:
        await post_all(server.posters("/api/runs", 1), bodies[:20])
        with trial.timed():
            runs = await post_all(server.posters("/api/runs", CONNECTIONS, has_keys=has_keys), bodies)
    expect([run["output"] for run in runs], [value + 3 for value in range(trial.count)])
    return trial.rate()


def _slowest(server: Server, pages: dict[str, str]) -> Figure:
    def milliseconds(path: str) -> float:
        began = time.perf_counter()
        page = connection.fetch(path)
        took = time.perf_counter() - began
        expect((path, pages[path] in page), (path, True))
        return took * 1000

    with closing(Connection(server)) as connection:
        return max(
            Figure(statistics.median(milliseconds(path) for _ in range(REQUESTS_FOR_EACH_PAGE)), path)
            for path in pages
        )
