"""The line of a call that ends in this process, at a third of the cost of encoding a record."""

from __future__ import annotations

import os
from time import time_ns
from typing import TYPE_CHECKING

from lotel.core.fast_codec import FAST
from lotel.core.record import complete, timestamp

if TYPE_CHECKING:
    from lotel.core.record import Record

MAX_TEMPLATES = 1024
_THOUSANDTHS = tuple(f"{number:03d}" for number in range(1000))

# Drawn from the kernel in batches. A forked child must not use up its parent's.
_ids: list[str] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_ids.clear)


def new_call_id() -> str:
    while True:
        try:
            return _ids.pop()
        except IndexError:
            _ids.extend(os.urandom(16 * 64).hex(" ", 16).split())


class LineTemplate:
    """Encodes the fields that many calls have in common once."""

    def __init__(self, common: Record) -> None:
        self._common = FAST.dumps(complete(common)).decode()[:-1]
        self._second = (0, "")

    def fill(
        self,
        id: str,
        trace_id: str,
        parent_span_id: str | None,
        duration_ns: int,
        result_count: int | None,
        input_bytes: int | None,
        output_bytes: int | None,
    ) -> bytes:
        """The line of a call that ends now. The caller vouches for the ids and the counts."""
        now_ms = time_ns() // 1_000_000
        second, start = self._second
        if second != now_ms // 1000:
            second, start = self._second = now_ms // 1000, f'{self._common},"ts":"{timestamp(now_ms // 1000)[:-4]}'
        known = f',"parent_span_id":"{parent_span_id}"' if parent_span_id else ""
        if result_count is not None:
            known += f',"result_count":{result_count}'
        if input_bytes is not None:
            known += f',"input_bytes":{input_bytes}'
        if output_bytes is not None:
            known += f',"output_bytes":{output_bytes}'
        return (
            f'{start}{_THOUSANDTHS[now_ms % 1000]}Z","id":"{id}","trace_id":"{trace_id}","span_id":"{id[:16]}",'
            f'"duration_ms":{duration_ns // 1_000_000}.{_THOUSANDTHS[duration_ns // 1000 % 1000]}{known}}}\n'
        ).encode()
