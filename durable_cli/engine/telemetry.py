"""OpenTelemetry in a process that runs steps. It is imported only where somebody asks for it or uses it."""

from __future__ import annotations

import contextlib
import logging
import os
import sys
from collections.abc import Iterator

log = logging.getLogger("durable.daemon")


def export_traces_if_asked() -> None:
    """Set up an exporter where the standard variables ask for one and users' code has not."""
    if not any(os.environ.get(f"OTEL_EXPORTER_OTLP_{name}") for name in ("ENDPOINT", "TRACES_ENDPOINT")):
        return
    try:
        from opentelemetry import trace
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        log.warning("an OTLP endpoint is set, but no traces are sent: install durable with its extra [otel]")
        return
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        # What is given to `create` wins over the variables, so those are put over our name first.
        attributes = {"service.name": "durable", **OTELResourceDetector().detect().attributes}
        provider = TracerProvider(resource=Resource.create(attributes))
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(provider)


@contextlib.contextmanager
def continuing_trace(traceparent: str | None) -> Iterator[None]:
    """In an isolated step's process: its spans hang from the attempt's, and are sent before the process ends."""
    if traceparent is None or "opentelemetry.trace" not in sys.modules:
        yield
        return
    from opentelemetry import context, trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    export_traces_if_asked()
    context.attach(TraceContextTextMapPropagator().extract({"traceparent": traceparent}))
    try:
        yield
    finally:
        getattr(trace.get_tracer_provider(), "force_flush", bool)()
