"""Clean up after sessions that never said goodbye."""

from __future__ import annotations

import os
import time

from lotel.core.files import list_folder, read_state, remove, write_state
from lotel.core.hooks.state import SessionState, adapter_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lotel.core.log import Log

_DAY_S = 86_400
SESSION_DAYS = 2
# Runtimes delete transcripts after 30 days. A cursor dropped too soon costs repeated lines, never a wrong total.
CURSOR_DAYS = 90


def sweep(log: Log) -> None:
    """At most once a day, record abandoned calls as they stand, and delete old state."""
    marker = adapter_folder(log.store, log.stream, "swept.json")
    today = int(time.time() // _DAY_S)
    if read_state(marker).get("day") == today:
        return
    write_state(marker, {"day": today})
    for session in _idle(adapter_folder(log.store, log.stream, "sessions"), SESSION_DAYS):
        state = SessionState(log.store, log.stream, os.path.basename(session))
        log.append({**call, "started": None} for id in state.open_ids() if (call := state.call(id)))
        state.delete()
    for folder in ("cursors", "places"):
        for path in _idle(adapter_folder(log.store, log.stream, folder), CURSOR_DAYS):
            remove(path)


def _idle(folder: str, days: int) -> list[str]:
    oldest = time.time() - days * _DAY_S
    paths = [os.path.join(folder, name) for name in list_folder(folder)]
    return [path for path in paths if os.path.getmtime(path) < oldest]
