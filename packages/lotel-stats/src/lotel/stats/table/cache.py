"""The cache's files: Parquet parts that never change, and a manifest that is replaced in one step.

Readers take no lock. Each publishes a whole manifest, the last one wins, and a file that no manifest names any more is
left for a while to those who may still be reading it.
"""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import duckdb

from lotel.core import __version__
from lotel.core.files import list_folder, make_folder, read_state, remove, write_state
from lotel.core.record import digest, random_id
from lotel.core.store import Store
from lotel.stats.table.columns import STORED
from lotel.stats.table.scan import Mark

# Parts hold DuckDB's hashes and the results of our merge, so a change in either starts a new cache.
_FORMAT = digest(1, __version__, duckdb.__version__, STORED)
_GRACE_SECONDS = 600
_UNUSED_SECONDS = 30 * 86_400


class Part(NamedTuple):
    name: str
    rows: int
    size: int


@dataclass
class Manifest:
    parts: list[Part] = field(default_factory=list)
    #: The list of rows in `parts` that later rows have replaced.
    dead: Part | None = None
    marks: dict[str, Mark] = field(default_factory=dict)
    next_number: int = 0

    @property
    def files(self) -> list[Part]:
        return [*self.parts, self.dead] if self.dead else self.parts


def cache_folder(stores: list[Store]) -> str | None:
    """Where these stores' cache goes: in the first one that we own and can write to."""
    for store in stores:
        # What root wrote in a user's store, the user could not prune.
        if os.access(store.root, os.W_OK) and (not hasattr(os, "getuid") or os.stat(store.root).st_uid == os.getuid()):
            return store.path("cache", digest(_FORMAT, *sorted(store.root for store in stores))[:16])
    return None


class Cache:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._manifest = self.path("manifest.json")
        self._seen: tuple[int, int] | None = None

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def new_path(self) -> str:
        make_folder(self.folder)
        return self.path(f"{random_id()}.parquet")

    def news(self, *, again: bool) -> Manifest | None:
        """The manifest, if someone else has published one since we last looked, or if it is wanted `again`."""
        previous, self._seen = self._seen, self._stamp()
        if self._seen is None or (self._seen == previous and not again):
            return None
        state = read_state(self._manifest)
        try:
            manifest = Manifest(
                [Part(*part) for part in state["parts"]],
                Part(*state["dead"]) if state["dead"] else None,
                {path: Mark(*mark) for path, mark in state["marks"].items()},
                state["next_number"],
            )
        except (KeyError, TypeError, AttributeError):
            return None
        self._sweep(manifest)
        return manifest

    def holds(self, manifest: Manifest) -> bool:
        try:
            return all(os.stat(self.path(part.name)).st_size == part.size for part in manifest.files)
        except OSError:
            return False

    def publish(self, manifest: Manifest, replaced: list[Part]) -> None:
        for part in replaced:
            with suppress(FileNotFoundError):
                os.utime(self.path(part.name))
        write_state(self._manifest, vars(manifest))
        self._seen = self._stamp()
        self._sweep(manifest)

    def clear(self) -> None:
        with suppress(OSError):
            for name in list_folder(self.folder):
                remove(self.path(name))

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self._manifest)
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def _sweep(self, manifest: Manifest) -> None:
        """Delete parts that nobody needs, and the caches of other versions and other sets of stores once unused."""
        needed = {part.name for part in manifest.files}
        with suppress(OSError):
            for entry in list(os.scandir(self.folder)):
                if not entry.name.endswith(".json") and entry.name not in needed and _age(entry) > _GRACE_SECONDS:
                    remove(entry.path)
            for entry in list(os.scandir(os.path.dirname(self.folder))):
                if entry.path != self.folder and entry.is_dir(follow_symlinks=False) and _age(entry) > _UNUSED_SECONDS:
                    Cache(entry.path).clear()
                    os.rmdir(entry.path)


def _age(entry: os.DirEntry[str]) -> float:
    return time.time() - entry.stat().st_mtime
