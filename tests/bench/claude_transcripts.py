"""Generate Claude Code transcripts: the captured line shapes, with tool results of widely varying size."""

import json
import random
import uuid
from datetime import UTC, datetime, timedelta

TEXT = 'def total(items):\n    """Sum the prices."""\n    return sum(item.price for item in items)  # naïve\n' * 1500


def exchange(session, number):
    """One model request that calls a tool, and the tool's result."""
    chance = random.Random(f"{session}-{number}")
    moment = datetime(2026, 6, 1, tzinfo=UTC) + timedelta(
        days=random.Random(session).randrange(180), seconds=number * 9
    )

    def line(kind, offset, **fields):
        common = {
            "parentUuid": str(uuid.UUID(int=chance.getrandbits(128))),
            "isSidechain": False,
            **fields,
            "type": kind,
            "uuid": str(uuid.UUID(int=chance.getrandbits(128))),
            "timestamp": (moment + timedelta(seconds=offset)).strftime("%Y-%m-%dT%H:%M:%S.123Z"),
            "userType": "external",
            "entrypoint": "cli",
            "cwd": "/home/dev/project",
            "sessionId": session,
            "version": "2.1.358",
            "gitBranch": "main",
        }
        return json.dumps(common, separators=(",", ":"), ensure_ascii=False) + "\n"

    def text(median):
        return TEXT[: min(int(chance.lognormvariate(0, 1.3) * median), len(TEXT))]

    name = f"{session[:8]}{number:016d}"
    usage = {
        "input_tokens": chance.randrange(1, 50),
        "cache_creation_input_tokens": 900,
        "cache_read_input_tokens": chance.randrange(150_000),
        "output_tokens": chance.randrange(20, 900),
        "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
        "service_tier": "standard",
        "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": 900},
    }
    message = {"id": f"msg_{name}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6"}
    message |= {"stop_reason": "tool_use", "stop_sequence": None, "usage": usage}
    tool = chance.choice(["Bash", "Read", "Edit", "Grep", "mcp__docs__search"])
    blocks = [
        {"type": "text", "text": text(200)},
        {"type": "tool_use", "id": f"toolu_{name}", "name": tool, "input": {"command": text(150)}},
    ]
    output = text(1500)
    result = {
        "tool_use_id": f"toolu_{name}",
        "type": "tool_result",
        "content": output,
        "is_error": chance.random() < 0.05,
    }
    lines = [line("assistant", 1, message=message | {"content": [block]}, requestId=f"req_{name}") for block in blocks]
    answer = {"message": {"role": "user", "content": [result]}, "toolUseResult": {"stdout": output, "stderr": ""}}
    return "".join([*lines, line("user", 2, promptId=f"prompt-{number // 12}", **answer)])


def write_session(path, session, size):
    """Write about `size` bytes. Returns the number of model requests."""
    path.parent.mkdir(parents=True, exist_ok=True)
    requests = 0
    with path.open("wb") as file:
        while file.tell() < size:
            file.write(exchange(session, requests).encode())
            requests += 1
    return requests
