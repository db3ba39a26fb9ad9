"""Rollouts that Codex has compressed. Only `lotel import` meets them, so only it pays for this import."""

import sys
from typing import IO, cast

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


class _Compressed(zstd.ZstdFile):
    """Damage is an OSError, like any other reason why a file cannot be read."""

    def __exit__(self, *raised: object) -> None:
        self.close()
        if isinstance(raised[1], zstd.ZstdError | EOFError):
            raise OSError(f"the compressed data is damaged: {raised[1]}") from raised[1]


def open_compressed(path: str) -> IO[bytes]:
    return cast("IO[bytes]", _Compressed(path))
