"""OpenTelemetry spans. A caller's trace is passed on to apps even when nothing is exported from here."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from opentelemetry import trace
from opentelemetry.trace import INVALID_SPAN, Span, SpanKind
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

# Baggage is left out: it is a caller's own text, and apps are third parties.
_W3C = TraceContextTextMapPropagator()
_NOTHING = nullcontext(INVALID_SPAN)


class Tracing:
    """Its provider is not the global one, or libraries would export their own spans, with paths that hold secrets."""

    def __init__(self) -> None:
        self._provider = _provider_from_environment()
        self._tracer = self._provider.get_tracer("tradehall") if self._provider else trace.NoOpTracer()

    def close(self) -> None:
        if self._provider:
            self._provider.shutdown()

    def span(
        self, name: str, kind: SpanKind = SpanKind.INTERNAL, parent: Mapping[str, Any] | None = None
    ) -> AbstractContextManager[Span]:
        """`parent` is headers or an MCP `_meta`. Without a `traceparent` there, the current span is the parent."""
        if parent and "traceparent" in parent:
            return self._span(name, kind, {key: str(parent[key])[:512] for key in _W3C.fields if key in parent})
        return self._span(name, kind, {}) if self._provider else _NOTHING

    @contextmanager
    def _span(self, name: str, kind: SpanKind, carrier: dict[str, str]) -> Iterator[Span]:
        context = _W3C.extract(carrier, trace.set_span_in_context(trace.get_current_span()))
        # An error's text can quote a customer's data.
        with self._tracer.start_as_current_span(
            name, context, kind, record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                yield span
            except Exception as error:
                mark_failed(span, type(error).__name__)
                raise


def mark_failed(span: Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(trace.StatusCode.ERROR)


def onward() -> dict[str, str]:
    """What lets another service continue the current trace, as headers or in `_meta`."""
    carrier: dict[str, str] = {}
    _W3C.inject(carrier)
    return carrier


def _provider_from_environment() -> Any:
    if not (os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")):
        return None
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(resource=Resource.create({"service.name": os.getenv("OTEL_SERVICE_NAME", "tradehall")}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider
