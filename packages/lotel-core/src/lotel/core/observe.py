"""The decorator behind `Recorder.observe`."""

from __future__ import annotations

import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from typing import TYPE_CHECKING, Any

import wrapt

from lotel.core.context import current_call

if TYPE_CHECKING:
    from lotel.core.recorder import Call, Recorder

_Arguments = tuple[Any, ...]
_Keywords = dict[str, Any]


def observed(recorder: Recorder, function: Callable[..., Any], name: str | None) -> Any:
    """Wrap `function` so that it keeps its signature and its kind. A generator's call lasts until it is exhausted."""
    tool = name or str(getattr(function, "__name__", type(function).__name__))

    def start(wrapped: Callable[..., Any], args: _Arguments, kwargs: _Keywords) -> Call:
        return recorder.tool(tool, _named(wrapped, args, kwargs) if recorder.log.wants_content else None)

    def plain(wrapped: Callable[..., Any], instance: object, args: _Arguments, kwargs: _Keywords) -> Any:
        with start(wrapped, args, kwargs) as call:
            call.response = wrapped(*args, **kwargs)
            return call.response

    async def coroutine(wrapped: Callable[..., Any], instance: object, args: _Arguments, kwargs: _Keywords) -> Any:
        with start(wrapped, args, kwargs) as call:
            call.response = await wrapped(*args, **kwargs)
            return call.response

    def generator(
        wrapped: Callable[..., Any], instance: object, args: _Arguments, kwargs: _Keywords
    ) -> Generator[Any, Any, Any]:
        consumer = current_call.get()
        with start(wrapped, args, kwargs):
            # A generator shares its consumer's context, whose own calls are not children of this one.
            current_call.set(consumer)
            return (yield from wrapped(*args, **kwargs))

    async def async_generator(
        wrapped: Callable[..., Any], instance: object, args: _Arguments, kwargs: _Keywords
    ) -> AsyncGenerator[Any, Any]:
        consumer = current_call.get()
        with start(wrapped, args, kwargs):
            current_call.set(consumer)
            # `yield from`, which asynchronous generators lack.
            items = wrapped(*args, **kwargs)
            step, value = items.asend, None
            while True:
                try:
                    item = await step(value)
                except StopAsyncIteration:
                    return
                try:
                    step, value = items.asend, (yield item)
                except GeneratorExit:
                    await items.aclose()
                    raise
                except BaseException as error:
                    step, value = items.athrow, error

    inner = getattr(function, "__func__", function)
    if inspect.iscoroutinefunction(inner):
        return wrapt.FunctionWrapper(function, coroutine)
    if inspect.isasyncgenfunction(inner):
        return wrapt.FunctionWrapper(function, async_generator)
    return wrapt.FunctionWrapper(function, generator if inspect.isgeneratorfunction(inner) else plain)


def _named(function: Callable[..., Any], args: _Arguments, kwargs: _Keywords) -> object:
    """Arguments by name, which lets redaction see that one is called `password`."""
    try:
        return dict(inspect.signature(function).bind(*args, **kwargs).arguments)
    except (TypeError, ValueError):
        return {"args": args, "kwargs": kwargs}
