"""The record: its vocabulary, its ids and its line. `record.schema.json` lists the fields.

An id names a fact, not a line. Every observer of one fact derives the same id here, and readers merge on it.
"""

from __future__ import annotations

import os
import time
from hashlib import sha256

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    Record: TypeAlias = dict[str, Any]

SCHEMA_VERSION = "1"
MAX_LABEL_LENGTH = 200
MAX_TOKEN_LENGTH = 64
# When observers disagree about a call, the earliest in this list wins.
OUTCOMES = ("denied", "cancelled", "exception", "error", "ok", "unknown")

# Fields whose text is never someone else's, and so needs no checking.
_OUR_WORDS = frozenset(
    (
        "ts",
        "kind",
        "id",
        "source",
        "outcome",
        "session",
        "turn",
        "agent",
        "project_id",
        "trace_id",
        "span_id",
        "parent_span_id",
    )
)
_TOKEN_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.")


def digest(*parts: object) -> str:
    """A one-way name for `parts`, as 32 hex digits."""
    return sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:32]


def random_id() -> str:
    return os.urandom(16).hex()


def span_id(record_id: str) -> str:
    return record_id[:16]


def session_key(runtime: str, session_id: object) -> str:
    """The `session` field for a runtime's own session id."""
    return digest(runtime, "session", session_id)[:16]


def session_trace(session: str) -> str:
    """The trace id of everything in an agent session."""
    return session * 2


def call_id(runtime: str, native_id: object, session: str = "") -> str:
    """The id of a tool call. Pass the session key where the runtime's ids are unique only within a session."""
    return digest(runtime, "call", session, native_id)


def timestamp(seconds: float | None = None) -> str:
    """A record's `ts`, for now or for a Unix time."""
    whole, milliseconds = divmod(round((time.time() if seconds is None else seconds) * 1000), 1000)
    return time.strftime(f"%Y-%m-%dT%H:%M:%S.{milliseconds:03d}Z", time.gmtime(whole))


def token(text: object) -> str | None:
    """`text` if it is a short identifier such as `not-found`, which cannot be a message, a path or a URL."""
    if isinstance(text, str) and 0 < len(text) <= MAX_TOKEN_LENGTH and _TOKEN_CHARACTERS.issuperset(text):
        return text
    return None


def count(value: Any) -> int | None:
    """`value` if it is a whole number that a record can hold. A caller's slip must cost a field, not the record."""
    try:
        whole: int = value.__index__()
    except (AttributeError, TypeError):
        return None
    return whole if 0 <= whole < 2**63 else None


def label(text: str) -> str:
    """Bound a name that someone else chose, and replace what a terminal or a JSON reader would choke on."""
    if len(text) <= MAX_LABEL_LENGTH and text.isprintable():
        return text
    return "".join(character if character.isprintable() else "\ufffd" for character in text[:MAX_LABEL_LENGTH])


def complete(record: Record) -> Record:
    """The record as it is stored: versioned, without unknown values, and with every string a label."""
    stored: Record = {"schema_version": SCHEMA_VERSION}
    for field, value in record.items():
        if value is not None:
            stored[field] = value if field in _OUR_WORDS or type(value) is not str else label(value)
    return stored
