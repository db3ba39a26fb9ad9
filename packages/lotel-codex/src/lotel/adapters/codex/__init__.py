"""Record what Codex CLI does."""

import os


def home() -> str:
    return os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")
