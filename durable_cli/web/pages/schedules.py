"""The list of schedules, and one schedule with its history."""

from __future__ import annotations

import itertools

from starlette.requests import Request
from starlette.responses import Response

from durable_cli.model.scheduling.schedules import Schedule, due_time
from durable_cli.model.scheduling.triggers import Delay, slots_after
from durable_cli.web.fields import from_query
from durable_cli.web.pages.rendering import render
from durable_cli.web.paths import names_in
from durable_cli.web.queries import ScheduleQuery
from durable_cli.web.site import site_of

_FIRINGS_SHOWN = 5


def schedule_list(request: Request) -> Response:
    site = site_of(request)
    found, after = from_query(ScheduleQuery, request).read(site.client)
    return render(request, "schedules", schedules=found, after=after, has_daemon=site.session.has_engine())


def schedule(request: Request) -> Response:
    site, name = site_of(request), names_in(request)["name"]
    found = site.client.schedules.get(name)
    return render(
        request,
        "schedule",
        schedule=found,
        firings=_next_firings(found, site.session.clock()),
        history=site.client.schedules.history(name),
        has_daemon=site.session.has_engine(),
    )


def _next_firings(schedule: Schedule, now: int) -> list[int | None]:
    """The first is in the past if it is overdue."""
    trigger, first = schedule.trigger, schedule.next_slot
    if schedule.paused or first is None:
        return []
    later = (
        ()
        if isinstance(trigger, Delay)
        else itertools.islice(slots_after(trigger, max(first, now)), _FIRINGS_SHOWN - 1)
    )
    return [due_time(schedule.name, schedule.policy, slot) for slot in (first, *later)]
