"""Where Acme keeps its hooks: {"hooks": {EVENT: [{"command": SHELL_LINE}]}} in .acme/config.json."""

from pathlib import Path

from lotel.adapters.acme.hooks import EVENTS
from lotel.core.setup import JSON, Append, Config, Hook, Setup


def _home() -> str:
    return str(Path.home() / ".acme")


def _plan(hook: Hook, project: Path | None) -> list[Config]:
    folder = project / ".acme" if project else Path(_home())
    edits = [Append(("hooks", event), {"command": hook.shell()}) for event in EVENTS]
    return [Config(folder / "config.json", JSON, edits)]


SETUP = Setup(title="Acme", program="acme", home=_home, plan=_plan)
