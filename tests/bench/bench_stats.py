"""Every reading command on a year's store of 1,000 and of 1M records, and a Reader kept open beside a writer."""

import shutil
import statistics
import sys
import time
from itertools import count

from harness import LOTEL, Row, run_command
from realistic_store import fill

# Neither peer merges the lines of one id or checks their types, so both do less than lotel and overcount.
JSON_LOOP = """
import collections, glob, json, sys
sessions, calls, errors, times = set(), collections.Counter(), collections.Counter(), collections.defaultdict(list)
for path in glob.glob(sys.argv[1] + "/events/*/*.jsonl"):
    for line in open(path, "rb"):
        record = json.loads(line)
        sessions.add(record["session"])
        if record["kind"] == "tool":
            tool = record["tool"]
            calls[tool] += 1
            errors[tool] += record["outcome"] in ("error", "exception")
            if "duration_ms" in record:
                times[tool].append(record["duration_ms"])
print(len(sessions), calls, errors, {tool: sorted(all)[len(all) // 2] for tool, all in times.items()})
"""
DUCKDB = """
import duckdb, sys
print(duckdb.execute('''
    SELECT kind, tool, server, count(*), count(DISTINCT session), min(ts), max(ts), count_if(truncated),
        count_if(outcome IN ('error', 'exception')), avg(duration_ms), quantile_disc(duration_ms, [0.5, 0.95, 0.99])
    FROM read_json(?, format = 'newline_delimited', ignore_errors = true, columns = {
        ts: 'VARCHAR', session: 'VARCHAR', kind: 'VARCHAR', tool: 'VARCHAR', server: 'VARCHAR', outcome: 'VARCHAR',
        truncated: 'BOOLEAN', duration_ms: 'DOUBLE'})
    GROUP BY ROLLUP ((kind, tool, server))''', [sys.argv[1] + "/events/*/*.jsonl"]).fetchall())
"""
COMMANDS = [
    ["usage"],
    ["sessions"],
    ["trace", "last"],
    ["events"],
    ["sql", "SELECT project, count(*) FROM events GROUP BY ALL"],
]
_seeds = count(2)


def add_records(store):
    fill(store, 200, seed=next(_seeds), seconds=600)


def take_turns(commands, rounds, before):
    """The median seconds and the peak memory of each command. `before` runs ahead of each round, untimed."""
    runs = []
    for _ in range(rounds):
        before()
        runs.append([run_command(command) for command in commands])
    return [(statistics.median(s for s, _ in own), max(mb for _, mb in own)) for own in zip(*runs, strict=True)]


def command_rows(store, size, *, rounds, first_goal=None, warm_goal=None):
    def lotel(*arguments):
        return [LOTEL, *arguments, "--dir", store]

    def drop_cache():
        shutil.rmtree(store / "cache", ignore_errors=True)

    contenders = [lotel("stats"), [sys.executable, "-c", JSON_LOOP, store]]
    (first, memory), (peer, _) = take_turns(contenders, rounds, drop_cache)
    yield Row(f"`stats`, first run, {size}", first, "s", "json.loads loop", peer, goal=first_goal)
    yield Row(f"`stats`, first run, {size}, memory", memory, "MB", at_most=1000)

    contenders = [lotel("stats"), [sys.executable, "-c", DUCKDB, store]]
    (warm, memory), (peer, _) = take_turns(contenders, rounds + 2, lambda: add_records(store))
    yield Row(f"`stats` after new records, {size}", warm, "s", "DuckDB on the JSONL", peer, goal=warm_goal)
    yield Row(f"`stats` after new records, {size}, memory", memory, "MB", at_most=500)

    timed = take_turns([lotel(*command) for command in COMMANDS], 3, lambda: add_records(store))
    for command, (seconds, _) in zip(COMMANDS, timed, strict=True):
        yield Row(f"`{command[0]}` after new records, {size}", seconds, "s")

    output = store.with_name("export")
    for format in ("parquet", "csv", "otlp"):
        seconds, memory = run_command(lotel("export", "--format", format, "--output", output))
        output.unlink()
        yield Row(f"`export --format {format}`, {size}", seconds, "s")
        yield Row(f"`export --format {format}`, {size}, memory", memory, "MB", at_most=1000)


def reader_rows(store):
    from lotel.stats import Reader

    def median_ms(call, before=lambda: None):
        times = []
        for _ in range(9):
            before()
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        return statistics.median(times) * 1000

    with Reader(store) as reader:
        key = reader.sessions(1, 100)[0].session
        calls = {
            "summary()": reader.summary,
            "usage()": reader.usage,
            "sessions(100)": lambda: reader.sessions(100),
            "trace(key)": lambda: reader.trace(key),
            "events()": reader.events,
            "runtimes()": reader.runtimes,
        }
        for name, call in calls.items():
            yield Row(f"`Reader.{name}`, 1M", median_ms(call), "ms")
        catch_up = median_ms(lambda: reader.sql("SELECT 1"), lambda: add_records(store))
        yield Row("An open Reader takes in 200 new records, 1M", catch_up, "ms")


def run(scratch):
    start = take_turns([[sys.executable, "-c", "import duckdb; duckdb.connect()"]], 5, lambda: None)[0][0]
    yield Row("Python that only imports and opens DuckDB", start, "s")
    fill(scratch / "small", 1000)
    yield from command_rows(scratch / "small", "1,000", rounds=3)
    fill(scratch / "large", 1_000_000)
    yield from command_rows(scratch / "large", "1M", rounds=3, first_goal=2, warm_goal=3)
    yield from reader_rows(scratch / "large")
