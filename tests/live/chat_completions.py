"""A mock of OpenAI's chat completions, for the agents that take any compatible provider."""

import json

MODEL = "mock-model"
# Input, cache reads, output and reasoning of the first six replies: 9,450 tokens.
_FIRST = [
    (1000, 0, 50, 10),
    (1200, 900, 60, 20),
    (1400, 1100, 70, 30),
    (1600, 1300, 80, 0),
    (1800, 1500, 90, 40),
    (2000, 1700, 100, 50),
]


def usage(number):
    counts = _FIRST[number - 1] if number <= len(_FIRST) else (100 * number, 10 * number, number, 1)
    return dict(zip(("input_tokens", "cache_read_tokens", "output_tokens", "reasoning_tokens"), counts, strict=True))


def prompts(body):
    return [message["content"] for message in body.get("messages", []) if message["role"] == "user"]


def answer(reply, body):
    """A reply as a completion, or as its chunks."""
    calls = [
        {
            "index": index,
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
        }
        for index, (number, call) in enumerate(reply.numbered_calls())
    ]
    message = {"role": "assistant", "content": reply.text} | ({"tool_calls": calls} if calls else {})
    ending = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    counts = {
        "prompt_tokens": reply.usage["input_tokens"],
        "completion_tokens": reply.usage["output_tokens"],
        "total_tokens": reply.usage["input_tokens"] + reply.usage["output_tokens"],
        "prompt_tokens_details": {"cached_tokens": reply.usage["cache_read_tokens"]},
        "completion_tokens_details": {"reasoning_tokens": reply.usage["reasoning_tokens"]},
    }
    head = {"id": f"chatcmpl-{reply.number}", "created": 0, "model": MODEL}
    if not body.get("stream"):
        return head | {"object": "chat.completion", "choices": [ending | {"message": message}], "usage": counts}
    chunks = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [ending | {"delta": {}}]},
        {"choices": [], "usage": counts},
    ]
    return [*(head | {"object": "chat.completion.chunk"} | chunk for chunk in chunks), "[DONE]"]
