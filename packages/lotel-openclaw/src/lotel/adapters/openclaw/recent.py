"""Keep a session's notes small, however long it lasts."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_REMEMBERED = 64


def recent(notes: dict[str, Any], key: str, default: object, in_use: Callable[[Any], bool] = lambda _: False) -> Any:
    """Like `setdefault`, but the keys that have gone longest unused are forgotten, unless their value is `in_use`."""
    notes[key] = value = notes.pop(key, default)
    for old in list(notes)[:-MAX_REMEMBERED]:
        if not in_use(notes[old]):
            del notes[old]
    return value
