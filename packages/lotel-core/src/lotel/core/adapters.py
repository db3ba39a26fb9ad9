"""Find the installed adapters. Each is a package in the `lotel.adapters` namespace; core names none of them."""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

import lotel
from lotel.core.files import list_folder


def names() -> list[str]:
    folders = [os.path.join(root, "adapters") for root in lotel.__path__]
    return sorted(
        {
            name
            for folder in folders
            for name in list_folder(folder)
            if os.path.isfile(os.path.join(folder, name, "hooks.py"))
        }
    )


def has(name: str, part: str) -> bool:
    return find_spec(f"lotel.adapters.{name}.{part}") is not None


def load(name: str, part: str) -> ModuleType:
    """One of an adapter's modules: `hooks`, `setup` or `transcripts`."""
    return import_module(f"lotel.adapters.{name}.{part}")


def require(name: str) -> None:
    """Stop a command, naming the package to install, unless the adapter is here."""
    from lotel.core.cli import missing_package

    if name not in (installed := names()):
        raise missing_package(f"The runtime {name!r} (installed: {', '.join(installed) or 'none'})", f"lotel-{name}")
