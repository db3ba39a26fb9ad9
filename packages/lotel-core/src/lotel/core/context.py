"""The call that is running, so that work inside it can be recorded as its child.

This is separate from OpenTelemetry's context, which belongs to the application.
"""

from collections import OrderedDict
from collections.abc import Callable
from contextvars import ContextVar
from time import perf_counter_ns, time_ns
from typing import NamedTuple, Protocol, TypeVar

# Eight times what OpenTelemetry's batch processor queues by default.
MAX_REMEMBERED_SPANS = 16_384

_Value = TypeVar("_Value")


class RunningCall(Protocol):
    """The record fields that a call's children inherit. Its span id derives from `id`."""

    @property
    def id(self) -> str: ...
    @property
    def trace_id(self) -> str: ...
    @property
    def session(self) -> str: ...
    @property
    def runtime(self) -> str: ...
    @property
    def _started_ns(self) -> int: ...


current_call: ContextVar[RunningCall | None] = ContextVar("lotel.current_call", default=None)


def began_after(call: RunningCall, unix_ns: int) -> bool:
    """Whether a call, which is timed by the performance counter, began after a moment on the wall clock."""
    # A pause between the two readings makes the offset too small, so take the best of a few.
    return call._started_ns + max(time_ns() - perf_counter_ns() for _ in range(3)) > unix_ns


class Ancestor(NamedTuple):
    """What children inherit from a call, without the call's hold on its arguments."""

    id: str
    trace_id: str
    session: str
    runtime: str


class Recent(OrderedDict[object, _Value]):
    """A mapping that forgets its oldest entries."""

    def remember(self, key: object, value: _Value) -> None:
        self[key] = value
        if len(self) > MAX_REMEMBERED_SPANS:
            self.popitem(last=False)


class SpanClaims:
    """The spans that an MCP SDK opened for requests that we record ourselves, which must not count again.

    A batch processor exports from its own thread, long after `current_call` was reset, so they are noted here by id.
    """

    def __init__(self) -> None:
        #: Gives the trace id and span id of the current span, if an MCP server opened it. Set by the first exporter.
        self.find_span: Callable[[], tuple[int, int] | None] | None = None
        #: The tracers whose every MCP server span is claimed.
        self.tracers: list[str] = []
        self.by_span: Recent[Ancestor | None] = Recent()
        self.by_trace: Recent[Ancestor] = Recent()

    def claim(self, call: RunningCall | None) -> None:
        """Note that the current span, if it is an MCP server's, stands for `call`, or for a message we leave out."""
        if self.find_span and (found := self.find_span()):
            ancestor = Ancestor(call.id, call.trace_id, call.session, call.runtime) if call else None
            self.by_span.remember(found[1], ancestor)
            if ancestor:
                self.by_trace.remember(found[0], ancestor)


span_claims = SpanClaims()
