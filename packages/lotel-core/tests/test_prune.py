"""`lotel prune` deletes what is old and nothing else."""

import threading
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from lotel.core import Recorder
from lotel.core.dates import parse_moment
from lotel.core.prune import prune
from lotel.core.store import Store


def write(recorder, *days):
    for day in days:
        recorder.write({"ts": f"2026-01-{day:02}T12:00:00.000Z", "kind": "span", "name": str(day)})


def test_prune_cuts_inside_a_segment_and_leaves_a_mark(lotel, records):
    recorder = Recorder()
    write(recorder, 1, 20, 2, 21)

    assert "Would delete 2 lines" in lotel("prune", "--before", "2026-01-10T00:00Z", "--dry-run").stdout
    assert (len(records()), Store().pruned_before()) == (4, None)
    assert "Deleted 2 lines" in lotel("prune", "--before", "2026-01-10T00:00Z").stdout
    write(recorder, 22)

    assert [record["name"] for record in records()] == ["20", "21", "22"]
    assert Store().pruned_before() == "2026-01-10T00:00:00.000Z"


def test_prune_spares_the_audit_trail_and_damaged_lines_that_may_be_new(store):
    write(Recorder(), 1)
    segment = store / "events" / "app" / "00000001.jsonl"
    old = segment.read_bytes()
    segment.write_bytes(old + b"\xff{torn\n")
    (store / "audit").mkdir()
    (store / "audit" / "00000001.jsonl").write_bytes(old)

    prune(Store(), "2026-01-10T00:00:00.000Z")

    assert segment.read_bytes() == b"\xff{torn\n"
    assert (store / "audit" / "00000001.jsonl").read_bytes() == old


def test_prune_leaves_no_copy_in_the_readers_cache(store):
    write(Recorder(), 1)
    (store / "cache").mkdir()
    (store / "cache" / "part.parquet").touch()

    prune(Store(), "2026-01-10T00:00:00.000Z")

    assert not (store / "cache").exists()


def test_a_writer_loses_nothing_to_a_prune_beside_it(records):
    recorder = Recorder()
    writer = threading.Thread(target=write, args=(recorder, *[1, 20] * 3000))
    writer.start()
    while writer.is_alive():
        prune(Store(), "2026-01-10T00:00:00.000Z")

    assert len({record["id"] for record in records() if record["name"] == "20"}) == 3000


def test_prune_of_nothing_creates_nothing(lotel, home):
    assert "Deleted 0 lines" in lotel("prune", "--before", "30d").stdout
    assert not list(home.iterdir())


@pytest.mark.parametrize(("before", "cause"), [("01/02/2026", "write it like"), ("2999-01-01", "future")])
def test_a_doubtful_date_deletes_nothing(lotel, before, cause):
    assert cause in lotel("prune", "--before", before, status=2).stderr


@pytest.mark.parametrize(
    "text", ["2026-01-25", "2026/1/25", " 2026.01.25 ", "20260125", "2026-01-25 00:00", "2026-01-25t08:00:00z"]
)
def test_dates_as_people_type_them(text):
    assert parse_moment(text, ZoneInfo("America/Los_Angeles")) == datetime(2026, 1, 25, 8, tzinfo=UTC)
