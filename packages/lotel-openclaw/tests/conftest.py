import json
from pathlib import Path

import pytest


@pytest.fixture
def capture():
    """The events of a captured run of OpenClaw 2026.9.6."""

    def load(name="hooks.jsonl"):
        return [json.loads(line) for line in (Path(__file__).with_name("captures") / name).read_text().splitlines()]

    return load


@pytest.fixture
def assert_exact(merged):
    """Check the log against what the mock model served in the scripted run."""
    expected = json.loads((Path(__file__).with_name("captures") / "expected.json").read_text())

    def check():
        (usage,) = merged("model")
        assert usage["requests"] == expected["model_calls"]
        assert {
            "input_including_cached": usage["input_tokens"],
            "input_uncached": usage["input_tokens"] - usage["cache_read_tokens"],
            "cached_input": usage["cache_read_tokens"],
            "output_including_reasoning": usage["output_tokens"],
            "reasoning": usage["reasoning_tokens"],
            "total": usage["input_tokens"] + usage["output_tokens"],
        } == expected["tokens"]
        calls = [(call["tool"], call.get("server"), call["outcome"], call.get("error")) for call in merged("tool")]
        assert sorted(calls) == [
            ("echo", "demo", "ok", None),
            ("exec", None, "error", "exit_2"),
            ("exec", None, "ok", None),
            ("fail", "demo", "error", "tool_error"),
            ("read", None, "error", "tool_error"),
        ]

    return check
