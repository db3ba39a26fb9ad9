"""Record what Gemini CLI does."""

import os


def home() -> str:
    return os.path.join(os.path.expanduser(os.environ.get("GEMINI_CLI_HOME") or "~"), ".gemini")
