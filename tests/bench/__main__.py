"""Run the benchmarks: all of them, or those named as arguments.

Each `bench_<name>.py` has a `run(scratch)` that yields rows. It gets a process of its own and a scratch home.
"""

import compileall
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import lotel

HERE = Path(__file__).parent


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def run_one(name):
    for row in import_module(f"bench_{name}").run(Path.home()):
        goal, met = row.verdict
        peer = "" if row.peer is None else f"{row.peer_name}: {number(row.peer)} {row.unit}"
        ratio = "" if row.peer is None else f"{row.ratio:.2f}x"
        result = {True: "met", False: "MISSED", None: ""}[met]
        print(f"| {row.work} | {number(row.ours)} {row.unit} | {peer} | {ratio} | {goal} | {result} |", flush=True)


def main(names):
    known = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    if set(names) - set(known):
        sys.exit(f"The benchmarks are: {', '.join(known)}")
    for folder in lotel.__path__:
        compileall.compile_dir(folder, quiet=1)
    print("| Work | lotel | Peer | Peer / lotel | Goal | |\n|---|---|---|---|---|---|", flush=True)
    redirects = ("XDG_", "CLAUDE", "CODEX_", "GEMINI_", "HERMES_", "OPENCLAW_", "OTEL_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(redirects)}
    for name in names or known:
        with tempfile.TemporaryDirectory(prefix="lotel-bench-") as scratch:
            subprocess.run([sys.executable, HERE, "--one", name], env=inherited | {"HOME": scratch}, check=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        run_one(sys.argv[2])
    else:
        main(sys.argv[1:])
