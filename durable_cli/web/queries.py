"""The lists that the API and the pages both offer, a page at a time."""

from __future__ import annotations

from typing import Any, cast

from pydantic import Field

from durable_cli.actions.inspect import browse
from durable_cli.client.arguments import Filters
from durable_cli.client.client import Client
from durable_cli.model.names import LARGEST_COUNT
from durable_cli.model.records.inspections import Inspection
from durable_cli.model.records.runs import Run
from durable_cli.model.scheduling.schedules import Schedule
from durable_cli.store.excerpts import Part
from durable_cli.web.fields import Fields, PastTime, Since

_LARGEST_PAGE = 1000


class RunQuery(Fields):
    status: list[str] = Field(default_factory=list)
    """Any of these."""
    workflow: str | None = None
    tag: list[str] = Field(default_factory=list, max_length=100)
    """All of these."""
    parent: str | None = None
    """The id of the run that started them."""
    step: str | None = None
    """The step that failed."""
    code: str | None = None
    """The code of the failure."""
    since: Since | None = None
    """Created then or later."""
    until: PastTime | None = None
    """Created before then."""
    before: str | None = None
    """The id of the previous page's last run."""
    limit: int = Field(50, ge=1, le=_LARGEST_PAGE)

    def read(self, client: Client) -> tuple[list[Run[Any]], str | None]:
        """The page, and the `before` of the next one."""
        filters = cast(Filters, {name: getattr(self, name) for name in Filters.__annotations__})
        found = client.list(limit=self.limit + 1, before=self.before, **filters)
        return found[: self.limit], found[self.limit - 1].run_id if len(found) > self.limit else None


class StepQuery(Fields):
    after: int = Field(0, ge=0, le=LARGEST_COUNT)
    """The number of the previous page's last step."""
    fan: int | None = Field(None, ge=1, le=LARGEST_COUNT)
    """Only the items of the fan that has this number."""
    status: str | None = None
    """Only the steps that have this status."""
    limit: int = Field(100, ge=1, le=_LARGEST_PAGE)

    def read(self, client: Client, id: str, longest: int | None = None) -> tuple[Inspection, int | None]:
        """The run with this page of its steps, and the `after` of the next one."""
        return client.session.read(browse, id, Part(self.after, self.limit, self.fan, self.status), longest)


class ScheduleQuery(Fields):
    after: str = ""
    """The name of the previous page's last schedule."""
    limit: int = Field(100, ge=1, le=_LARGEST_PAGE)

    def read(self, client: Client) -> tuple[list[Schedule], str | None]:
        """The page, and the `after` of the next one."""
        found = [schedule for schedule in client.schedules.list() if schedule.name > self.after]
        return found[: self.limit], found[self.limit - 1].name if len(found) > self.limit else None
