"""Antigravity CLI's hook payloads."""

from __future__ import annotations

from lotel.adapters.agy.calls import failure, tool_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lotel.core.hooks.hook import Hook

# Never PreToolUse: it is a permission gate with no neutral answer.
EVENTS = ("SessionStart", "PreInvocation", "PostInvocation", "PostToolUse", "Stop")
EVENT_FIELD = "hookEventName"
_ENDINGS = {"ERROR": "turn.failed", "USER_CANCELED": "interrupt"}
# Enough for a transcript that lags its hooks.
_SPANS_KEPT = 16


def reply(event: str | None) -> bytes:
    """The same `{}` would deny a tool on PreToolUse, so any other event gets nothing."""
    return b"{}" if event in EVENTS else b""


def handle(hook: Hook) -> None:
    payload = hook.payload
    # The hook itself runs in the folder of its config, and `cwd` is new.
    folders = payload.get("workspacePaths")
    hook.enter(
        payload.get("conversationId"), cwd=folders[0] if folders and isinstance(folders, list) else payload.get("cwd")
    )
    if hook.event == "SessionStart":
        _start_session(hook)
    elif hook.event == "PostToolUse":
        _end_call(hook)
    elif hook.event == "PreInvocation":
        if payload.get("invocationNum", 0) == 0:
            _start_turn(hook)
        _note_span(hook, payload.get("initialNumSteps"))
    else:
        if "spans" not in hook.notes:
            _note_span(hook, payload.get("initialNumSteps"))
        _read_transcript(hook)
        if hook.event == "Stop":
            _stop(hook)


def _start_session(hook: Hook) -> None:
    if not hook.notes.get("started"):
        hook.notes["started"] = True
        hook.lifecycle("session.start")


def _start_turn(hook: Hook) -> None:
    # Older builds have no SessionStart.
    _start_session(hook)
    notes, step = hook.notes, hook.payload.get("initialNumSteps")
    last_prompt_step = _read_transcript(hook)
    # A background tool that finishes starts the model again, just as a prompt does.
    if notes.pop("waiting", False) and last_prompt_step < notes.get("turn_step", 0):
        return
    notes["turn_step"] = step if type(step) is int else 0
    hook.begin_turn(notes["turn_step"])
    hook.lifecycle("prompt", prompt=hook.payload.get("lastUserInput"))


def _note_span(hook: Hook, first_step: object) -> None:
    """The transcript names neither the model nor the turn, so keep the step from which each applies."""
    model, spans = hook.payload.get("modelName"), hook.notes.get("spans", [])
    span = [
        first_step if type(first_step) is int else 0,
        model if isinstance(model, str) else None,
        hook.notes.get("turn"),
    ]
    if not spans or spans[-1][1:] != span[1:]:
        hook.notes["spans"] = [*spans, span][-_SPANS_KEPT:]


def _end_call(hook: Hook) -> None:
    call, step, error = map(hook.payload.get, ("toolCall", "stepIdx", "error"))
    if not isinstance(call, dict):
        return
    # The step is the one id that every build sends, and that the transcript has too.
    id = hook.scope.call_id(step if type(step) is int else call.get("id") or hook.payload)
    result = failure(error) if error else {"outcome": "ok"}
    hook.end_call(id, **tool_names(call), **result, arguments=call.get("args"), response=error or None)


def _stop(hook: Hook) -> None:
    reason = hook.payload.get("terminationReason")
    hook.notes["waiting"] = hook.payload.get("fullyIdle") is False
    hook.lifecycle(_ENDINGS.get(str(reason), "turn.failed" if hook.payload.get("error") else "turn.end"), reason=reason)


def _read_transcript(hook: Hook) -> int:
    """Record what is new, and return the step of the last prompt."""
    from lotel.adapters.agy.transcripts import AgyTranscript

    transcript = hook.follow(lambda log, path: AgyTranscript(log, path, hook), hook.payload.get("transcriptPath"))
    step: int = transcript.memory.get("prompt_step", -1) if transcript else -1
    return step
