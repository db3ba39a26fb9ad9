"""The callbacks that run inside Hermes, on its threads. Each returns None, since any other value changes a run."""

from __future__ import annotations

import os
import sys
import time
from functools import partial
from threading import Lock

from lotel.adapters.hermes import hooks
from lotel.core.hooks.runner import dispatch, open_log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# These repeat the conversation, which the audit trail would then store at every turn.
_LEFT_OUT = frozenset(("conversation_history", "request", "assistant_message"))
# A turn that fails early is never reported as ended.
_MAX_OPEN_TURNS = 1000


def attach(context: Any, home: str, options: dict[str, Any]) -> None:
    """Register with Hermes' plugin context. `options` are those of `open_log`."""
    observer = _Observer(home, options)
    for event in (*hooks.EVENTS, "post_llm_call"):
        context.register_hook(event, partial(observer.observe, event))


class _Observer:
    """Adds to an event what only Hermes' process knows, and records it."""

    def __init__(self, home: str, options: dict[str, Any]) -> None:
        self._log = open_log("hermes", options)
        self._home = home
        self._turns: dict[object, dict[str, Any]] = {}
        self._lock = Lock()

    def observe(self, event: str, /, **arguments: Any) -> None:
        with self._log.guard:
            payload = {name: value for name, value in arguments.items() if name not in _LEFT_OUT}
            with self._lock:
                self._follow_turn(event, payload)
            payload |= {
                "captured_at": time.time(),
                "cwd": _working_folder(),
                "home": self._home,
                "version": getattr(sys.modules.get("hermes_cli"), "__version__", None),
            }
            dispatch(self._log, hooks, payload, event)

    def _follow_turn(self, event: str, payload: dict[str, Any]) -> None:
        """A script's calls name only their task, and a turn's reply comes before the event that says how it ended."""
        task = payload.get("task_id")
        if event == "pre_llm_call" and task:
            self._turns[task] = {name: payload.get(name) for name in ("session_id", "turn_id")}
            if len(self._turns) > _MAX_OPEN_TURNS:
                del self._turns[next(iter(self._turns))]
        elif event == "post_llm_call" and task in self._turns:
            self._turns[task]["assistant_response"] = payload.get("assistant_response")
        elif event == "on_session_end":
            payload["assistant_response"] = self._turns.pop(task, {}).get("assistant_response")
        elif not payload.get("session_id"):
            payload |= self._turns.get(task, {})


def _working_folder() -> str | None:
    try:
        return os.path.abspath(os.path.expanduser(os.environ.get("TERMINAL_CWD") or "."))
    except FileNotFoundError:
        return None
