"""A bare stdio client, so that what is timed is the server and whatever stands in front of it."""

import json
import statistics
import subprocess
import time
from contextlib import ExitStack

from harness import Row


class Client:
    def __init__(self, command):
        command = [str(word) for word in command]
        self.process = subprocess.Popen(command, bufsize=1 << 20, stdin=-1, stdout=-1, stderr=subprocess.DEVNULL)
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self.ask(request("initialize", hello))
        self.process.stdin.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')

    def ask(self, line):
        self.process.stdin.write(line)
        self.process.stdin.flush()
        reply = self.process.stdout.readline()
        assert b'"result"' in reply[:100], reply[:300]
        return reply


def request(method, params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"


def tool_call(tool, **arguments):
    return request("tools/call", {"name": tool, "arguments": arguments})


def added_row(work, ours, peer_name, peer, goal):
    """Noise can make an added time negative, which must not pass for a goal met."""
    if min(ours, peer) <= 0:
        return Row(f"{work} (the machine is too busy to compare)", ours, "µs")
    return Row(work, ours, "µs", peer_name, peer, goal=goal)


def call_times(commands, line, *, copies=3, rounds=40, calls=25):
    """Microseconds a call for each named command: the lower quartile of its turns, which a busy moment moves least.

    They take turns. Two processes of one command differ by more than what we measure, so each runs several times.
    """
    times = {name: [] for name in commands}
    for _ in range(copies):
        with ExitStack() as stack:
            clients = {name: Client(command) for name, command in commands.items()}
            for client in clients.values():
                stack.enter_context(client.process)
            for _ in range(rounds):
                for name, client in clients.items():
                    start = time.perf_counter()
                    for _ in range(calls):
                        client.ask(line)
                    times[name].append((time.perf_counter() - start) / calls * 1e6)
    return {name: statistics.quantiles(values)[0] for name, values in times.items()}
