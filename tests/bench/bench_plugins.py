"""One event of Hermes and of OpenClaw, through the plugins that `lotel install` writes. Needs Node."""

import json
import os
import runpy
import statistics
import subprocess
import sys
from itertools import count
from types import SimpleNamespace

from bench_hook import BARE, PYTHON, feed
from harness import LOTEL, Row, side_by_side

CALLS = {2000: 500, 5_000_000: 5}
# Prints the milliseconds spent in the handlers, and those until the recorder has written everything and gone.
NODE = """
import { once } from "node:events";
const [url, size, calls] = process.argv.slice(1), handlers = {};
(await import(url)).default.register({ on: (hook, handler) => (handlers[hook] = handler) });
const ctx = { sessionId: "s", sessionKey: "agent:main:main", runId: `${process.pid}`, workspaceDir: process.cwd() };
const result = { content: [{ type: "text", text: "line of text\\n".repeat(size / 13) }], details: { exitCode: 0 } };
const start = performance.now();
let held = 0;
for (let number = 0; number < calls; number++) {
  const call = { toolName: "exec", toolCallId: `call_${number}`, params: { command: "ls" } }, at = performance.now();
  handlers.before_tool_call(call, ctx);
  handlers.after_tool_call({ ...call, result, durationMs: 5 }, ctx);
  held += performance.now() - at;
  await new Promise(setImmediate);
}
const [{ child }] = globalThis[Symbol.for("lotel.channels")].values();
child.ref();
child.stdin.end();
await once(child, "exit");
console.log(JSON.stringify([held, performance.now() - start]));
"""


def measure(scratch, size, calls, callbacks):
    """Milliseconds for a whole call, which is two events, and for one event of each peer."""
    text = "line of text\n" * (size // 13)
    result, numbers, openclaw = json.dumps({"output": text, "exit_code": 0}), count(), []

    def hermes():
        for _ in range(calls):
            call = {"session_id": "s", "turn_id": "t", "tool_name": "terminal", "args": {"command": "ls"}}
            call["tool_call_id"] = f"call_{size}_{next(numbers)}"
            callbacks["pre_tool_call"](**call)
            callbacks["post_tool_call"](**call, result=result, status="ok", duration_ms=5)

    def node():
        plugin = (scratch / ".openclaw/extensions/lotel/index.js").as_uri()
        command = ["node", "--input-type=module", "-e", NODE, plugin, str(size), str(calls)]
        openclaw.append(json.loads(subprocess.check_output(command)))

    bare = [*PYTHON, scratch / "bare.py", scratch / "bare.jsonl"]
    contenders = {
        "hermes": hermes,
        "node": node,
        "bare": lambda: feed(bare, {"session_id": "s", "result": text}),
        "otel": lambda: feed([sys.executable, "-I", "-c", "import opentelemetry.sdk.trace.export"], {}),
    }
    ms = {name: seconds * 1000 for name, seconds in side_by_side(contenders, rounds=11).items()}
    held, whole = (statistics.median(times) / calls for times in zip(*openclaw, strict=True))
    return ms | {"hermes": ms["hermes"] / calls, "held": held, "whole": whole}


def run(scratch):
    store = scratch / "store"
    (scratch / "bare.py").write_text(BARE)
    for runtime in ("hermes", "openclaw"):
        command = [LOTEL, "install", runtime, "--dir", store]
        subprocess.run(command, env={"HOME": str(scratch), "PATH": os.defpath}, check=True, capture_output=True)
    callbacks = {}
    plugin = runpy.run_path(str(scratch / ".hermes/plugins/lotel/__init__.py"))
    plugin["register"](SimpleNamespace(register_hook=callbacks.__setitem__))

    small, large = (measure(scratch, size, calls, callbacks) for size, calls in CALLS.items())
    for runtime in ("hermes", "openclaw"):
        lines = sum(path.read_bytes().count(b"\n") for path in store.glob(f"events/{runtime}/*"))
        assert lines == 11 * sum(CALLS.values()), f"{runtime} recorded {lines} calls"

    script = "one event of a script that loads, hashes and appends"
    for name, work in (("hermes", "Hermes: both events of a call"), ("whole", "OpenClaw: both events, until written")):
        yield Row(work, small[name], "ms", "importing the OpenTelemetry SDK", small["otel"], goal=3)
        yield Row(work, small[name], "ms", script, small["bare"], goal=1 / 1.2)
        yield Row(f"{work}, 5 MB", large[name], "ms", "the same", large["bare"], goal=1 / 1.2)
    yield Row("OpenClaw: of that, in its own process", small["held"], "ms")
    yield Row("OpenClaw: of that, in its own process, 5 MB", large["held"], "ms")
