"""Turn recording on for one MCP server, or for every server in the process."""

from __future__ import annotations

import sys
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, Unpack
from weakref import WeakSet

from lotel.core.record import label
from lotel.mcp.observer import LogSettings, Observer
from mcp.server.lowlevel import Server

if TYPE_CHECKING:
    from lotel.core.log import Level
    from lotel.core.store import StrPath
    from lotel.mcp.results import Classify

_Server = TypeVar("_Server")

_sdk = import_module("lotel.mcp.sdk1" if hasattr(Server, "_handle_request") else "lotel.mcp.sdk2")


def instrument(
    server: _Server,
    dir: StrPath | None = None,
    *,
    name: str | None = None,
    runtime: str | None = None,
    capture: Level = "metadata",
    keep: int | str | None = None,
    classify: Classify | None = None,
    principal: str | None = None,
    audit_required: bool = False,
) -> _Server:
    """Record what `server` is asked into the store `dir`, and return it. A second call replaces the first's settings.

    `name` replaces the server's own, and `runtime` names a client that does not say who it is. `capture` says how
    much content to keep, and `keep` bounds the server's stream (`"2MB"`). `classify(tool, result)` may return a
    `Verdict` on a result. `principal` names who is acting in the audit trail, and with `audit_required` a call whose
    request cannot be audited is refused.
    """
    low_level = _low_level(server)
    name = name or str(low_level.name)
    observer = Observer(
        "server",
        name,
        runtime=runtime,
        classify=classify,
        dir=dir,
        capture=capture,
        keep=keep,
        principal=principal,
        audit_required=audit_required,
    )
    previous = _Attachment.of(low_level)
    notice = observer.log.notice(f"the MCP server {label(name)}")
    _Attachment(low_level, observer, notice)
    if not previous or previous.notice != notice:
        _announce(notice)
    return server


class McpInstrumentor:
    """Records every MCP server in the process, from its next connection on. All instances share one switch."""

    _undo: ClassVar[ExitStack] = ExitStack()

    def instrument(
        self, *, runtime: str | None = None, classify: Classify | None = None, **settings: Unpack[LogSettings]
    ) -> None:
        """Takes the keywords of `instrument` but `name`. A server given to `instrument` keeps its own settings."""
        log = Observer("server", "instrumentor", **settings).log
        notice = log.notice("every MCP server in this process")
        attachments: WeakSet[_Attachment] = WeakSet()

        def found(server: Any) -> None:
            if not _Attachment.of(server):
                with log.guard:
                    observer = Observer("server", str(server.name), runtime=runtime, classify=classify, **settings)
                    attachments.add(_Attachment(server, observer, notice))

        def detach_all() -> None:
            for attachment in attachments:
                attachment.detach()

        self.uninstrument()
        _sdk.on_use(found, self._undo)
        self._undo.callback(detach_all)
        _announce(notice)

    def uninstrument(self) -> None:
        """Stop recording the servers that `instrument` of this class found."""
        self._undo.close()


class _Attachment:
    """Our hold on one low-level server. It lives on the server, so that both are collected together."""

    def __init__(self, server: Any, observer: Observer, notice: str) -> None:
        if previous := self.of(server):
            previous.detach()
        self.notice = notice
        self._undo = ExitStack()
        _sdk.attach(server, observer, self._undo)
        server._lotel = self
        self._undo.callback(delattr, server, "_lotel")
        observer.open(observer.fields["server"], server.version)

    @staticmethod
    def of(server: object) -> _Attachment | None:
        return getattr(server, "_lotel", None)

    def detach(self) -> None:
        self._undo.close()


def _low_level(server: object) -> Any:
    for candidate in (server, getattr(server, "_lowlevel_server", None), getattr(server, "_mcp_server", None)):
        if isinstance(candidate, Server):
            return candidate
    raise TypeError(
        f"cannot instrument an object of type {type(server).__qualname__}: expected an MCPServer, FastMCP or low-level "
        "Server of the mcp package, or a FastMCP of the fastmcp package. `lotel wrap` records any stdio server."
    )


def _announce(notice: str) -> None:
    # Without a stderr, `print` would write to stdout, which carries the protocol.
    if sys.stderr:
        with suppress(OSError, ValueError):
            print(notice, file=sys.stderr, flush=True)
