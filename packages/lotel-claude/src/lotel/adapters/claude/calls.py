"""What hooks and transcripts both say about a call."""

from __future__ import annotations

from functools import lru_cache

from lotel.core.hooks.results import exited, failed
from lotel.core.record import call_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lotel.core.record import Record


@lru_cache(64)  # A transcript names each call twice.
def identify(tool_use_id: object) -> str:
    """Without the session, since forks copy calls and an MCP server is told only this id."""
    if not isinstance(tool_use_id, str):
        raise ValueError("the call has no id")
    return call_id("claude", tool_use_id)


def failure(message: object) -> Record:
    if isinstance(message, str) and message.startswith("Exit code "):
        code = message[10:30].partition("\n")[0]
        if code.isdecimal() and int(code):
            return exited(int(code))
    return failed()
