"""The watcher on a tree of 50,000 files."""

import os
import random
import statistics
import subprocess
import sysconfig
import time
from pathlib import Path

from harness import LOTEL, Row

FOLDERS, FILES_EACH = 2500, 20
RULES = "".join(f"*.tmp{number}\nbuild{number}/\n/docs/out{number}\n" for number in range(30))


def run(scratch):
    root = scratch / "tree"
    megabytes = _plant(root)
    start = time.perf_counter()
    command = [LOTEL, "watch", root, "--dir", scratch / "store"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        try:
            watcher.stderr.readline()
            yield Row(f"Start watching 50,000 files ({megabytes:.0f} MB)", time.perf_counter() - start, "s")
            for work, name in (("An edit", "p0/m0/f0.py"), ("A file in a new folder", "new{}/file.py")):
                delays = [_delay(watcher, root / name.format(number)) for number in range(5)]
                yield Row(f"{work} is stored after", statistics.median(delays), "s")
        finally:
            watcher.terminate()
        peak = os.wait4(watcher.pid, 0)[2].ru_maxrss
    yield Row("The watcher's peak memory", peak / (1e6 if os.uname().sysname == "Darwin" else 1e3), "MB")


def _plant(root):
    """Pieces of the standard library's source, 4 kB on average."""
    source = b"".join(path.read_bytes() for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    chance, total = random.Random(1), 0
    for number in range(FOLDERS):
        folder = root / f"p{number // 50}" / f"m{number}"
        folder.mkdir(parents=True)
        for index in range(FILES_EACH):
            start = chance.randrange(len(source) - 100_000)
            total += (folder / f"f{index}.py").write_bytes(source[start : start + int(chance.expovariate(1 / 4000))])
    (root / ".gitignore").write_text(RULES)
    return total / 1e6


def _delay(watcher, path):
    time.sleep(1.5)
    start = time.perf_counter()
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"edited = {start}\n")
    watcher.stdout.readline()
    return time.perf_counter() - start
