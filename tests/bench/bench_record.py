"""Recording one call, written through."""

import json
import os
import time

from harness import Row, side_by_side
from peers import otel_provider

from lotel.core import Recorder

CALLS = 2000


def run(scratch):
    recorder = Recorder(scratch / "store")
    provider = otel_provider(scratch / "otel.jsonl")
    tracer = provider.get_tracer("bench")

    def ours():
        for _ in range(CALLS):
            with recorder.tool("search"):
                pass

    def counted():
        for _ in range(CALLS):
            with recorder.tool("search") as call:
                call.result_count = 3

    def failed():
        for _ in range(CALLS):
            with recorder.tool("search") as call:
                call.error = "not-found"

    @recorder.observe
    def search():
        pass

    def decorated():
        for _ in range(CALLS):
            search()

    # The facts of our record that a span has no place of its own for.
    facts = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "search", "session.id": recorder.session}
    facts |= {"runtime": "app", "source": "api"}

    def otel():
        for _ in range(CALLS):
            with tracer.start_as_current_span("execute_tool search", attributes=facts) as span:
                span.set_attributes({"outcome": "ok", "truncated": False})
        provider.force_flush()

    # The plain peer writes the same record, which it too must time, stamp and name.
    ours()
    record = json.loads(next((scratch / "store").glob("events/*/*.jsonl")).read_text().splitlines()[0])

    def plain():
        for _ in range(CALLS):
            start = time.perf_counter()
            id = os.urandom(16).hex()
            line = {**record, "ts": time.time(), "id": id, "duration_ms": (time.perf_counter() - start) * 1000}
            with open(scratch / "plain.jsonl", "a") as file:
                file.write(json.dumps(line) + "\n")

    contenders = {function.__name__: function for function in (ours, counted, failed, decorated, otel, plain)}
    us = {name: seconds / CALLS * 1e6 for name, seconds in side_by_side(contenders, rounds=25).items()}
    provider.shutdown()
    yield Row("Record one call", us["ours"], "µs", "OpenTelemetry SDK to an OTLP file", us["otel"], goal=10)
    yield Row("Record one call", us["ours"], "µs", "open, dumps, append, close", us["plain"], goal=2)
    yield Row("Record one call with a result count", us["counted"], "µs", "the same", us["plain"], goal=2)
    yield Row("Record one failed call", us["failed"], "µs", "the same", us["plain"], goal=2)
    yield Row("Record one call through `observe`", us["decorated"], "µs", "the same", us["plain"], goal=2)
