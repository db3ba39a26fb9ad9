"""The redacted previews that a writer kept beside its events."""

import os
from contextlib import suppress

from lotel.core.fast_codec import FAST
from lotel.core.record import timestamp
from lotel.core.store import Store

FIELDS = ("prompt", "arguments", "response", "reply")


def read_previews(stores: list[Store], session: str, first_ts: str) -> dict[str, dict[str, str]]:
    """A session's previews by event id. `first_ts` is when it began."""
    previews: dict[str, dict[str, str]] = {}
    key = session.encode()
    for path in (path for store in stores for path in store.segments("previews")):
        with suppress(FileNotFoundError), open(path, "rb") as file:
            # Whole days, since the file's clock and the runtime's need not agree.
            if timestamp(os.fstat(file.fileno()).st_mtime + 86_400) < first_ts:
                continue
            for line in file:
                if key in line:
                    with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
                        found = FAST.loads(line)
                        texts = {name: found[name] for name in FIELDS if isinstance(found.get(name), str)}
                        previews.setdefault(found["id"], {}).update(texts)
    return previews
