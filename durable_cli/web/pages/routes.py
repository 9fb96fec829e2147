"""The dashboard's routes."""

from __future__ import annotations

from starlette.routing import Route

from durable_cli.web.pages import overview, runs, schedules, start

routes = [
    Route("/", overview.overview),
    Route("/runs", runs.run_list),
    # A path, so that an id with slashes in it works as typed too.
    Route("/runs/{id:path}", runs.run),
    Route("/steps/{id:path}", runs.steps),
    Route("/start", start.start),
    Route("/schedules", schedules.schedule_list),
    Route("/schedules/{name:path}", schedules.schedule),
    Route("/queues", overview.queues),
]
