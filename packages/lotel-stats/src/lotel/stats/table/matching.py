"""Find the records that are one call, where no shared id says so.

Some runtimes send an MCP server no call id, so the server's record has a random one. It is matched, one to one, with
a proxy's record whose time span holds it, and then with the runtime's own record of the same tool.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

#: No two matched records are further apart than this.
WINDOW_MS = 30_000
# A runtime notes a call after the server has answered, but the two may round or set their clocks differently.
_RUNTIME_EARLY_MS = 5_000
_PROXY_LATE_MS = 2_000
_ROUNDING_MS = 3
# How many records on each side of a call are weighed, which keeps a burst of calls linear.
_NEAREST = 32

RUNTIME, SERVER, PROXY = 1, 2, 4
SIDE = f"CASE source WHEN 'server' THEN {SERVER} WHEN 'proxy' THEN {PROXY} ELSE {RUNTIME} END"

_NO_CALL_ID = "runtime IN ('gemini', 'hermes', 'openclaw', 'agy', 'roo', 'mcp')"
# Runtimes turn punctuation in a tool's name into underscores.
_TOOL = "hash(regexp_replace(tool, '[^A-Za-z0-9_]', '_', 'g'))"
MATCH_KEY = f"""CASE
    WHEN source IN ('server', 'proxy') AND kind = 'request' THEN hash(method, name)
    WHEN kind <> 'tool' THEN NULL
    WHEN source IN ('server', 'proxy') AND {_NO_CALL_ID} THEN {_TOOL}
    WHEN source IN ('hook', 'transcript') AND (server IS NOT NULL OR {_NO_CALL_ID}) THEN {_TOOL} END"""


class Call(NamedTuple):
    """What the lines of one id say of a call. `sides` has a bit for each kind of observer."""

    end_ms: int
    id: str
    key: int
    sides: int
    runtime: str
    server: str | None
    service: str | None
    duration_ms: float | None
    failed: bool
    is_tool: bool


def calls_query(lines: str) -> str:
    """The `Call`s among some lines, oldest first. A refused call never reached a server."""
    # The time and the tool come from one line, which is the one that the cache looks for when it seeks neighbours.
    best = """min({'vague': outcome = 'unknown', 'late': source <> 'hook', 'ts': ts, 'key': _match})
        FILTER (_match IS NOT NULL)"""
    return f"""
        SELECT epoch_ms(({best}).ts), id, ({best}).key, bit_or({SIDE}),
            min(runtime), min(server), min(service), max(duration_ms),
            coalesce(bool_or(outcome IN ('error', 'exception')), false), bool_or(kind = 'tool')
        FROM {lines} WHERE _key IN (SELECT _key FROM {lines} WHERE _match IS NOT NULL) GROUP BY id
        HAVING min(_match) IS NOT NULL AND NOT (bit_or({SIDE}) = {RUNTIME} AND bool_or(outcome = 'denied'))
        QUALIFY bit_count(bit_or(bit_or({SIDE})) OVER (PARTITION BY ({best}).key)) > 1
        ORDER BY 1, 2"""


def match(calls: list[Call]) -> dict[str, str]:
    """Map the id of each matched record to the id that its event goes by."""
    by_key: defaultdict[int, list[Call]] = defaultdict(list)
    for call in calls:
        by_key[call.key].append(call)
    joined: dict[str, str] = {}
    for alike in by_key.values():
        proxied = _pair([c for c in alike if c.sides == PROXY], [c for c in alike if c.sides == SERVER], _relays)
        served = [call for call in alike if not call.sides & RUNTIME and call.id not in proxied]
        asked = _pair([call for call in alike if call.sides == RUNTIME], served, _asks)
        joined |= {server: runtime for runtime, server in asked.items()}
        joined |= {proxy: joined.get(server, server) for proxy, server in proxied.items()}
    return joined


def _same_server(outer: Call, inner: Call) -> bool:
    return bool(({outer.server, outer.service} & {inner.server, inner.service}) - {None})


def _relays(proxy: Call, server: Call) -> bool:
    late = proxy.end_ms - server.end_ms
    holds = (
        proxy.duration_ms is None
        or server.duration_ms is None
        or late + server.duration_ms <= proxy.duration_ms + _ROUNDING_MS
    )
    # A client lists the tools of all its servers at once, so there the time alone says too little.
    return -_ROUNDING_MS <= late <= _PROXY_LATE_MS and holds and (proxy.is_tool or _same_server(proxy, server))


def _asks(runtime: Call, server: Call) -> bool:
    # An unknown client matches any runtime, but not its built-in tools.
    same_client = server.runtime == runtime.runtime or (server.runtime == "mcp" and runtime.server is not None)
    return same_client and -_RUNTIME_EARLY_MS <= runtime.end_ms - server.end_ms <= WINDOW_MS


def _pair(outers: list[Call], inners: list[Call], fits: Callable[[Call, Call], bool]) -> dict[str, str]:
    """Give each outer record the best inner one that is left. Those that name a server choose first."""
    pairs: dict[str, str] = {}
    # Newest first, so that taking one moves few others.
    left = inners[::-1]
    for outer in sorted(outers, key=lambda call: call.server is None):
        middle = bisect_right(left, -outer.end_ms, key=lambda call: -call.end_ms)
        choices = [
            (
                not _same_server(outer, inner),
                inner.end_ms > outer.end_ms,
                inner.failed != outer.failed,
                abs(outer.end_ms - inner.end_ms),
                index,
            )
            for index in range(max(middle - _NEAREST, 0), min(middle + _NEAREST, len(left)))
            if abs((inner := left[index]).end_ms - outer.end_ms) <= WINDOW_MS and fits(outer, inner)
        ]
        if choices:
            pairs[outer.id] = left.pop(min(choices)[-1]).id
    return pairs
