"""Acme's hook payloads. This runs in a new process at each event, so it imports next to nothing."""

from __future__ import annotations

from lotel.core.hooks.results import exited, named, total

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lotel.core.hooks.hook import Hook

_LIFECYCLE = {"started": "session.start", "asked": "prompt", "answered": "turn.end", "quit": "session.end"}
EVENTS = (*_LIFECYCLE, "tool_started", "tool_finished", "model_replied")
EVENT_FIELD = "event"


def handle(hook: Hook) -> None:
    payload = hook.payload
    hook.enter(payload.get("session_id"), cwd=payload.get("folder"), turn=payload.get("turn"))
    if hook.event in _LIFECYCLE:
        hook.lifecycle(_LIFECYCLE[hook.event], prompt=payload.get("question"), reply=payload.get("answer"))
    elif hook.event == "model_replied":
        # Acme counts cached input apart. In a record it is part of the input.
        cached = payload.get("cached")
        tokens = {"input_tokens": total(payload.get("input"), cached), "output_tokens": payload.get("output")}
        hook.usage(payload["request"], model=payload.get("model"), cache_read_tokens=cached, **tokens)
    else:
        id = hook.scope.call_id(payload["call"])
        call = {"arguments": payload.get("arguments"), **named(payload.get("tool"))}
        if hook.event == "tool_started":
            hook.start_call(id, **call)
        else:
            hook.end_call(id, **call, **exited(payload.get("exit_code")), response=payload.get("result"))
