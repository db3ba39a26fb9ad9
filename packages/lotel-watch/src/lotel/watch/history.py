"""Read stored changes back."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from typing import Any

from lotel.core.fast_codec import FAST
from lotel.core.record import session_key, timestamp
from lotel.core.store import Store

# A change is stamped when the watcher takes it, a little after it was made.
SESSION_SLACK = timedelta(seconds=3)
# Watchers of one folder write a change at about the same time, so only recent ids can repeat.
_RECENT_IDS = 100_000
_FIELDS = ("ts", "id", "root", "path", "change")


class Changes:
    """The stored changes from `since` up to `until`, oldest first, each once."""

    def __init__(self, store: Store, since: str, until: str | None, path: str | None) -> None:
        self._store, self._since, self._until, self._path = store, since, until, path
        self._absolute = os.path.realpath(path) if path else ""
        self.skipped_lines = 0

    def __iter__(self) -> Iterator[dict[str, Any]]:
        recent: set[str] = set()
        older: set[str] = set()
        for data in _contents(self._store, "changes"):
            for line in filter(bytes.strip, data.split(b"\n")):
                change = _parse(line)
                if not all(isinstance(change.get(name), str) for name in _FIELDS):
                    self.skipped_lines += 1
                elif change["id"] not in recent and change["id"] not in older:
                    if len(recent) >= _RECENT_IDS:
                        older, recent = recent, set()
                    recent.add(change["id"])
                    if self._selects(change):
                        yield change

    def _selects(self, change: dict[str, Any]) -> bool:
        if change["ts"] < self._since or (self._until is not None and change["ts"] >= self._until):
            return False
        if not self._path:
            return True
        absolute = os.path.normpath(os.path.join(change["root"], change["path"]))
        return (
            fnmatchcase(change["path"], self._path)
            or f"{change['path']}/".startswith(self._path.rstrip("/") + "/")
            or (absolute + os.sep).startswith(self._absolute.rstrip(os.sep) + os.sep)
        )


def session_spans(store: Store, session: str) -> dict[str, tuple[str, str]]:
    """From when until when each session ran whose hash starts with `session`, or whose runtime calls it that."""
    spans: dict[str, tuple[datetime, datetime]] = {}
    for data in _contents(store, "events"):
        runtimes = {runtime.decode(errors="replace") for runtime in set(re.findall(rb'"runtime": ?"([^"]*)"', data))}
        keys = (session, *(session_key(runtime, session) for runtime in runtimes))
        for match in re.finditer(rb'"session": ?"(?:%b).*' % os.fsencode("|".join(map(re.escape, keys))), data):
            record = _parse(data[data.rfind(b"\n", 0, match.start()) + 1 : match.end()])
            with suppress(KeyError, TypeError, ValueError, OverflowError):
                end = datetime.fromisoformat(record["ts"])
                start = end - timedelta(milliseconds=record.get("duration_ms", 0))
                first, last = spans.get(record["session"], (start, end))
                spans[record["session"]] = min(first, start), max(last, end)
    return {
        key: (timestamp(first.timestamp()), timestamp((last + SESSION_SLACK).timestamp()))
        for key, (first, last) in spans.items()
    }


def _contents(store: Store, area: str) -> Iterator[bytes]:
    """Each segment whole, which its writer has bounded."""
    for path in store.segments(area):
        with suppress(FileNotFoundError), open(path, "rb") as file:
            yield file.read()


def _parse(line: bytes) -> dict[str, Any]:
    try:
        value = FAST.loads(line)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
