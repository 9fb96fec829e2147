"""`/metrics`. Every figure is read from the database at the scrape, so a restart resets no counter."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from durable_cli.model.records.engines import DRAINING, RUNNING
from durable_cli.model.records.health import Health
from durable_cli.model.records.runs import STATUSES
from durable_cli.model.times import SECOND
from durable_cli.store import listing, statistics
from durable_cli.store.errors import NoDatabase
from durable_cli.web.site import Site, site_of

# Every second one of the stored buckets, which double: 4 ms to 70 minutes.
_BUCKETS = range(2, 23, 2)


class _Figures(Collector):
    def __init__(self, site: Site) -> None:
        self._site = site

    def collect(self) -> Iterator[Metric]:
        try:
            health = self._site.client.status()
        except NoDatabase:
            health = None
        is_up = bool(health and health.is_healthy)
        yield GaugeMetricFamily("durable_daemon_up", "1 if a daemon is running and making progress.", is_up)
        states = Counter({RUNNING: 0, DRAINING: 0})
        states.update(each.state for each in (health.engines if health else ()) if each.daemon_pid)
        yield _gauge("engines", "The engines of daemons.", ["state"], states.items())
        runs = health.runs if health else dict.fromkeys(STATUSES, 0)
        yield _gauge("runs", "Runs in the database.", ["status"], runs.items())
        if health:
            yield from _of_health(health)
            yield _of_workflows(self._site.session.read(listing.counts))
            yield from _of_steps(self._site.session.read(statistics.attempt_totals))


def _of_health(health: Health) -> Iterator[Metric]:
    late_schedule = min((due_at for _, due_at in health.late_schedules), default=None)
    for name, help, since in (
        (
            "oldest_overdue",
            "How long the oldest due run has waited.",
            health.overdue and health.overdue.since,
        ),
        (
            "longest_step",
            "The age of the oldest running attempt.",
            health.longest_step and health.longest_step.since,
        ),
        ("schedule_delay", "How far the most delayed schedule is behind.", late_schedule),
    ):
        yield GaugeMetricFamily(
            f"durable_{name}_seconds", help, max(health.now - (since or health.now), 0) / SECOND
        )
    yield GaugeMetricFamily("durable_database_bytes", "The database with its write-ahead log.", health.size)
    for name, help in (
        ("waiting", "Steps that wait in the queue."),
        ("running", "Steps of the queue that are running."),
        ("paused", "1 if the queue is paused."),
    ):
        yield _gauge(
            f"queue_{name}", help, ["queue"], [(each.name, getattr(each, name)) for each in health.queues]
        )


def _of_workflows(counts: Sequence[tuple[str, int | None, str, int]]) -> Metric:
    totals: Counter[tuple[str, str]] = Counter()
    for workflow, _, status, count in counts:
        totals[workflow, status] += count
    samples = [(*labels, count) for labels, count in totals.items()]
    return _gauge("workflow_runs", "Runs in the database, by workflow.", ["workflow", "status"], samples)


def _of_steps(totals: Sequence[tuple[str, str, int, int, int]]) -> Iterator[Metric]:
    outcomes: Counter[tuple[str, str]] = Counter()
    lengths: defaultdict[str, Counter[int]] = defaultdict(Counter)
    spent: Counter[str] = Counter()
    for step, outcome, bucket, count, millis in totals:
        outcomes[step, outcome] += count
        lengths[step][bucket] += count
        spent[step] += millis
    attempts = CounterMetricFamily(
        "durable_step_attempts", "Attempts that have ended.", labels=["step", "outcome"]
    )
    for labels, count in outcomes.items():
        attempts.add_metric(labels, count)
    yield attempts
    durations = HistogramMetricFamily(
        "durable_step_duration_seconds", "How long attempts took.", labels=["step"]
    )
    for step, counts in lengths.items():
        under = [
            (str(2**edge / SECOND), sum(n for bucket, n in counts.items() if bucket <= edge))
            for edge in _BUCKETS
        ]
        durations.add_metric([step], [*under, ("+Inf", counts.total())], spent[step] / SECOND)
    yield durations


def _gauge(name: str, help: str, labels: Sequence[str], samples: Iterable[tuple[Any, ...]]) -> Metric:
    """A sample is its labels' values, then its own."""
    gauge = GaugeMetricFamily(f"durable_{name}", help, labels=labels)
    for *values, value in samples:
        gauge.add_metric(values, value)
    return gauge


def scrape(request: Request) -> Response:
    encode, content_type = choose_encoder(request.headers.get("accept", ""))
    return Response(encode(_Figures(site_of(request))), headers={"content-type": content_type})


route = Route("/metrics", scrape)
