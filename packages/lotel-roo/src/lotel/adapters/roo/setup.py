"""Where the Roo runtime keeps its hooks, and what a sandbox policy keeps from them."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from lotel.adapters.roo.hooks import EVENTS, reply
from lotel.core.setup import JSON, Append, Config, Hook, Installation, Problem, Require, Setup

_GRANTS = {"run_identity": "sessions", "workspace_identity": "projects and agents", "tool_metadata": "tools"}


def _home() -> str:
    return os.path.join(os.path.expanduser("~"), ".rooagi")


def _entry(hook: Hook, event: str) -> dict[str, object]:
    # The runtime starts no shell, but only a shell can still answer once lotel has been deleted.
    command = ["/bin/sh", "-c", hook.shell(event, reply=reply(event).decode())] if sys.platform != "win32" else None
    executable, *arguments = command or hook.argv(event)
    handler = {
        "type": "process",
        "executable": executable,
        "args": arguments,
        "sandbox_profile": "observer",
        "inherit_environment": [],
        "require_enforcement": False,
        # These events can refer to files of 128 MiB.
        "timeout_seconds": 15 if event.endswith(("tool_use", "compact")) else 5,
    }
    return {"id": f"lotel-{event}", "event": event, "handlers": [handler]}


def _plan(hook: Hook, project: Path | None) -> list[Config]:
    entries = [Append(("hooks",), _entry(hook, event)) for event in EVENTS]
    return [Config(Path(_home(), "hooks.json"), JSON, [Require(("schemaVersion",), 1), *entries])]


def _check(installation: Installation) -> Iterator[Problem]:
    if policy := installation.config.get("sandboxPolicy"):
        # The names of the grants are documented, but not where in the policy they stand.
        for grant, subject in _GRANTS.items():
            if grant not in json.dumps(policy):
                yield Problem(
                    f"The sandboxPolicy in {installation.path} does not grant {grant}, so {subject} are not named.",
                    f"Grant it to observers, and let them write to {installation.hook.dir}.",
                )


SETUP = Setup(
    title="Roo runtime",
    program="rooagi_runtime",
    home=_home,
    plan=_plan,
    project_scope=False,
    after_install=(
        "If you have a sandboxPolicy, it must let observers run lotel and write to its store. "
        "This adapter is experimental: it has not been run against the real Roo runtime."
    ),
    check=_check,
)
