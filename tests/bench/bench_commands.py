"""The commands and APIs that no other benchmark times, on a small and a large input."""

import json
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

from harness import LOTEL, Row, run_command, side_by_side
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from peers import otel_provider
from realistic_store import fill

from lotel.core import Recorder
from lotel.core.otel import JsonlSpanExporter


def lotel(*arguments, **options):
    return lambda: run_command([LOTEL, *arguments], stderr=subprocess.DEVNULL, **options)


def timed(commands, rounds=9):
    return [Row(work, seconds * 1000, "ms") for work, seconds in side_by_side(commands, rounds).items()]


def setup_rows(scratch):
    settings = scratch / ".claude" / "settings.json"
    settings.parent.mkdir()
    for size, rules in (("1 kB", 30), ("1 MB", 30_000)):
        allow = [f"Bash(make target-{number}:*)" for number in range(rules)]
        settings.write_text(json.dumps({"permissions": {"allow": allow}}, indent=2))
        yield from timed(
            {f"`{verb} claude`, {size} of settings": lotel(verb, "claude") for verb in ("install", "uninstall")}
        )


def store_rows(scratch):
    half_year_ago = (datetime.now(UTC) - timedelta(days=180)).isoformat()
    for size, records in (("1,000", 1000), ("1M", 1_000_000)):
        store = scratch / "store"
        fill(store, records, seed=77)
        yield from timed({f"`status`, {size} records": lotel("status", "--dir", store)})
        yield from timed(
            {f"`prune` half of {size} records": lotel("prune", "--before", half_year_ago, "--dir", store)}, 1
        )
        shutil.rmtree(store)


def audit_rows(scratch):
    for size, calls in (("100", 100), ("100,000", 100_000)):
        store = scratch / f"audited-{calls}"
        recorder = Recorder(store, capture="calls")
        for number in range(calls):
            with recorder.tool("read", {"path": f"notes/{number}.md"}) as call:
                call.response = "A line of a note.\n" * 40
        time.sleep(0.01)
        export = lotel("audit", "export", "--since", "1d", "--until", "now", "--output", store / "out", "--dir", store)
        retire = lotel("audit", "prune", "--before", "now", "--yes", "--dir", store)
        yield from timed({f"`audit export`, {size} calls": export, f"`audit prune`, {size} calls": retire}, 1)


def changes_rows(scratch):
    diff = "--- a/app.py\n+++ b/app.py\n@@ -1,3 +1,3 @@\n" + " context\n-before\n+after\n" * 10
    change = {"schema_version": "1", "ts": "2027-01-01T00:00:00.000Z", "root": "/app", "path": "app.py"}
    for size, count in (("100", 100), ("100,000", 100_000)):
        segment = scratch / f"watched-{count}" / "changes" / "00000001.jsonl"
        segment.parent.mkdir(parents=True)
        lines = (json.dumps(change | {"id": f"{n:032x}", "change": "changed", "diff": diff}) for n in range(count))
        segment.write_text("\n".join(lines) + "\n")
        yield from timed({f"`changes`, {size} diffs": lotel("changes", "--dir", segment.parents[1])}, 3)


def exporter_row(scratch):
    ours, peer = TracerProvider(), otel_provider(scratch / "otel.jsonl")
    ours.add_span_processor(SimpleSpanProcessor(JsonlSpanExporter(scratch / "spans")))

    def spans(provider):
        tracer = provider.get_tracer("bench")
        for _ in range(1024):
            with tracer.start_as_current_span("chat", attributes={"gen_ai.operation.name": "chat"}) as span:
                span.set_attributes({"gen_ai.request.model": "model", "gen_ai.usage.input_tokens": 5})
        provider.force_flush()

    seconds = side_by_side({"ours": lambda: spans(ours), "peer": lambda: spans(peer)})
    us = {name: each / 1024 * 1e6 for name, each in seconds.items()}
    return Row(
        "A span through `JsonlSpanExporter`, SDK included", us["ours"], "µs", "batched to an OTLP file", us["peer"]
    )


def run(scratch):
    payload = scratch / "payload.json"
    payload.write_text(json.dumps({"hook_event_name": "SessionStart", "session_id": "s"}))

    def hook():
        with payload.open() as stdin:
            lotel("hook", "claude", "--dir", scratch / "hooked", stdin=stdin)()

    yield from timed(
        {
            "Python with click imported": lambda: run_command([sys.executable, "-c", "import click"]),
            "`lotel --help`": lotel("--help"),
            "`lotel hook`, not the installed route": hook,
            "`status`, no store": lotel("status"),
        }
    )
    yield from timed({"`lotel demo`": lotel("demo")}, 3)
    yield from setup_rows(scratch)
    yield from store_rows(scratch)
    yield from audit_rows(scratch)
    yield from changes_rows(scratch)
    yield exporter_row(scratch)
