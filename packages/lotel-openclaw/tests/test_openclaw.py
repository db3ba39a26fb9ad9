"""The adapter against captured runs of OpenClaw, and the cases that they lack."""

import json
from itertools import count

import pytest

from lotel.adapters.openclaw.recent import MAX_REMEMBERED
from lotel.core.record import session_key

_CLOCK = count(1_800_000_000)


def event(hook, **fields):
    context = {"sessionId": "s", "sessionKey": "agent:main:main", "runId": "run"}
    return {"hook": hook, "captured_at": next(_CLOCK), "event": fields, "ctx": context}


def pair(id, name="read", **result):
    call = {"toolName": name, "toolCallId": id}
    return [event("before_tool_call", **call), event("after_tool_call", **call, **result)]


def events(records):
    return [record["event"] for record in records("lifecycle")]


@pytest.mark.parametrize("name", ["hooks.jsonl", "hooks-shim-local.jsonl"])
def test_a_capture_gives_the_true_totals_and_outcomes(capture, replay, assert_exact, name):
    replay("openclaw", capture(name))

    assert_exact()


@pytest.mark.parametrize("name", ["hooks.jsonl", "hooks-shim-local.jsonl"])
def test_a_replayed_event_counts_once(capture, replay, assert_exact, name):
    replay("openclaw", [payload for payload in capture(name) for _ in range(2)] + capture(name))

    assert_exact()


def test_a_retry_a_sub_agent_and_a_reset(capture, replay, merged, records):
    replay("openclaw", capture("hooks-edge.jsonl"))
    usage, calls = merged("model"), merged("tool")
    lifecycle = {record["event"]: record for record in records("lifecycle")}

    assert [sum(each[field] for each in usage) for field in ("input_tokens", "output_tokens", "requests")] == [
        600,
        50,
        5,
    ]
    assert [(call["tool"], call["outcome"]) for call in calls] == [("no_such_tool", "error"), ("sessions_spawn", "ok")]
    assert events(records) == [
        *("session.start", "prompt", "model.failed", "agent.start", "turn.end", "prompt", "turn.end", "agent.end"),
        *("session.end", "session.resume", "session.end"),
    ]
    assert len(merged("lifecycle")) == len(records("lifecycle"))
    assert {record["session"] for record in records()} == {
        session_key("openclaw", "477b6150-3dff-43f6-9c98-20d5f97e880b")
    }
    (child,) = [each for each in usage if "agent" in each]
    assert (child["input_tokens"], child["turn"], child["project"]) == (130, calls[1]["turn"], "project")
    assert child["parent_span_id"] == lifecycle["agent.start"]["span_id"]
    assert lifecycle["agent.start"]["parent_span_id"] == calls[1]["span_id"]


def test_a_sub_agent_that_starts_before_it_is_announced_still_finds_its_parent(capture, replay, records):
    payloads = capture("hooks-edge.jsonl")
    spawned = next(index for index, payload in enumerate(payloads) if payload["hook"] == "subagent_spawned")
    early = next(each for each in payloads if each["hook"] == "llm_input" and "subagent" in each["ctx"]["sessionKey"])
    payloads.remove(early)
    payloads.insert(spawned, early)

    replay("openclaw", payloads)

    assert len({record["session"] for record in records()}) == 1


def test_attempts_with_the_same_ids_and_counts_add_up(replay, merged):
    for _ in range(2):
        replay(
            "openclaw", [event("llm_input"), *pair("call_1"), event("llm_output", usage={"input": 5, "cacheWrite": 2})]
        )

    assert [usage["input_tokens"] for usage in merged("model")] == [7, 7]
    assert len(merged("tool")) == 2


def test_an_attempt_without_usage_is_partial(replay, records):
    replay("openclaw", [event("model_call_ended", callId="1", outcome="completed"), event("llm_output")])

    assert [(usage["requests"], usage["partial"], "input_tokens" in usage) for usage in records("model")] == [
        (1, True, False)
    ]


