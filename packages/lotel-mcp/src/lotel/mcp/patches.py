"""Changes to other people's objects that can be taken back."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import wrapt


def patch(undo: ExitStack, target: object, name: str, wrapper: Callable[..., Any]) -> None:
    """Wrap a method of a class or of one instance, until `undo` is closed."""
    own = vars(target).get(name)
    wrapped = wrapt.FunctionWrapper(own or getattr(target, name), wrapper)
    setattr(target, name, wrapped)

    @undo.callback
    def restore() -> None:
        if own is None:
            delattr(target, name)
        else:
            setattr(target, name, own)
