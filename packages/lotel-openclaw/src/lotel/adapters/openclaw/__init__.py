"""Record what OpenClaw does."""

import os


def home() -> str:
    """OpenClaw's state folder."""
    profile = os.environ.get("OPENCLAW_PROFILE", "").strip()
    suffix = "" if profile.lower() in ("", "default") else f"-{profile}"
    return _path("OPENCLAW_STATE_DIR", f"~/.openclaw{suffix}")


def config_path() -> str:
    return _path("OPENCLAW_CONFIG_PATH", os.path.join(home(), "openclaw.json"))


def _path(variable: str, default: str) -> str:
    """To OpenClaw, `~` is OPENCLAW_HOME."""
    path = os.environ.get(variable, "").strip() or default
    if path.startswith("~"):
        path = (os.environ.get("OPENCLAW_HOME", "").strip() or "~") + path[1:]
    return os.path.expanduser(path)
