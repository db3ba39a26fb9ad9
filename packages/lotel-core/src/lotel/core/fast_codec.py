"""JSON through orjson, for processes that live long enough to repay its import."""

from typing import Any

import orjson

from lotel.core.codec import Codec


class FastCodec(Codec):
    """orjson refuses some values that runtimes really send, such as half a surrogate pair; those go the slow way."""

    def loads(self, data: bytes | str) -> Any:
        try:
            return orjson.loads(data)
        except orjson.JSONDecodeError:
            return super().loads(data)

    def dumps(self, value: object) -> bytes:
        try:
            return orjson.dumps(value)
        except orjson.JSONEncodeError:
            return super().dumps(value)


FAST = FastCodec()
