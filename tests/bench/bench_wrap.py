"""What `lotel wrap` adds. Run as a script, this is the server, or the peer in front of it."""

import json
import subprocess
import sys
import threading
from functools import cache

from harness import LOTEL, Row, run_command, side_by_side
from stdio import Client, added_row, call_times, tool_call

SERVER = [sys.executable, __file__]
RELAY = [sys.executable, __file__, *SERVER]


@cache
def reply(shape, size):
    row = {"path": "src/app/models.py", "line": 120, "score": 0.25, "text": "class Order(Model):"}
    result = {"content": [{"type": "text", "text": "A line of a log, and a naïve one.\n" * (size // 40)}]}
    if shape == "rows":
        result = {"content": [], "structuredContent": {"results": [row] * (size // 90)}}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "result": result}).encode() + b"\n"


def serve():
    for line in sys.stdin.buffer:
        message = json.loads(line)
        if "id" in message:
            arguments = message["params"].get("arguments", {"shape": "text", "size": 0})
            sys.stdout.buffer.write(reply(**arguments))
            sys.stdout.buffer.flush()


def relay(command):
    """The peer: two threads that copy lines and parse each, and record nothing."""

    def copy(source, sink):
        for line in source:
            json.loads(line)
            sink.write(line)
            sink.flush()
        sink.close()

    server = subprocess.Popen(command, stdin=-1, stdout=-1)
    threading.Thread(target=copy, args=(sys.stdin.buffer, server.stdin)).start()
    copy(server.stdout, sys.stdout.buffer)


def run(scratch):
    def wrap(*options):
        return [LOTEL, "wrap", "--dir", scratch / "store", *options, "--"]

    peer = "two-thread relay that parses each line"
    sdk = [sys.executable, __file__.replace("bench_wrap", "bench_mcp"), "bare", scratch]
    commands = {"bare": sdk, "relay": [*SERVER, *sdk], "wrap": [*wrap(), *sdk]}
    us = call_times(commands, tool_call("search", query="deploy", limit=3), copies=5)
    yield added_row("Added by `lotel wrap`", us["wrap"] - us["bare"], peer, us["relay"] - us["bare"], goal=1 / 1.3)

    levels = {"metadata": wrap(), "preview": wrap("--capture", "preview"), "calls": wrap("--capture", "calls")}
    levels["calls, audit required"] = wrap("--capture", "calls", "--audit-required")
    commands = {"bare": SERVER, "relay": RELAY} | {level: [*prefix, *SERVER] for level, prefix in levels.items()}
    us = call_times(commands, tool_call("read", shape="text", size=200), rounds=20)
    for level in levels:
        work = f"Added to a server that answers at once ({level})"
        yield Row(work, us[level] - us["bare"], "µs", "the same", us["relay"] - us["bare"])

    for shape, megabytes in (("text", 1), ("text", 100), ("text", 300), ("rows", 1), ("rows", 100)):
        client, line = Client([*wrap(), *SERVER]), tool_call("read", shape=shape, size=megabytes * 10**6)
        with client.process:
            size = len(client.ask(line))
            seconds = side_by_side({"": lambda client=client, line=line: client.ask(line)}, rounds=3)[""]
        yield Row(
            f"A result of {megabytes} MB of {shape} through `lotel wrap`", size / 1e6 / seconds, "MB/s", at_least=100
        )

    quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    seconds = side_by_side(
        {
            "wrap": lambda: run_command([*wrap(), "cat"], **quiet),
            "relay": lambda: run_command([*SERVER, "cat"], **quiet),
        }
    )
    yield Row("Start and end `lotel wrap`", seconds["wrap"] * 1000, "ms", "the same", seconds["relay"] * 1000)


if __name__ == "__main__":
    if sys.argv[1:]:
        relay(sys.argv[1:])
    else:
        serve()
