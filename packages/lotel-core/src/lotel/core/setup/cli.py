"""What `lotel install`, `uninstall` and `status` share."""

import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from lotel.core.cli.output import harmless
from lotel.core.setup.diff import diff
from lotel.core.setup.model import Change

_Command = TypeVar("_Command", bound=Callable[..., Any])
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def editing_options(command: _Command) -> _Command:
    """`project`, which is None in user scope, and `dry_run`."""
    command = click.option("--dry-run", is_flag=True, help="Print the change as a diff, and write nothing.")(command)
    return click.option(
        "--scope",
        "project",
        type=click.Choice(["user", "project"]),
        default="user",
        show_default=True,
        callback=lambda ctx, param, scope: Path.cwd() if scope == "project" else None,
        help="All of your sessions, or those in the current folder.",
    )(command)


def say(*lines: str, err: bool = False) -> None:
    for line in filter(None, lines):
        click.echo(harmless(line), err=err)


def typed(*arguments: str) -> str:
    """A lotel command as the user would type it."""
    return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)(["lotel", *arguments])


def print_diff(changes: Iterable[Change]) -> None:
    lines = [line for change in changes for line in diff(str(change.path), change.before, change.after)]
    for line in lines:
        click.secho(harmless(line), fg=_COLOURS[line[0]])
    say("Dry run: nothing was written." if lines else "Dry run: nothing would change.", err=True)
