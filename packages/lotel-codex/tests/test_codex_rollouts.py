"""Rollouts that no capture has: forks of old versions, repeated counters, and calls that end oddly."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lotel.adapters.codex.transcripts import Rollout
from lotel.core.log import Log
from lotel.core.record import session_key, timestamp

CAPTURED = sorted(Path(__file__).with_name("captures").rglob("rollout-*"))
LINES = [json.loads(line) for path in CAPTURED for line in path.read_bytes().splitlines()]


def line(second, type, **payload):
    return {"timestamp": timestamp(1_800_000_000 + second), "type": "event_msg", "payload": {"type": type, **payload}}


def count(second, total, last=None):
    info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": last and {"input_tokens": last}}
    return line(second, "token_count", info=info)


@pytest.fixture
def append(tmp_path):
    """Add lines to a thread's rollout, and read what is new."""

    def add(thread, *lines, **meta):
        path = tmp_path / f"rollout-{thread}.jsonl"
        header = [] if path.exists() else [line(0, "session_meta", id=thread, **meta)]
        with path.open("a") as file:
            file.writelines(json.dumps(each) + "\n" for each in (*header, *lines))
        Rollout(Log("codex"), str(path)).catch_up()
        return str(path)

    return add


@pytest.mark.parametrize("last", [(1100, 2200), (None, None)])
def test_a_repeated_counter_is_one_request(append, records, last):
    append("a", line(0, "token_count", info=None), *(count(at, 1100, last[0]) for at in (1, 2, 3)))
    append("a", count(4, 1100, last[0]), count(5, 3300, last[1]))

    assert [each["input_tokens"] for each in records("model")] == [1100, 2200]


def test_a_fork_counts_only_its_own_requests_and_a_stranger_all(append, records):
    append("fork", count(0.001, 100, 100), count(9, 150, 50), forked_from_id="parent")
    append("parent", count(1, 100, 100))
    append("stranger", count(1, 100, 100))

    spent = {each["id"]: (each["session"], each["input_tokens"]) for each in records("model")}
    names = {"fork": 50, "parent": 100, "stranger": 100}
    assert list(spent.values()) == [(session_key("codex", name), tokens) for name, tokens in names.items()]


def test_a_later_reading_remembers_the_model(append, records):
    append("a", line(0, "turn_context", model="gpt-5"))
    append("a", count(1, 100, 100))

    assert [each["model"] for each in records("model")] == ["gpt-5"]


def test_an_old_rollout_resumed_by_a_new_version_counts_each_request_once(append, records):
    record = line(2, "token_usage_record", response_id="r", usage={"input_tokens": 50})
    append("a", count(1, 100, 100), record, count(2, 150, 50), cli_version="0.145.0")

    assert [each["input_tokens"] for each in records("model")] == [100, 50]


def exchange(name, output, id="c", **arguments):
    call = line(1, "function_call", name=name, call_id=id, arguments=json.dumps(arguments))
    return call, line(2, "function_call_output", call_id=id, output=output)


@pytest.mark.parametrize(
    ("name", "output", "outcome"),
    [
        ("exec_command", "Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\naborted by user", "ok"),
        ("exec_command", 'exec_command failed: "Rejected(\\"Failed to create unified exec process', "error"),
        ("exec_command", "approval policy is Never; reject command — you cannot ask", "denied"),
        ("shell_command", "Exit code: 2\nWall time: 0 seconds\nOutput:\n", "error"),
        ("shell", '{"output":"aborted by user","metadata":{"exit_code":1}}', "error"),
        ("view_image", "unable to locate image at `/nope.png`", "error"),
        ("new_tool", "Some words.", "unknown"),
    ],
)
def test_a_call_without_an_item_is_judged_by_codexs_own_words(append, records, name, output, outcome):
    append("a", *exchange(name, output))

    assert [call["outcome"] for call in records("tool")] == [outcome]


def test_an_old_version_tells_a_long_commands_exit_to_the_poll(append, merged):
    append("a", *exchange("exec_command", "Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n"))
    append(
        "a", *exchange("write_stdin", "Wall time: 1 seconds\nProcess exited with code 4\nOutput:\n", "p", session_id=7)
    )

    assert {call["tool"]: call.get("error") for call in merged("tool")} == {"Bash": "exit_4", "write_stdin": None}


def test_an_mcp_server_keeps_the_name_that_hooks_escape(append, replay, records):
    hook = {"session_id": "a", "transcript_path": append("a"), "tool_name": "mcp__my_docs__a_b", "tool_use_id": "c"}
    replay("codex", [hook | {"hook_event_name": "PreToolUse"}])
    item = {"type": "McpToolCall", "id": "c", "server": "my-docs", "tool": "a-b", "status": "completed"}
    with open(hook["transcript_path"], "a") as file:
        print(json.dumps(line(1, "item_completed", item=item)), file=file)
    replay("codex", [hook | {"hook_event_name": "PostToolUse"}])

    assert [(call["server"], call["tool"]) for call in records("tool")] == [("my-docs", "a-b")] * 2


JUNK = st.sampled_from([None, True, -1, 1.5, 10**30, "", "two words", [], [None], {}, {"type": []}])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.data())
def test_lines_of_the_wrong_shape_never_raise_or_break_the_schema(append, records, data):
    start = data.draw(st.integers(0, len(LINES)))
    lines = json.loads(json.dumps(LINES[start : start + 30]))
    for each in lines:
        target = each["payload"].get("item") or each["payload"]
        target[data.draw(st.sampled_from(sorted(target)))] = data.draw(JUNK)
    append("a", *lines)

    assert records()
