"""Record what Antigravity CLI does. Experimental: not run against the real program."""

import os


def gemini_folder(*parts: str) -> str:
    """Antigravity keeps its files beside Gemini CLI's, but reads none of that program's settings."""
    return os.path.join(os.path.expanduser("~"), ".gemini", *parts)
