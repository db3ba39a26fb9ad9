"""A transcript is read once, however it is written, moved or damaged."""

import json
import os
import time

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from lotel.core.hooks.hook import Hook
from lotel.core.hooks.transcript import Transcript
from lotel.core.log import Log
from lotel.core.record import timestamp


class Usage(Transcript):
    def read(self, line):
        self.scope.enter_session("s")
        self.memory["model"] = line.get("model", self.memory.get("model"))
        yield self.scope.usage(line["n"], f"2026-01-{line['n']:02}T00:00:00.000Z", model=self.memory["model"])


def text(*numbers, **more):
    return "".join(json.dumps({"n": n, **more}) + "\n" for n in numbers).encode()


def days(records):
    return [int(record["ts"][8:10]) for record in records]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "session.jsonl"


def read(path, dir=None):
    transcript = Usage(Log("demo", dir), str(path))
    transcript.catch_up()
    return transcript


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(cuts=st.lists(st.integers(0, 80), max_size=8))
@example(cuts=[22])  # The first line, whole but for its newline.
def test_reading_at_any_moments_equals_one_reading(tmp_path_factory, records, cuts):
    folder = tmp_path_factory.mktemp("cuts")
    whole = text(1, model="m") + text(2, 3, 4, 5, 6)
    for cut in [*sorted(cuts), len(whole)]:
        (folder / "t.jsonl").write_bytes(whole[:cut])
        read(folder / "t.jsonl", folder)

    assert [(day, "m") for day in range(1, 7)] == [(*days([each]), each["model"]) for each in records(dir=folder)]


def test_a_rewritten_file_is_read_from_its_start(path, records):
    path.write_bytes(text(1, 2, 3))
    read(path)
    path.write_bytes(text(1, 4, 5, 6))
    read(path)

    assert set(days(records())) == {1, 2, 3, 4, 5, 6}


def test_a_moved_file_is_not_read_again(path, tmp_path, records):
    path.write_bytes(text(1, 2))
    read(path)
    (tmp_path / "archive").mkdir()
    read(path.rename(tmp_path / "archive" / path.name))

    assert days(records()) == [1, 2]


def test_bom_crlf_blank_and_damaged_lines_cost_nothing_else(path, records):
    path.write_bytes(b"\xef\xbb\xbf" + (text(1) + b"\n{torn\n[]\n\xff\n" + text(2)).replace(b"\n", b"\r\n").rstrip())

    assert read(path).skipped_lines == 3
    assert days(records()) == [1, 2]


def test_what_could_not_be_written_is_read_again(path, store, records):
    path.write_bytes(text(1))
    store.mkdir(parents=True)
    (store / "events").write_text("in the way")
    with pytest.raises(OSError):  # noqa: PT011
        read(path)
    (store / "events").unlink()
    read(path)

    assert days(records()) == [1]


def test_pruned_days_do_not_come_back(path, records):
    path.write_bytes(text(1, 20))
    Log("demo").store.mark_pruned("2026-01-10T00:00:00.000Z")
    read(path)

    assert days(records()) == [20]


def test_an_abandoned_sessions_calls_are_closed_as_unknown_and_its_state_goes(store, records):
    def hook(session):
        made = Hook(Log("demo"), "Event", {})
        made.enter(session)
        return made

    crashed = hook("crashed")
    crashed.start_call(crashed.scope.call_id("c"), tool="shell")
    (folder,) = store.glob("state/adapters/demo/sessions/*")
    os.utime(folder, (0, time.time() - 3 * 86_400))
    hook("next").lifecycle("session.start")

    assert [(call["tool"], call["outcome"]) for call in records("tool")] == [("shell", "unknown")]
    assert not folder.exists()


@given(start=st.integers(0, 10**8), length=st.integers(0, 10**7))
def test_an_inferred_duration_is_the_gap_between_two_lines(start, length):
    transcript = Usage(Log("demo"), "unused")
    transcript.scope.enter_session("s")
    transcript.start_call("id", timestamp(start / 1000))

    assert transcript.end_call("id", timestamp((start + length) / 1000))[0]["duration_ms"] == length
