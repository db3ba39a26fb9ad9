"""Append lines to a folder of numbered segments that many threads and processes share.

There is no lock, since a suspended holder would hang every other host, and no queue. A segment is never renamed.
Each append is one `O_APPEND` write, checked afterwards and written again if the file had been deleted or ended in a
torn line. Nothing depends on a descriptor's offset, so a writer stays right in threads and after a fork.
"""

from __future__ import annotations

import errno
import os

from lotel.core.files import list_folder, open_append, read_at, remove

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

SEGMENT_BYTES = 16_000_000
_ATTEMPTS = 8


def segment_path(folder: str, number: int) -> str:
    return os.path.join(folder, f"{number:08d}.jsonl")


def segment_numbers(folder: str) -> list[int]:
    """The segments in a folder, oldest first."""
    return sorted(int(name[:8]) for name in list_folder(folder) if name[8:] == ".jsonl" and name[:8].isdecimal())


class _Segment:
    """An open segment. It closes when the last thread drops it, so no write can land in a reused descriptor."""

    fd = -1

    def __init__(self, folder: str, number: int) -> None:
        self.number = number
        self.fd = open_append(segment_path(folder, number))
        # The file's size when it was last seen to end in a newline. Until that is known, one less.
        self.end = max(os.fstat(self.fd).st_size - 1, 0)

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        if self.fd >= 0:
            close(self.fd)

    def holds(self, lines: bytes, earliest: int, size: int) -> bool:
        """Whether `lines`, just written somewhere from `earliest` on, start on a line of their own."""
        window = len(lines) + 4096
        while True:
            start = max(size - window, 0)
            tail = read_at(self.fd, size - start, start)
            self.end = size if tail.endswith(b"\n") else size - 1
            if b"\n" + lines in tail or (start == 0 and tail.startswith(lines)):
                return True
            if start == 0 or start < earliest:
                return False
            window *= 8


class SegmentWriter:
    """Appends to one folder. With `keep`, rotation deletes the oldest segments to hold the folder to that size.

    `on_delete` is told the modification time of each segment before `keep` deletes it.
    """

    def __init__(self, folder: str, keep: int | None = None, on_delete: Callable[[float], None] | None = None) -> None:
        self._folder = folder
        self._keep = keep
        self._on_delete = on_delete
        self._limit = SEGMENT_BYTES if keep is None else min(keep // 2, SEGMENT_BYTES)
        self._segment: _Segment | None = None

    def append(self, lines: bytes) -> None:
        """Hand whole lines to the operating system, or raise OSError. The next call starts afresh."""
        length = len(lines)
        attempts = _ATTEMPTS
        while attempts:
            segment = self._segment
            if segment is None or segment.end + length > self._limit:
                segment = self._segment = self._open(length)
            end = segment.end
            if os.write(segment.fd, lines) != length:
                raise OSError(errno.ENOSPC, "only part of a record was written")
            status = os.fstat(segment.fd)
            if not status.st_nlink:
                self._segment = None
            elif status.st_size == end + length:
                segment.end = end + length
                return
            elif segment.holds(lines, end, status.st_size):
                return
            attempts -= 1
        raise OSError(errno.EAGAIN, "the segment was deleted or torn at every attempt")

    def _open(self, length: int) -> _Segment:
        """The newest segment if `length` more bytes fit in it, else the next one."""
        numbers = segment_numbers(self._folder)
        segment = _Segment(self._folder, numbers[-1] if numbers else 1)
        if segment.end and segment.end + length > self._limit:
            segment = _Segment(self._folder, segment.number + 1)
            if self._keep is not None:
                self._delete_oldest(numbers, self._keep - self._limit)
        return segment

    def _delete_oldest(self, rotated: list[int], room: int) -> None:
        for age, number in enumerate(reversed(rotated)):
            path = segment_path(self._folder, number)
            try:
                status = os.stat(path)
            except FileNotFoundError:
                continue
            room -= status.st_size
            if age and room < 0:
                if self._on_delete:
                    self._on_delete(status.st_mtime)
                remove(path)
