"""Read a span by the semantic conventions. Its name, events and status text are free text, and are never copied."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanKind, StatusCode

from lotel.core.record import count, token

if TYPE_CHECKING:
    from lotel.core.record import Record

#: Attributes whose values come from a small set, or from the program's source. They are stored as `attr.<name>`.
ALLOWED_ATTRIBUTES = frozenset(
    {
        "code.function.name",
        "db.operation.name",
        "db.response.returned_rows",
        "db.system",
        "db.system.name",
        "gen_ai.agent.name",
        "gen_ai.operation.name",
        "gen_ai.provider.name",
        "gen_ai.request.model",
        "gen_ai.system",
        "gen_ai.tool.type",
        "http.method",
        "http.request.method",
        "http.response.status_code",
        "http.route",
        "http.status_code",
        "messaging.operation.type",
        "messaging.system",
        "network.transport",
        "rpc.system",
        "rpc.system.name",
    }
)

_INFERENCE = ("chat", "generate_content", "text_completion", "embeddings")
# Each count under its current name, then its earlier ones.
_USAGE = {
    "input_tokens": ("input_tokens", "prompt_tokens"),
    "output_tokens": ("output_tokens", "completion_tokens"),
    "cache_read_tokens": ("cache_read.input_tokens", "cache_read_input_tokens"),
    "cache_write_tokens": ("cache_write.input_tokens", "cache_creation.input_tokens", "cache_creation_input_tokens"),
    "reasoning_tokens": ("reasoning.output_tokens",),
}
# A span is named by the first of these groups that it has any of.
_NAMES = (
    ("gen_ai.operation.name", "gen_ai.agent.name"),
    ("http.request.method", "http.method", "http.route"),
    ("db.system.name", "db.system", "db.operation.name"),
    ("messaging.system", "messaging.operation.type"),
    ("rpc.system.name", "rpc.system"),
    ("code.function.name",),
)
# Beside the server's span for a request, these open one in the client and one in each mounted server.
_MCP_SDKS = ("mcp-python-sdk", "fastmcp")
_MCP_METHOD = re.compile(r"[a-z]{1,20}(/[A-Za-z_]{1,20}){0,3}")
_UNKNOWN = "(unknown)"

_Attributes = Mapping[str, Any]


def describe(span: ReadableSpan, attributes: _Attributes) -> Record:
    """The span's `kind`, its outcome, and the fields of that kind."""
    fields = _outcome(span, attributes)
    operation, method = attributes.get("gen_ai.operation.name"), _text(attributes, "mcp.method.name")
    if method:
        return fields | _mcp(span, attributes, method, fields)
    tool = _text(attributes, "gen_ai.tool.name")
    if tool and operation in ("execute_tool", None):
        return fields | {"kind": "tool", "tool": tool, "truncated": False}
    model = _text(attributes, "gen_ai.response.model", "gen_ai.request.model")
    usage = {field: _count(attributes, names) for field, names in _USAGE.items()}
    counted = usage["input_tokens"] is not None or usage["output_tokens"] is not None
    # An agent's span repeats the usage of the requests inside it. Older instrumentations name no operation.
    if operation in _INFERENCE or (operation is None and model and counted):
        return fields | {"kind": "model", "model": model, **usage, "partial": None if counted else True}
    verb = token(_text(attributes, "http.request.method", "http.method"))
    if verb and span.kind is SpanKind.SERVER:
        return fields | {"kind": "request", "method": verb, "name": _text(attributes, "http.route")}
    return fields | {"kind": "span", "name": safe_name(span, attributes)}


def safe_name(span: ReadableSpan, attributes: _Attributes) -> str:
    for group in _NAMES:
        if words := [word for key in group if (word := _text(attributes, key))]:
            return " ".join(dict.fromkeys(words))
    return _scope(span) or "span"


def kept_attributes(attributes: _Attributes, allowed: frozenset[str]) -> Record:
    return {f"attr.{key}": _flat(value) for key, value in attributes.items() if key in allowed}


def _mcp(span: ReadableSpan, attributes: _Attributes, method: str, outcome: Record) -> Record:
    """The client chose the method and the name, so a server that did not serve them has not vouched for them."""
    if not _MCP_METHOD.fullmatch(method) or outcome.get("error") == "-32601":
        method = _UNKNOWN
    if method.startswith("notifications/") or (_scope(span) in _MCP_SDKS and span.kind is not SpanKind.SERVER):
        return {"kind": "span", "name": method}
    name = _text(attributes, "gen_ai.tool.name", "gen_ai.prompt.name")
    if name and outcome["outcome"] != "ok":
        name = token(name) or _UNKNOWN
    fields = {"method": method, "server": _text(attributes, "fastmcp.server.name")}
    if method == "tools/call":
        return fields | {"kind": "tool", "tool": name or _UNKNOWN, "truncated": False}
    return fields | {"kind": "request", "name": name}


def _outcome(span: ReadableSpan, attributes: _Attributes) -> Record:
    error = attributes.get("error.type")
    if error is None and span.status.status_code is not StatusCode.ERROR:
        return {"outcome": "ok"}
    for event in reversed(span.events):
        if event.name == "exception" and (raised := _text(event.attributes or {}, "exception.type")):
            return {"outcome": "exception", "error": token(raised.rpartition(".")[2])}
    return {"outcome": "error", "error": None if error is None else token(str(error))}


def _scope(span: ReadableSpan) -> str | None:
    """The tracer's name, unless it was given `__file__` or the like."""
    name = span.instrumentation_scope.name if span.instrumentation_scope else ""
    return name if all(token(part) for part in name.split(".")) else None


def _text(attributes: _Attributes, *keys: str) -> str | None:
    for key in keys:
        if isinstance(value := attributes.get(key), str) and value:
            return value
    return None


def _count(attributes: _Attributes, names: tuple[str, ...]) -> int | None:
    for name in names:
        if (key := f"gen_ai.usage.{name}") in attributes:
            return count(attributes[key])
    return None


def _flat(value: object) -> object:
    if isinstance(value, tuple | list):
        return ",".join(map(str, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
