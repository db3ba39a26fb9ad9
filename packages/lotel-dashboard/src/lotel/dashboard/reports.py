"""What each route of the API answers."""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any

from starlette.exceptions import HTTPException

from lotel.core import __version__
from lotel.core.store import Store
from lotel.dashboard.integrations import integrations
from lotel.dashboard.live import live_window
from lotel.dashboard.parameters import Parameters
from lotel.stats import Reader

EVENTS_PER_RUNTIME = 500
# A waterfall is built whole and in memory, and a busy server's session may never end.
MAX_TRACE_EVENTS = 50_000


class Reports:
    def __init__(self, reader: Reader, *, demo: bool) -> None:
        self._reader = reader
        self._demo = demo
        self._started = time.monotonic()

    def status(self, _: Parameters) -> object:
        groups = self._reader.sql("SELECT runtime, project, project_id, count(*) FROM events GROUP BY ALL").rows
        # A period with nothing in it costs nothing, and still says what is missing from the log.
        caveats = self._reader.usage(until=datetime.fromtimestamp(0, UTC))
        return {
            "version": __version__,
            "demo": self._demo,
            "uptime_seconds": round(time.monotonic() - self._started),
            "paths": [store.root.encode(errors="replace").decode() for store in self._reader.stores],
            "default_store": Store().root in [store.root for store in self._reader.stores],
            "event_count": sum(events for *_, events in groups),
            "skipped_lines": caveats.skipped_lines,
            "complete_since": caveats.complete_since,
            "runtimes": sorted({runtime for runtime, *_ in groups}),
            "projects": _projects({(name, id or "") for _, name, id, _ in groups if name}),
        }

    def timeseries(self, parameters: Parameters) -> object:
        return live_window(self._reader, parameters.filters)

    def integrations(self, _: Parameters) -> object:
        return {"integrations": integrations(self._reader)}

    def tools(self, parameters: Parameters) -> object:
        return self._reader.summary(parameters.get("by", "tool"), **parameters.filters)

    def usage(self, parameters: Parameters) -> object:
        return self._reader.usage(parameters.get("by", "day"), timezone=parameters.zone, **parameters.filters)

    def sessions(self, parameters: Parameters) -> object:
        page = parameters.page
        limit = page.stop - page.start
        found = self._reader.sessions(limit + 1, page.start, **parameters.filters)
        return {"sessions": found[:limit], "next_offset": page.stop if len(found) > limit else None}

    def events(self, parameters: Parameters) -> object:
        """Newest first. Each runtime keeps its share, so that a busy one cannot crowd out the rest."""
        page, filters = parameters.page, parameters.filters
        if page.stop < EVENTS_PER_RUNTIME:
            events = self._reader.events(page.stop + 1, **filters)
        else:
            runtimes = self._reader.sql("SELECT DISTINCT runtime FROM events", **filters)
            shares = (self._reader.events(EVENTS_PER_RUNTIME, **filters | {"runtime": name}) for (name,) in runtimes)
            events = sorted((event for share in shares for event in share), key=lambda e: (e["ts"], e["id"]))
        return _paged("events", events[::-1], page)

    def session_events(self, parameters: Parameters) -> object:
        page = parameters.page
        events = self._reader.events(page.stop + 1, session=parameters.get("key"))
        if not events:
            raise _no_session(parameters)
        return {"session": events[0]["session"], **_paged("events", events[::-1], page)}

    def session_trace(self, parameters: Parameters) -> object:
        """The waterfall, or the part of it under one span. `root` is that span, on every page."""
        page = parameters.page
        [(size,)] = self._reader.sql("SELECT count(*) FROM events", session=parameters.get("key"))
        if size > MAX_TRACE_EVENTS:
            raise HTTPException(400, f"This session has {size:,} events; a waterfall holds {MAX_TRACE_EVENTS:,}.")
        trace = self._reader.trace(parameters.get("key"))
        if trace is None:
            raise _no_session(parameters)
        spans = iter(trace.spans)
        root = next((span for span in spans if parameters.get("span") in (None, span.span_id)), None)
        if root is None:
            raise HTTPException(404, f"The session has no span {parameters.get('span')!r}.")
        below = list(takewhile(lambda span: span.depth > root.depth, spans))
        return vars(trace) | {"root": root} | _paged("spans", below, page)


def _paged(name: str, items: Sequence[object], page: slice) -> dict[str, Any]:
    return {name: items[page], "next_offset": page.stop if len(items) > page.stop else None}


def _no_session(parameters: Parameters) -> HTTPException:
    return HTTPException(404, f"There is no session {parameters.get('key')!r} in the log.")


def _projects(projects: set[tuple[str, str]]) -> list[dict[str, str]]:
    """Each project's label, and the value of `project` that chooses it: its id where two share a name."""
    ids = Counter(name for name, id in projects if id)
    choices = {(f"{name} #{id[:6]}", id) if id and ids[name] > 1 else (name, name) for name, id in projects}
    return [{"label": label, "value": value} for label, value in sorted(choices)]
