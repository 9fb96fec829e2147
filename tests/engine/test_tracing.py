"""With the real SDK."""

import json
import logging
import logging.handlers

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from durable_cli import Retry, step, task, workflow


@pytest.fixture
def spans(monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    # The global provider can be set only once in a process.
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return exporter.get_finished_spans


def test_run_is_one_trace_through_sleeps_and_restarts_with_a_span_for_each_attempt(spans, durable, world):
    @step
    def ship() -> None:
        with trace.get_tracer("shop").start_as_current_span("call the carrier"):
            pass

    @workflow
    async def shipping(ctx):
        await ctx.step(ship)

    @workflow
    async def order(ctx):
        await ctx.step(world.do.options(name="pay", retry=Retry(attempts=2, delay="1h")), "4111-1111")
        await ctx.sleep("1 day")
        await ctx.child(shipping)

    world.fail("4111-1111")
    durable.load(order)
    with trace.get_tracer("web").start_as_current_span("request"):
        run = durable.client.start(order)
    for _ in range(3):
        durable.advance("12h")
        durable.restart(crash=True)
    durable.result(run)

    names = {span.context.span_id: span.name for span in spans()}
    assert [(span.name, span.parent and names[span.parent.span_id]) for span in spans()] == [
        ("request", None),
        ("start order", "request"),
        ("pay", "start order"),
        ("pay", "start order"),
        ("start shipping", "start order"),
        ("call the carrier", "ship"),
        ("ship", "start shipping"),
        ("run shipping", "start shipping"),
        ("run order", "start order"),
    ]
    assert len({span.context.trace_id for span in spans()}) == 1
    assert [span.attributes.get("error.type") for span in spans() if span.name == "pay"] == [
        "ConnectionError",
        None,
    ]
    assert "4111-1111" not in "".join(span.to_json() for span in spans())


class Redacts(logging.Formatter):
    def format(self, record):
        return super().format(record).replace("4111", "****")


class AsJson(logging.Formatter):
    def format(self, record):
        return json.dumps({"message": record.getMessage()})


class Shouts(logging.Formatter):
    def format(self, record):
        return super().format(record).upper()


class Fails(logging.Formatter):
    def format(self, record):
        raise KeyError("request_id")


LEFT_OUT = "<a message that the application's log formatters change>"


@pytest.mark.parametrize(
    ("formatters", "first", "second"),
    [
        ([AsJson()], 'card "4111"', "done"),
        ([AsJson(), Redacts("%(levelname)s %(message)s")], 'ERROR card "****"', "done"),
        ([Shouts(), Redacts()], LEFT_OUT, "DONE"),
        ([Fails()], LEFT_OUT, LEFT_OUT),
    ],
)
def test_what_a_formatter_hides_is_hidden_in_the_trace(
    spans, durable, monkeypatch, formatters, first, second
):
    buffers = []
    for formatter in formatters:
        (handler := logging.NullHandler()).setFormatter(formatter)
        buffers.append(logging.handlers.MemoryHandler(1, target=handler))
    monkeypatch.setattr(logging.getLogger("shop"), "handlers", buffers)

    @task
    def pay() -> None:
        logging.getLogger("shop.cards").error('card "%s"', 4111, exc_info=ValueError("4111"))
        logging.getLogger("shop.cards").error("done")

    durable.run(pay)

    assert [event.name for span in spans() for event in span.events] == [first, second]