def test_a_dispatch_counts_as_its_inner_call_or_else_as_itself(replay, records):
    start, end = pair("call|1", "tool_call", error="failed")
    inner = pair("tool_search_code:call_1:demo__echo:1", "demo__echo", error="timed out")

    replay("openclaw", [start, *inner, end, *pair("call|1", "tool_call", error="Unknown tool id")])

    assert [(call.get("server"), call["tool"]) for call in records()] == [("demo", "echo"), (None, "tool_call")]


def test_a_long_call_outlasts_many_others_and_state_stays_small(replay, records, store):
    start, end = pair("long", "exec")
    others = [payload for number in range(MAX_REMEMBERED * 3) for payload in pair(number + 1)]

    replay("openclaw", [start, *others, end, event("agent_end", success=True)])

    assert [call["outcome"] for call in records() if call["tool"] == "exec"] == ["ok"]
    (notes,) = store.glob("state/adapters/openclaw/sessions/*/*")
    assert len(json.loads(notes.read_text())["calls"]) <= MAX_REMEMBERED + 1


@pytest.mark.parametrize(
    ("tool", "error", "details", "expected"),
    [
        ("exec", "no", {"status": "blocked"}, ("denied", None)),
        ("exec", "no", {"status": "aborted"}, ("cancelled", None)),
        ("exec", "no", {"status": "failed", "timedOut": True}, ("error", "timeout")),
        ("exec", "no", {"status": "failed", "exitCode": 127}, ("error", "exit_127")),
        ("exec", None, {"status": "approval-pending"}, ("unknown", None)),
        ("process", None, {"status": "completed", "exitCode": 1}, ("ok", None)),
    ],
)
def test_outcomes(replay, records, tool, error, details, expected):
    replay("openclaw", pair("c", tool, error=error, result={"details": details}))

    assert [(call["outcome"], call.get("error")) for call in records()] == [expected]


@pytest.mark.parametrize(
    ("error", "ending", "outcome"), [(None, "interrupt", "cancelled"), ("no", "turn.failed", "unknown")]
)
def test_a_run_that_ends_badly_closes_its_calls(replay, records, error, ending, outcome):
    replay("openclaw", [pair("c")[0], event("agent_end", success=False, error=error), event("llm_output")])

    assert [record.get("outcome") or record["event"] for record in records()] == [outcome, ending]


def test_a_compaction_finds_its_session_by_the_conversation(replay, records):
    compaction = [
        event(hook) | {"ctx": {"sessionKey": "agent:main:main"}} for hook in ("before_compaction", "after_compaction")
    ]

    replay("openclaw", [event("llm_input"), *compaction])

    assert events(records) == ["prompt", "compaction.start", "compaction.end"]
    assert len({record["session"] for record in records()}) == 1


@pytest.mark.parametrize("name", ["hooks.jsonl", "hooks-edge.jsonl", "hooks-shim-local.jsonl"])
def test_no_content_path_or_session_id_is_stored(capture, replay, store_bytes, name):
    payloads = capture(name)
    ids = {payload["ctx"].get(field) for payload in payloads for field in ("sessionId", "sessionKey", "runId")} - {None}

    replay("openclaw", payloads[:-1])

    for text in (*ids, "scripted", "hello", "missing", "All done", "/home/dev"):
        assert text.encode() not in store_bytes()


def test_the_hook_command_takes_one_payload(lotel, records):
    assert lotel("hook", "openclaw", input=json.dumps(pair("c")[1], indent=2)).stdout == ""
    assert [call["tool"] for call in records()] == ["read"]


def test_a_bad_line_in_a_stream_costs_only_itself(lotel, records):
    lines = [json.dumps(pair("a")[1]), '{"cut', "", json.dumps(pair("b")[1])]

    lotel("hook", "openclaw", "--lines", input="\n".join(lines))

    assert len(records()) == 2
