"""The reading commands on 10M records. It needs about 20 GB of disk, and is much the longest benchmark."""

from bench_stats import command_rows
from realistic_store import fill


def run(scratch):
    fill(scratch / "store", 10_000_000)
    yield from command_rows(scratch / "store", "10M", rounds=1, warm_goal=5)
