"""The time that `instrument` adds to a stdio `tools/call`. Run as a script, this is the server."""

import os
import sys
from pathlib import Path
from typing import Any

from harness import Row
from stdio import added_row, call_times, tool_call


def serve(mode, folder):
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("bench", log_level="ERROR")

    @server.tool()
    async def search(query: str, limit: int) -> dict[str, Any]:
        return {"results": [{"title": f"{query} {n}", "score": 1 / (n + 1)} for n in range(limit)], "truncated": False}

    if mode == "otel":
        from opentelemetry import trace
        from peers import otel_provider

        trace.set_tracer_provider(otel_provider(folder / "otel.jsonl"))
    elif mode == "floor":
        file = os.open(folder / "floor.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

        async def append_a_constant_line(context, call_next):
            result = await call_next(context)
            os.write(file, b"x" * 450 + b"\n")
            return result

        server.middleware.append(append_a_constant_line)
    elif mode != "bare":
        from lotel.mcp import instrument

        instrument(server, folder / mode, capture=mode)
    server.run()


def run(scratch):
    def added(modes, limit, **options):
        commands = {mode: [sys.executable, __file__, mode, scratch] for mode in ("bare", *modes)}
        times = call_times(commands, tool_call("search", query="deploy", limit=limit), **options)
        return times["bare"], {mode: times[mode] - times["bare"] for mode in modes}

    peer = "OpenTelemetry SDK to an OTLP file"
    # The peer exports 512 spans at a time, so a shorter turn would leave that work out of the median.
    bare, us = added(("metadata", "otel", "floor", "preview", "calls"), 3, copies=5, rounds=6, calls=512)
    yield Row("A stdio `tools/call`, not recorded", bare, "µs")
    yield added_row("Added by `instrument`", us["metadata"], peer, us["otel"], goal=5)
    yield Row("Added by a middleware that only appends a constant line", us["floor"], "µs", "the same", us["otel"])
    yield Row("Added by `instrument` at `preview`", us["preview"], "µs", "the same", us["otel"])
    yield Row("Added by `instrument` at `calls`", us["calls"], "µs", "the same", us["otel"])
    bare, us = added(("metadata",), 10_000, rounds=20, calls=1)
    yield Row("A call with 10,000 results, not recorded", bare / 1000, "ms")
    yield Row("Added to it by `instrument`", us["metadata"] / 1000, "ms")


if __name__ == "__main__":
    serve(sys.argv[1], Path(sys.argv[2]))
