"""What every request leaves for the operator: an id, metrics, a span and, if it matters, a line in the log."""

import re
import time
from http import HTTPMethod

import structlog
from opentelemetry.trace import Span, SpanKind
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars

from services.base import metrics
from services.base.ids import new_id
from services.base.tracing import mark_failed
from services.tools.runtime import Runtime

log = structlog.get_logger()
# Set by whatever serves a request without FastAPI's router.
ROUTE = "tradehall.route"
WORKSPACE = "tradehall.workspace"
_PROXY_ID = re.compile(rb"[\w.-]{8,64}")
_METHODS = frozenset(HTTPMethod)
_PROBES = ("/healthz", "/readyz")


def watched(runtime: Runtime, app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _PROBES:
            return await app(scope, receive, send)
        started, headers = time.perf_counter(), dict(scope["headers"])
        request_id = headers.get(b"x-request-id", b"")
        if not _PROXY_ID.fullmatch(request_id):
            request_id = new_id().hex.encode()
        bind_contextvars(request_id=request_id.decode())

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
                _record(runtime, scope, span, message["status"], time.perf_counter() - started)
            await send(message)

        with runtime.tracing.span("HTTP", SpanKind.SERVER, _trace_of(headers)) as span:
            if span.is_recording():
                span.set_attribute("tradehall.request_id", request_id.decode())
            return await app(scope, receive, send_with_id)

    return serve


def _trace_of(headers: dict[bytes, bytes]) -> dict[str, str]:
    return {
        name.decode(): headers[name].decode("latin-1") for name in (b"traceparent", b"tracestate") if name in headers
    }


def _record(runtime: Runtime, scope: Scope, span: Span, status: int, seconds: float) -> None:
    route, method = _route_of(scope), scope["method"] if scope["method"] in _METHODS else "_OTHER"
    metrics.requests_by(route, method, status).inc()
    metrics.request_seconds_by(route).observe(seconds)
    if span.is_recording():
        span.update_name(f"{method} {route}")
        span.set_attributes({"http.request.method": method, "http.route": route, "http.response.status_code": status})
        if status >= 500:
            mark_failed(span, str(status))
    troubled = status >= 500 or seconds > runtime.settings.slow_request_seconds
    if troubled or runtime.settings.log_requests:
        line = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
        if span.is_recording():
            line["trace_id"] = f"{span.get_span_context().trace_id:032x}"
        (log.warning if troubled else log.info)("request", workspace=scope.get(WORKSPACE), **line)


def _route_of(scope: Scope) -> str:
    """The pattern and never the path, which can hold a link's secret."""
    route: str = scope.get(ROUTE) or getattr(scope.get("route"), "path_format", "other")
    return route
