"""lotel's plugin for Hermes. `lotel install hermes` copies this file here, and `lotel uninstall hermes` removes it.

lotel may live in another virtualenv. Only its own package is made importable, never the folder around it, whose other
packages could stand in for Hermes' own. Once lotel has been deleted, this does nothing.
"""

import json
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any


def register(ctx: Any) -> None:
    with suppress(Exception):
        here = Path(__file__).absolute().parent
        _, _, _, launcher, _, *words = json.loads((here / "hook.json").read_bytes())["command"]
        options = {name.removeprefix("--"): value for name, value in zip(words[::2], words[1::2], strict=True)}
        folders = [Path(launcher).parents[2], *([Path(options["path"], "lotel")] if "path" in options else [])]
        if all(folder.is_dir() for folder in folders):
            _extend_lotel([str(folder) for folder in folders])
            from lotel.adapters.hermes.plugin import attach

            attach(ctx, str(here.parents[1]), options)


def _extend_lotel(folders: list[str]) -> None:
    """Any part of lotel that Hermes' own environment has comes first."""
    if "lotel" not in sys.modules:
        sys.modules["lotel"] = module_from_spec(find_spec("lotel") or ModuleSpec("lotel", None, is_package=True))
    package = sys.modules["lotel"]
    package.__path__ = list(dict.fromkeys([*package.__path__, *folders]))
