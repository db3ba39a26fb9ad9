"""Record tool calls from your own code."""

from __future__ import annotations

import os
from asyncio import CancelledError
from collections.abc import Callable
from functools import lru_cache
from random import Random
from time import perf_counter_ns, time_ns
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

from lotel.core.context import current_call
from lotel.core.fast_codec import FAST
from lotel.core.log import Log
from lotel.core.record import OUTCOMES, complete, count, random_id, span_id, timestamp, token

if TYPE_CHECKING:
    from lotel.core.log import Content, Level
    from lotel.core.record import Record
    from lotel.core.store import StrPath

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Our own generator: the host's seed must not repeat our ids, and our draws must not shift its sequence.
_random = Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)
_random_bits = _random.getrandbits


class Recorder:
    """Records tool calls to the stream `name` in the store `dir`.

    `capture` says how much content to keep, `keep` bounds the stream's size (`"2MB"`), and `principal` names who is
    acting in the audit trail. With `audit_required`, a call whose request cannot be audited raises before it runs.
    """

    def __init__(
        self,
        dir: StrPath | None = None,
        *,
        name: str = "app",
        version: str | None = None,
        capture: Level = "metadata",
        keep: int | str | None = None,
        principal: str | None = None,
        audit_required: bool = False,
    ) -> None:
        self.log = Log(
            name, dir, capture=capture, keep=keep, principal=principal, audit_required=audit_required, codec=FAST
        )
        self.log.register()
        self.session = span_id(random_id())
        self._fields = {"session": self.session, "runtime": "app", "source": "api", "service": name, "version": version}
        self._template = lru_cache(maxsize=1024)(self._make_template)
        self._second = (0, b"")

    def tool(self, name: str, arguments: object = None) -> Call:
        """A context manager that records the block as one call. `arguments` are kept only at a content level."""
        # Filling the call here saves the frame of an __init__, a twentieth of the whole cost.
        call = Call()
        call._recorder, call._tool, call._arguments = self, name, arguments
        return call

    @overload
    def observe(self, function: _Function, /) -> _Function: ...
    @overload
    def observe(self, /, *, name: str) -> Callable[[_Function], _Function]: ...
    def observe(self, function: Callable[..., Any] | None = None, /, *, name: str | None = None) -> Any:
        """Decorate a function, coroutine function or generator so that each call is recorded."""
        from lotel.core.observe import observed

        if function is None:
            return lambda function: observed(self, function, name)
        return observed(self, function, name)

    def write(self, record: Record, content: Content | None = None) -> None:
        """Store a record of any kind. The time, id, session and service are filled in where it has none."""
        self.log.write({"ts": timestamp(), "id": random_id(), **self._fields, **record}, content)

    def _make_template(self, tool: str) -> bytes:
        """The line of a plain successful call, with everything that never changes already encoded."""
        fixed = complete({**self._fields, "kind": "tool", "tool": str(tool), "outcome": "ok", "truncated": False})
        varying = b',"ts":"%b%03dZ","id":"%b","trace_id":"%b","span_id":"%.16b","duration_ms":%d.%03d}\n'
        return FAST.dumps(fixed)[:-1].replace(b"%", b"%%") + varying


class Call:
    """A call in progress. Set what you know of its result before the block ends."""

    #: A short token such as `not-found`, which makes the outcome `error`. Any other text is stored as `tool_error`.
    error: str | None = None
    #: One of the record's outcomes, where the one inferred from `error` and exceptions is not right.
    outcome: str | None = None
    truncated: bool = False
    #: How many results a search found. Zero also marks the call `empty`.
    result_count: int | None = None
    input_bytes: int | None = None
    output_bytes: int | None = None
    #: Kept only at a content level.
    response: object = None

    _recorder: Recorder
    _tool: str
    _arguments: object

    @property
    def id(self) -> str:
        return self._id.decode()

    @property
    def trace_id(self) -> str:
        return self._parent.trace_id if self._parent else self.id

    @property
    def session(self) -> str:
        return self._parent.session if self._parent else self._recorder.session

    @property
    def runtime(self) -> str:
        return self._parent.runtime if self._parent else "app"

    def __enter__(self) -> Self:
        self._id = _random_bits(128).to_bytes(16).hex().encode()
        self._parent = current_call.get()
        log = self._recorder.log
        if log.wants_content:
            log.begin(self._identity(), {"arguments": self._arguments})
        current_call.set(self)
        self._started_ns = perf_counter_ns()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        microseconds = (perf_counter_ns() - self._started_ns) // 1000
        # Not `reset`, which raises if a generator is finished in another context than it started in.
        current_call.set(self._parent)
        recorder = self._recorder
        log = recorder.log
        try:
            if (
                kind
                or self._parent
                or log.wants_content
                or self.error
                or self.outcome
                or self.truncated
                or self.input_bytes is not None
                or self.output_bytes is not None
            ):
                record = self._identity() | self._result(error) | {"duration_ms": microseconds / 1000}
                log.write(record, {"arguments": self._arguments, "response": self.response})
                return
            now_ms = time_ns() // 1_000_000
            second, prefix = recorder._second
            if second != now_ms // 1000:
                second, prefix = recorder._second = now_ms // 1000, timestamp(now_ms // 1000)[:-4].encode()
            id = self._id
            line = recorder._template(self._tool) % (
                (prefix, now_ms % 1000, id, id, id, microseconds // 1000, microseconds % 1000)
            )
            if self.result_count is not None and (found := count(self.result_count)) is not None:
                line = b'%b,"result_count":%d,"empty":%b}\n' % (line[:-2], found, b"false" if found else b"true")
            log.events.append(line)
        except Exception as failure:
            log.guard.note(failure)

    def _identity(self) -> Record:
        return {
            **self._recorder._fields,
            "session": self.session,
            "runtime": self.runtime,
            "kind": "tool",
            "tool": str(self._tool),
            "ts": timestamp(),
            "id": self.id,
            "trace_id": self.trace_id,
            "span_id": span_id(self.id),
            "parent_span_id": span_id(self._parent.id) if self._parent else None,
        }

    def _result(self, raised: BaseException | None) -> Record:
        outcome, error = ("error", token(self.error) or "tool_error") if self.error else ("ok", None)
        if isinstance(raised, CancelledError | KeyboardInterrupt):
            outcome, error = "cancelled", None
        # A consumer that stops early closes a generator, which has not failed.
        elif raised is not None and not isinstance(raised, GeneratorExit):
            outcome, error = "exception", token(type(raised).__name__)
        found = count(self.result_count)
        return {
            "outcome": self.outcome if self.outcome in OUTCOMES else outcome,
            "error": error,
            "truncated": bool(self.truncated),
            "result_count": found,
            "empty": None if found is None else found == 0,
            "input_bytes": count(self.input_bytes),
            "output_bytes": count(self.output_bytes),
        }
