"""The lifecycle payloads that several runtimes spell alike: `SessionStart`, `UserPromptSubmit`, `Stop` and so on."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lotel.core.hooks.hook import Hook

_LIFECYCLE = {
    "SessionStart": "session.start",
    "SessionEnd": "session.end",
    "UserPromptSubmit": "prompt",
    "Stop": "turn.end",
    "StopFailure": "turn.failed",
    "Interrupt": "interrupt",
    "SubagentStart": "agent.start",
    "SubagentStop": "agent.end",
    "PreCompact": "compaction.start",
    "PostCompact": "compaction.end",
    "PermissionRequest": "permission.request",
    "Notification": "notification",
}
_OPEN_CALLS_END_AS = {"turn.end": "unknown", "turn.failed": "unknown", "agent.end": "unknown", "interrupt": "cancelled"}


def occurrence(hook: Hook) -> object:
    """A key for an event. Two compactions in one turn send the same payload, but the transcript grows between them."""
    path = hook.payload.get("transcript_path")
    position = os.path.getsize(path) if isinstance(path, str) and os.path.isfile(path) else None
    return position, None if hook.event.startswith("Session") else hook.payload


def record_lifecycle(hook: Hook, key: object = None, **fields: object) -> None:
    """Record the hook's event, if it is one of these, and close the calls that cannot end after it."""
    payload = hook.payload
    event = _LIFECYCLE.get(hook.event)
    if event == "session.start":
        # A compaction starts the same session again, and has events of its own.
        event = {"resume": "session.resume", "compact": None}.get(str(payload.get("source")), event)
    if event is None:
        return
    if event in _OPEN_CALLS_END_AS:
        hook.close_calls(_OPEN_CALLS_END_AS[event])
    reasons = (payload.get(field) for field in ("reason", "source", "trigger", "notification_type"))
    hook.lifecycle(
        event,
        key=key,
        prompt=payload.get("prompt"),
        reply=payload.get("last_assistant_message"),
        reason=next(filter(None, reasons), None),
        error=payload.get("error"),
        **fields,
    )
