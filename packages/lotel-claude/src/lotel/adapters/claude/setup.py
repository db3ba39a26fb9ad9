"""Where Claude Code keeps its hooks, and what switches them off."""

import sys
from collections.abc import Iterator
from pathlib import Path

from lotel.adapters.claude import home
from lotel.adapters.claude.hooks import EVENTS
from lotel.core.setup import JSON, Append, Config, Hook, Installation, Problem, Setup, lookup, read_config

_MANAGED = Path(
    {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}.get(
        sys.platform, "/etc/claude-code"
    )
)


def _plan(hook: Hook, project: Path | None) -> list[Config]:
    # The shell form, since only a shell can hide a missing script's exit status. Without a timeout, SessionEnd
    # gets 1.5 s. An async hook would be killed when `claude -p` exits.
    handler = {"type": "command", "command": hook.shell(), "timeout": 10}
    if sys.platform == "win32":
        handler["shell"] = "powershell"
    path = project / ".claude" / "settings.local.json" if project else Path(home(), "settings.json")
    return [Config(path, JSON, [Append(("hooks", event), {"hooks": [handler]}) for event in EVENTS])]


def _check(installation: Installation) -> Iterator[Problem]:
    managed = [*sorted(_MANAGED.glob("managed-settings.d/*.json"), reverse=True), _MANAGED / "managed-settings.json"]
    project = (installation.project or Path.cwd()) / ".claude"
    # The first file that has a setting decides it.
    paths = [*managed, project / "settings.local.json", project / "settings.json", Path(home(), "settings.json")]
    for key, files in (("disableAllHooks", paths), ("allowManagedHooksOnly", managed)):
        values = ((path, lookup(read_config(path, JSON.load), key)) for path in files)
        path, value = next((pair for pair in values if pair[1] is not None), (None, None))
        if value:
            remedy = "Ask whoever manages this machine." if path in managed else "Remove that setting."
            yield Problem(f"Hooks are switched off by {key} in {path}.", remedy)


SETUP = Setup(title="Claude Code", program="claude", home=home, plan=_plan, check=_check)
