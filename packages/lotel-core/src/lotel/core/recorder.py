"""Record tool calls from your own code."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from time import perf_counter_ns
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

from lotel.core.context import current_call
from lotel.core.fast_codec import FAST
from lotel.core.lines import MAX_TEMPLATES, LineTemplate, new_call_id
from lotel.core.log import Log
from lotel.core.record import OUTCOMES, count, random_id, span_id, timestamp, token

if TYPE_CHECKING:
    from lotel.core.log import Content, Level
    from lotel.core.record import Record
    from lotel.core.store import StrPath

_Function = TypeVar("_Function", bound=Callable[..., Any])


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
        self._template = lru_cache(MAX_TEMPLATES)(self._make_template)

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

    def _make_template(
        self,
        tool: str,
        session: str,
        runtime: str,
        outcome: str,
        error: str | None,
        truncated: bool,
        empty: bool | None,
    ) -> LineTemplate:
        result = {"outcome": outcome, "error": error, "truncated": truncated, "empty": empty}
        return LineTemplate(self._context(tool, session, runtime) | result)

    def _context(self, tool: str, session: str, runtime: str) -> Record:
        return self._fields | {"session": session, "runtime": runtime, "kind": "tool", "tool": str(tool)}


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

    def __enter__(self) -> Self:
        recorder = self._recorder
        self.id = new_call_id()
        parent = self._parent = current_call.get()
        if parent:
            self.trace_id, self.session, self.runtime = parent.trace_id, parent.session, parent.runtime
        else:
            self.trace_id, self.session, self.runtime = self.id, recorder.session, "app"
        if recorder.log.wants_content:
            record = recorder._context(self._tool, self.session, self.runtime) | {"ts": timestamp(), "id": self.id}
            recorder.log.begin(record, {"arguments": self._arguments})
        current_call.set(self)
        self._started_ns = perf_counter_ns()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, raised: BaseException | None, traceback: TracebackType | None
    ) -> None:
        duration_ns = perf_counter_ns() - self._started_ns
        parent, log = self._parent, self._recorder.log
        # Not `reset`, which raises if a generator is finished in another context than it started in.
        current_call.set(parent)
        try:
            outcome, error = self._ending(raised) if kind or self.error or self.outcome else ("ok", None)
            found = None if self.result_count is None else count(self.result_count)
            empty = None if found is None else not found
            line = self._recorder._template(
                self._tool, self.session, self.runtime, outcome, error, bool(self.truncated), empty
            ).fill(
                self.id,
                self.trace_id,
                span_id(parent.id) if parent else None,
                duration_ns,
                found,
                None if self.input_bytes is None else count(self.input_bytes),
                None if self.output_bytes is None else count(self.output_bytes),
            )
            if log.wants_content:
                log.write(FAST.loads(line), {"arguments": self._arguments, "response": self.response})
            else:
                log.events.append(line)
        except Exception as failure:
            log.guard.note(failure)

    def _ending(self, raised: BaseException | None) -> tuple[str, str | None]:
        outcome, error = ("error", token(self.error) or "tool_error") if self.error else ("ok", None)
        if isinstance(raised, Exception | SystemExit):
            outcome, error = "exception", token(type(raised).__name__)
        # A consumer that stops early closes a generator, which has done its job.
        elif raised is not None and not isinstance(raised, GeneratorExit):
            outcome, error = "cancelled", None
        return self.outcome if self.outcome in OUTCOMES else outcome, error
