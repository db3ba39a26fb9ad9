"""One hook event, as a whole process, through the command that `lotel install` writes."""

import json
import os
import subprocess
import sys
from itertools import count

from claude_transcripts import exchange, write_session
from harness import Row, side_by_side

from lotel.core import Recorder, hooks

BARE = """
import hashlib, json, sys
payload = json.loads(sys.stdin.buffer.read())
record = {"session": hashlib.sha256(payload["session_id"].encode()).hexdigest(), "tool": payload.get("tool_name")}
with open(sys.argv[1], "a") as file:
    file.write(json.dumps(record) + "\\n")
"""
PYTHON = [sys.executable, "-I", "-S"]


def launcher(runtime, store):
    adapter = __import__(f"lotel.adapters.{runtime}", fromlist=["hooks"])
    root = os.path.abspath(os.path.join(adapter.__path__[0], "..", "..", ".."))
    return [*PYTHON, os.path.join(hooks.__path__[0], "launch.py"), runtime, "--dir", store, "--path", root]


def feed(command, payload):
    subprocess.run(command, input=json.dumps(payload).encode(), check=True)


def run(scratch):
    store, transcript = scratch / "store", scratch / "session.jsonl"
    (scratch / "bare.py").write_text(BARE)
    bare = [*PYTHON, scratch / "bare.py", scratch / "bare.jsonl"]
    ours = launcher("claude", store)
    common = {"session_id": "s", "prompt_id": "p", "cwd": str(scratch), "transcript_path": str(transcript)}

    # History must not matter: a long log, and a long transcript that has been read.
    recorder = Recorder(store, name="claude")
    for _ in range(300_000):
        with recorder.tool("Bash"):
            pass
    write_session(transcript, "s", 50_000_000)
    for _ in range(3):
        feed(ours, common | {"hook_event_name": "PostToolBatch"})

    def call(event, size=2000):
        fields = {"tool_name": "Bash", "tool_use_id": "t", "tool_input": {"command": "ls"}, "duration_ms": 5}
        return common | fields | {"hook_event_name": event, "tool_response": {"stdout": "x" * size}}

    numbers = count(10**6)

    def batch():
        with transcript.open("a") as file:
            file.write(exchange("s", next(numbers)))
        feed(ours, common | {"hook_event_name": "PostToolBatch", "tool_calls": []})

    large = call("PostToolUse", 5_000_000)
    contenders = {
        "pre": lambda: feed(ours, call("PreToolUse")),
        "post": lambda: feed(ours, call("PostToolUse")),
        "batch": batch,
        "bare": lambda: feed(bare, call("PostToolUse")),
        "otel": lambda: feed([sys.executable, "-I", "-c", "import opentelemetry.sdk.trace.export"], {}),
        "large": lambda: feed(ours, large),
        "bare large": lambda: feed(bare, large),
    }
    ms = {name: seconds * 1000 for name, seconds in side_by_side(contenders, rounds=60).items()}
    script = "a script that loads, hashes and appends"
    yield Row("Hook: a call ends", ms["post"], "ms", "importing the OpenTelemetry SDK", ms["otel"], goal=3)
    yield Row("Hook: a call ends", ms["post"], "ms", script, ms["bare"], goal=1 / 1.2)
    yield Row("Hook: a call starts", ms["pre"], "ms", "the same", ms["bare"], goal=1 / 1.2)
    yield Row("Hook: new lines of a 50 MB transcript", ms["batch"], "ms", "the same", ms["bare"], goal=1 / 1.2)
    yield Row("Hook: a 5 MB result", ms["large"], "ms", "the same", ms["bare large"], goal=1 / 1.2)
