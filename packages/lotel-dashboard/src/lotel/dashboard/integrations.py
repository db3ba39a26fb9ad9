"""Every runtime that lotel knows or the log names, and when it was last heard from."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from lotel.core import adapters
from lotel.core.setup.status import ACTIVE_S, State
from lotel.stats import Reader

# These are listed even where their adapter is not installed.
_AGENTS = {
    "claude": "Claude Code",
    "codex": "Codex CLI",
    "gemini": "Gemini CLI",
    "hermes": "Hermes Agent",
    "openclaw": "OpenClaw",
    "agy": "Antigravity CLI",
    "muse": "Muse Code",
    "roo": "Roo runtime",
}
_TITLES = _AGENTS | {"mcp": "Other MCP clients", "app": "Your own code"}


@dataclass(frozen=True)
class Integration:
    runtime: str
    title: str
    adapter_installed: bool
    state: State = "not_observed"
    last_ts: str | None = None
    event_count: int = 0
    session_count: int = 0
    calls: int = 0
    errors: int = 0
    requests: int = 0


def integrations(reader: Reader) -> list[Integration]:
    installed = adapters.names()
    seen: dict[str, dict[str, Any]] = {
        each.runtime: vars(each) | {"state": _state(each.last_ts)} for each in reader.runtimes()
    }
    return [
        Integration(
            **seen.get(name, {"runtime": name}), title=_TITLES.get(name, name), adapter_installed=name in installed
        )
        for name in dict.fromkeys([*_AGENTS, *installed, *seen])
    ]


def _state(last_ts: str) -> State:
    return "active" if (datetime.now(UTC) - datetime.fromisoformat(last_ts)).total_seconds() <= ACTIVE_S else "idle"
