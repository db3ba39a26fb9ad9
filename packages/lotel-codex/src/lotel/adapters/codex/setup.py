"""Where Codex CLI keeps its hooks, and whether the user has trusted them. Trust is only ever read."""

import json
import re
import tomllib
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from lotel.adapters.codex import home
from lotel.adapters.codex.hooks import EVENTS
from lotel.core.setup import JSON, Append, Config, Hook, Installation, Problem, Setup, lookup, read_config

# Codex warns at every start about a longer timeout on these.
_TIMEOUTS_S = {"SessionEnd": 3, "Interrupt": 3}
_TRUST = "Start `codex` and trust the hooks when it asks, or review them with /hooks."


def _plan(hook: Hook, project: Path | None) -> list[Config]:
    handler = {"type": "command", "command": hook.shell()}
    edits = [Append(("hooks", name), {"hooks": [handler | {"timeout": _TIMEOUTS_S.get(name, 10)}]}) for name in EVENTS]
    return [Config((project / ".codex" if project else Path(home())) / "hooks.json", JSON, edits, bom=False)]


def _check(installation: Installation) -> Iterator[Problem]:
    path = Path(home(), "config.toml")
    settings = read_config(path, tomllib.loads)
    if lookup(settings, "features", "hooks") is False:
        yield Problem(f"Hooks are switched off by features.hooks in {path}.", "Remove that setting.")
    if unknown := sorted(installation.config.keys() - {"hooks", "description"}):
        yield Problem(f"Codex ignores {installation.path}, which has the key {unknown[0]!r}.", "Remove that key.")
    if project := installation.project:
        levels = (lookup(settings, "projects", str(folder), "trust_level") for folder in (project, *project.parents))
        if next(filter(None, levels), None) != "trusted":
            yield Problem(f"Codex does not trust the project {project}.", "Start `codex` there and trust the folder.")
    untrusted, disabled = 0, 0
    for place in (place for place in installation.handlers if len(place) == 5):
        event = re.sub("(?<=.)(?=[A-Z])", "_", str(place[1])).lower()
        files = (installation.path, installation.path.parent.resolve() / installation.path.name)
        states = (lookup(settings, "hooks", "state", f"{file}:{event}:{place[2]}:{place[4]}") for file in files)
        state = next(filter(None, states), None)
        disabled += lookup(state, "enabled") is False
        untrusted += lookup(state, "trusted_hash") != _trust_hash(event, lookup(installation.config, *place))
    total = len(installation.handlers)
    if untrusted:
        yield Problem(f"Codex skips {untrusted} of lotel's {total} hooks, which are not trusted as they stand.", _TRUST)
    if disabled:
        yield Problem(
            f"{disabled} of lotel's {total} hooks are switched off.", "Switch them on with /hooks in `codex`."
        )


def _trust_hash(event: str, handler: dict[str, object]) -> str:
    """What Codex stores when the user trusts a handler."""
    identity = {"event_name": event, "hooks": [{"async": False} | handler]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode()).hexdigest()}"


SETUP = Setup(
    title="Codex CLI",
    program="codex",
    home=home,
    plan=_plan,
    after_install=f"Codex skips new hooks, silently, until you trust them. {_TRUST}",
    after_update=f"The hooks changed, so Codex no longer trusts them. {_TRUST}",
    after_shift=f"Your own hooks moved up in the file, and Codex ties trust to position. {_TRUST}",
    check=_check,
)
