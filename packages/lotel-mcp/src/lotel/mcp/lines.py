"""The line of a plain successful tool call, with everything that repeats already encoded.

Between two calls a server's own work empties the processor's caches, so each step saved here counts several times.
"""

from __future__ import annotations

from time import time_ns
from typing import TYPE_CHECKING

from lotel.core.fast_codec import FAST
from lotel.core.record import complete, timestamp

if TYPE_CHECKING:
    from lotel.core.record import Record

_VARYING = (
    ',"ts":"%s%03dZ","id":"%s","trace_id":"%s","span_id":"%.16s","duration_ms":%d.%03d,"output_bytes":%d'
    ',"truncated":%s,"empty":%s%s}\n'
)
_BOOLEANS = ("false", "true")


class LineTemplate:
    def __init__(self, fixed: Record) -> None:
        self._format = FAST.dumps(complete(fixed)).decode()[:-1].replace("%", "%%") + _VARYING
        self._second = (0, "")

    def fill(
        self, id: str, trace_id: str, parent: str | None, microseconds: int, input_bytes: int | None, read: Record
    ) -> bytes:
        now, milliseconds = divmod(time_ns() // 1_000_000, 1000)
        second, clock = self._second
        if second != now:
            second, clock = self._second = now, timestamp(now)[:-4]
        optional = "" if input_bytes is None else f',"input_bytes":{input_bytes}'
        if read["result_count"] is not None:
            optional += f',"result_count":{read["result_count"]}'
        if parent:
            optional += f',"parent_span_id":"{parent}"'
        when = (clock, milliseconds, id, trace_id, id, microseconds // 1000, microseconds % 1000)
        what = (read["output_bytes"], _BOOLEANS[read["truncated"]], _BOOLEANS[read["empty"]], optional)
        return (self._format % (when + what)).encode()
