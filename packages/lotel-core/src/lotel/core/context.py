"""The call that is running, so that work inside it can be recorded as its child.

This is separate from OpenTelemetry's context, which belongs to the application.
"""

from contextvars import ContextVar
from typing import Protocol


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


current_call: ContextVar[RunningCall | None] = ContextVar("lotel.current_call", default=None)
