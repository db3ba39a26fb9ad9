"""What every benchmark shares: its result, and fair ways to time things side by side."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

LOTEL = str(Path(sys.executable).with_name("lotel"))


@dataclass
class Row:
    """One measurement. `goal` is the least that peer / ours may be; `at_most` and `at_least` bound ours alone."""

    work: str
    ours: float
    unit: str
    peer_name: str = ""
    peer: float | None = None
    goal: float | None = None
    at_most: float | None = None
    at_least: float | None = None

    @property
    def ratio(self):
        return None if self.peer is None else self.peer / max(self.ours, 1e-9)

    @property
    def verdict(self):
        if self.goal is not None:
            wording = f"{self.goal:g}x" if self.goal >= 1 else f"within {1 / self.goal:.2g}x"
            return wording, self.ratio >= self.goal
        if self.at_most is not None:
            return f"<= {self.at_most:g}", self.ours <= self.at_most
        if self.at_least is not None:
            return f">= {self.at_least:g}", self.ours >= self.at_least
        return "", None


def side_by_side(contenders, rounds=15):
    """Median seconds for each named function. They take turns, so that a busy moment slows them alike."""
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, function in contenders.items():
            start = time.perf_counter()
            function()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def run_command(command, **options):
    """Run a command to its end. Returns its seconds and its peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], **{"stdout": subprocess.DEVNULL, **options})
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
