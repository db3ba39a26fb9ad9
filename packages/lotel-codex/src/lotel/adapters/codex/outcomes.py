"""How a call ended, from a rollout's item for it or from the text that the model was given."""

from __future__ import annotations

from lotel.adapters.codex.calls import SHELL
from lotel.core.hooks.results import exited, failed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from lotel.core.record import Record

_HEADER_LENGTH = 400
_REFUSALS = (
    "rejected by user",
    "user rejected",
    "user cancelled MCP",
    "patch rejected",
    "blocked by PreToolUse hook",
    "; reject command",
    "` rejected: ",
)
_FAILURES = ("unsupported ", "failed to ", "unable to ", "invalid ", " failed", " not found", "err: ")


def split_output(output: object) -> tuple[str, object]:
    """Codex's own words, and what the tool printed after them. A tool's text must not pass for a verdict."""
    if not isinstance(output, str):
        return "", output
    header, found, _ = output[:_HEADER_LENGTH].partition("\nOutput:\n")
    return (header, output[len(header) + len(found) :]) if found else (header, output)


def header_value(header: str, *labels: str) -> str | None:
    """The word after a label, such as `3` for `Process exited with code `."""
    for line in header.splitlines():
        for label in labels:
            if line.startswith(label):
                return line.removeprefix(label).partition(" ")[0]
    return None


def from_message(message: str) -> Record:
    """A call that ended with an explanation instead of a result."""
    if "aborted by user" in message:
        return {"outcome": "cancelled"}
    # A command that could not be started is `Rejected` too.
    if any(words in message for words in _REFUSALS) or ("Rejected(" in message and "Failed to create" not in message):
        return {"outcome": "denied"}
    return failed()


def from_output(tool: object, header: str, printed: object) -> Record:
    """Rollouts have no flag for success. Failures are sentences, and most results are not."""
    seconds = header_value(header, "Wall time: ")
    if seconds is not None and "aborted by user" not in header:
        code = header_value(header, "Process exited with code ", "Exit code: ")
        if tool in (SHELL, "apply_patch") and code is not None:
            return exited(int(code)) | {"duration_ms": float(seconds) * 1000 if tool == SHELL else None}
        return {"outcome": "ok"}
    if not isinstance(printed, str) or header.startswith(("{", "[", "Plan updated")):
        return {"outcome": "ok"}
    result = from_message(header)
    certain = tool in (SHELL, "apply_patch") or any(words in header for words in _FAILURES)
    return result if certain or result["outcome"] != "error" else {"outcome": "unknown"}


def from_item(item: dict[str, Any], between_turns: bool) -> Record:
    status, code = item.get("status"), item.get("exit_code")
    if status == "declined" or (item["type"] == "CommandExecution" and status == "failed" and code is None):
        return {"outcome": "denied"}
    if code == -1:
        # Codex killed it, for an interrupt or at exit; or could not start it.
        return {"outcome": "cancelled"} if between_turns else failed()
    if code or status == "completed":
        return exited(code)
    return from_message(str((item.get("error") or {}).get("message"))[:_HEADER_LENGTH])


def milliseconds(duration: dict[str, Any] | None) -> float | None:
    return duration["secs"] * 1000 + duration["nanos"] / 1e6 if duration else None
