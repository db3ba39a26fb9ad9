"""Delete old records, while writers go on writing."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from lotel.core.fast_codec import FAST
from lotel.core.files import open_append, remove
from lotel.core.lock import Lock
from lotel.core.record import timestamp
from lotel.core.segments import SegmentWriter
from lotel.core.store import Store

# The audit trail is pruned by its own command, which leaves a checkpoint in the chain.
_AREAS = ("events", "previews", "changes")
_WAIT_S = 60


@dataclass
class Pruned:
    lines: int = 0
    bytes: int = 0


def prune(store: Store, before: str, *, dry_run: bool = False) -> Pruned:
    """Delete every line older than the timestamp `before`."""
    if dry_run or not any(store.segments(area) for area in _AREAS):
        return _prune_segments(store, before, dry_run=True)
    # Writers take no lock. A second prune would put back a segment without what they have added since.
    with Lock(store.path("pruned", "lock"), _WAIT_S):
        # Marked first: a crash must not leave a gap that reports know nothing of.
        store.mark_pruned(before)
        pruned = _prune_segments(store, before, dry_run=False)
    if pruned.lines:
        # The reader's cache holds copies of what was just deleted.
        shutil.rmtree(store.path("cache"), ignore_errors=True)
    return pruned


def _prune_segments(store: Store, before: str, dry_run: bool) -> Pruned:
    pruned = Pruned()
    for path in [path for area in _AREAS for path in store.segments(area)]:
        try:
            with open(path, "rb") as segment:
                _prune_segment(segment, before, pruned, dry_run)
        except FileNotFoundError:
            continue  # A writer's `keep` was quicker.
    return pruned


def _prune_segment(segment: BinaryIO, before: str, pruned: Pruned, dry_run: bool) -> None:
    last_written = timestamp(os.fstat(segment.fileno()).st_mtime)
    kept, old = [], 0
    for line in _whole_lines(segment):
        # A damaged line cannot be newer than its file.
        if (_time_of(line) or last_written) < before:
            old += 1
            pruned.bytes += len(line)
        else:
            kept.append(line)
    pruned.lines += old
    if dry_run or not old:
        return
    if kept:
        _replace(segment, kept)
    else:
        remove(segment.name)
    # Writers now see that their file is unlinked and write again. What they added before that is carried over.
    if late := b"".join(_whole_lines(segment)):
        SegmentWriter(os.path.dirname(segment.name)).append(late)
    if unfinished := segment.read():
        SegmentWriter(os.path.dirname(segment.name)).append(unfinished.rstrip(b"\n") + b"\n")


def _replace(segment: BinaryIO, kept: list[bytes]) -> None:
    draft = f"{segment.name}.{os.getpid()}.tmp"
    try:
        with open(open_append(draft), "wb") as file:
            file.writelines(kept)
            file.flush()
            os.fsync(file.fileno())
            file.writelines(_whole_lines(segment))
        os.replace(draft, segment.name)
    finally:
        remove(draft)


def _whole_lines(segment: BinaryIO) -> Iterator[bytes]:
    """The lines from here on, stopping before one that is still being written."""
    for line in segment:
        if not line.endswith(b"\n"):
            segment.seek(-len(line), os.SEEK_CUR)
            return
        yield line


def _time_of(line: bytes) -> str | None:
    try:
        ts = FAST.loads(line)["ts"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return ts if isinstance(ts, str) else None
