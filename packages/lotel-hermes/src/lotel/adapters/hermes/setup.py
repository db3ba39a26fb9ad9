"""Where Hermes looks for plugins, and what keeps it from loading ours."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from lotel.adapters.hermes import home
from lotel.adapters.hermes.yaml_text import YAML
from lotel.core.setup import Append, Config, Hook, Installation, Plugin, Problem, Setup, lookup

_NAME = "lotel"
_MANIFEST = f"name: {_NAME}\ndescription: Records sessions, tool calls and token usage into local files.\n"
_RESTART = "Restart Hermes, and its gateway if one is running, to load the plugin."


def _plan(hook: Hook, project: Path | None) -> list[Config | Plugin]:
    files = {
        "plugin.yaml": _MANIFEST,
        "__init__.py": Path(__file__).with_name("bootstrap.py").read_text(encoding="utf-8"),
        "hook.json": json.dumps({"command": hook.argv()}, indent=2) + "\n",
    }
    return [
        Config(Path(home(), "config.yaml"), YAML, [Append(("plugins", "enabled"), _NAME)]),
        Plugin(Path(home(), "plugins", _NAME), files),
    ]


def _check(installation: Installation) -> Iterator[Problem]:
    disabled = lookup(installation.config, "plugins", "disabled")
    if isinstance(disabled, list) and _NAME in disabled:
        yield Problem(f"The plugin is switched off by plugins.disabled in {installation.path}.", "Remove it there.")
    if os.environ.get("HERMES_SAFE_MODE", "").strip().lower() in ("1", "true", "yes", "on"):
        yield Problem("Hermes loads no plugins while HERMES_SAFE_MODE is set.", "Unset that variable.")


SETUP = Setup(
    title="Hermes Agent",
    program="hermes",
    home=home,
    plan=_plan,
    project_scope=False,
    after_install=_RESTART,
    after_update=_RESTART,
    check=_check,
)
