"""Name the project that a folder belongs to, without storing a path."""

from __future__ import annotations

import os

from lotel.core.record import digest


def identify_project(folder: str) -> tuple[str, str]:
    """`project` and `project_id`: of the enclosing repository, or of the folder itself outside any."""
    home = os.path.expanduser("~")
    root = folder = os.path.normpath(folder)
    # A repository of dotfiles at home does not make every folder below it one project.
    while folder != home and folder != os.path.dirname(folder):
        if os.path.exists(os.path.join(folder, ".git")):
            root = folder
            break
        folder = os.path.dirname(folder)
    return "~" if root == home else os.path.basename(root) or "/", digest("project", root)[:16]
