"""The dashboard as an ASGI application."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import orjson
from prometheus_client import generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from lotel.dashboard.access import AccessMiddleware, refusal
from lotel.dashboard.answers import Answers
from lotel.dashboard.page import page_routes
from lotel.dashboard.parameters import FILTERS, PAGING, SCOPE, Parameters
from lotel.dashboard.reports import Reports
from lotel.stats import Reader, ReportError

_PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"


def create_app(reader: Reader, token: str, *, demo: bool = False) -> ASGIApp:
    """The page, the API and `/metrics` over `reader`, for those who have `token`."""
    reports, answers = Reports(reader, demo=demo), Answers()

    def route(
        path: str,
        report: Callable[[Parameters], object],
        *allowed: str,
        encode: Callable[[Any], bytes] = orjson.dumps,
        media_type: str = "application/json",
    ) -> Route:
        names = (*allowed, "timezone")

        async def endpoint(request: Request) -> Response:
            given = Parameters.parse(request.query_params.multi_items(), names)
            parameters = Parameters(given.pairs.union(request.path_params.items()))
            body, age_s = await answers.get((path, parameters), lambda: encode(report(parameters)))
            return Response(body, media_type=media_type, headers={"age": str(int(age_s))})

        return Route(path, endpoint)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        yield
        answers.close()

    routes = [
        route("/api/status", reports.status),
        route("/api/timeseries", reports.timeseries, *SCOPE),
        route("/api/integrations", reports.integrations),
        route("/api/sessions", reports.sessions, *FILTERS, *PAGING),
        route("/api/sessions/{key}/events", reports.session_events, *PAGING),
        route("/api/sessions/{key}/trace", reports.session_trace, "span", *PAGING),
        route("/api/events", reports.events, *FILTERS, *PAGING),
        route("/api/tools", reports.tools, "by", *FILTERS),
        route("/api/usage", reports.usage, "by", *FILTERS),
        route("/api/metrics", reports.metrics),
        route("/metrics", reports.metrics, encode=generate_latest, media_type=_PROMETHEUS_TEXT),
        *page_routes(),
    ]
    handlers = dict.fromkeys((HTTPException, ReportError, OSError), _explain)
    return AccessMiddleware(Starlette(routes=routes, exception_handlers=handlers, lifespan=lifespan), token)


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = refusal(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, OSError):
        return refusal(500, f"The log cannot be read: {error}")
    return refusal(400, str(error))
