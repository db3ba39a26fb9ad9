"""Build an agent's records, so that a hook and a transcript arrive at the same ids and the same tree.

A session's key is the span id of its `session.start` record, a turn's that of its `prompt`, and a sub-agent's that of
its `agent.start`. Everything else hangs from the innermost of the three.
"""

from __future__ import annotations

from lotel.core.record import call_id, digest, session_key, session_trace, span_id, token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lotel.core.record import Record

# Each event's category, and the part of the scope within which it can happen only once.
EVENTS = {
    "session.start": ("session", "session"),
    "session.resume": ("session", None),
    "session.end": ("session", None),
    "prompt": ("turn", "turn"),
    "turn.end": ("turn", "turn"),
    "turn.failed": ("turn", "turn"),
    "interrupt": ("turn", "turn"),
    "agent.start": ("agent", "agent"),
    "agent.end": ("agent", "agent"),
    "compaction.start": ("compaction", None),
    "compaction.end": ("compaction", None),
    "permission.request": ("permission", None),
    "notification": ("notification", None),
    "model.failed": ("model", None),
}
_OPENS = {"session.start": "session", "prompt": "turn", "agent.start": "agent"}
_COUNTS = frozenset(
    [f"{part}_tokens" for part in ("input", "output", "cache_read", "cache_write", "cache_write_1h", "reasoning")]
    + ["input_bytes", "output_bytes", "requests", "result_count"]
)
_NAMES = frozenset(("tool", "server", "model", "agent_type", "version", "native_event"))


def checked(fields: Record) -> Record:
    """The fields whose values have the right type. A runtime's surprise must cost a field, and never leak content."""
    kept: Record = {}
    for field, value in fields.items():
        if value is None:
            continue
        if field in _COUNTS:
            if type(value) is int and 0 <= value < 2**63:
                kept[field] = value
        elif field in _NAMES:
            if type(value) is str and value:
                kept[field] = value
        elif field in ("error", "reason"):
            kept[field] = token(value)
        elif field == "duration_ms":
            if type(value) in (int, float) and 0 <= value < 2**53:
                kept[field] = round(value, 3)
        else:
            kept[field] = value
    return kept


class Scope:
    """Where things are happening. `fields` holds only names and hashes, so it may be saved as state."""

    def __init__(self, runtime: str, source: str) -> None:
        self.runtime = runtime
        self.fields: Record = {"runtime": runtime, "source": source}

    @property
    def session(self) -> str:
        session: str = self.fields["session"]
        return session

    def set(self, **fields: object) -> None:
        """Put fields on every record from here on."""
        self.fields.update(checked(fields))

    def enter_session(self, session_id: object, *, cwd: object = None, version: object = None) -> None:
        if not session_id or not isinstance(session_id, str | int):
            raise ValueError("the session has no id")
        session = session_key(self.runtime, session_id)
        self.set(session=session, trace_id=session_trace(session), version=version)
        self.enter_project(cwd)

    def enter_project(self, cwd: object) -> None:
        """A session stays in the project that it was first seen in, wherever its shell goes."""
        if "project" not in self.fields and cwd and isinstance(cwd, str):
            from lotel.core.project import identify_project

            self.fields["project"], self.fields["project_id"] = identify_project(cwd)

    def enter_turn(self, turn_id: object) -> None:
        self.fields["turn"] = self._key("turn", turn_id)

    def enter_agent(self, agent_id: object, agent_type: object = None) -> None:
        self.fields["agent"] = self._key("agent", agent_id)
        self.fields["agent_type"] = checked({"agent_type": agent_type}).get("agent_type")

    def within_agent(self, agent_id: object, agent_type: object = None) -> Scope:
        """The scope of a sub-agent that was started from here."""
        child = Scope(self.runtime, self.fields["source"])
        child.fields.update(self.fields)
        child.enter_agent(agent_id, agent_type)
        return child

    def call_id(self, native_id: object) -> str:
        """The record id for a call whose native id is unique within its session."""
        return call_id(self.runtime, native_id, self.session)

    def call(self, id: str, ts: str, **fields: object) -> Record:
        return self._record("tool", id, ts, {"tool": "unknown", "outcome": "unknown", "truncated": False}, fields)

    def usage(self, request_id: object, ts: str, **fields: object) -> Record:
        """One model request. Its id is global: add the session to a `request_id` that is not."""
        return self._record("model", digest(self.runtime, "model", request_id), ts, {}, fields)

    def lifecycle(self, event: str, ts: str, key: object = None, **fields: object) -> Record:
        """`key` tells apart the occurrences of an event that can repeat, and must be the same for every observer."""
        category, once_within = EVENTS[event]
        owner = self.fields.get(once_within) if once_within else None
        if owner and event in _OPENS:
            id = owner + self.session
        else:
            id = digest(self.session, self.fields.get("agent"), event, owner or key)
        record = self._record("lifecycle", id, ts, {"event": event, "category": category}, fields)
        if category == "session":
            record["turn"] = None
            record["parent_span_id"] = None if event == "session.start" else self.session
        elif record["parent_span_id"] == record["span_id"]:
            # The call that started a sub-agent may be learnt later, and a guess would compete with it in the merge.
            record["parent_span_id"] = None if event == "agent.start" else self.session
        return record

    def _key(self, part: str, native_id: object) -> str | None:
        return None if native_id in (None, "") else span_id(digest(self.session, part, native_id))

    def _record(self, kind: str, id: str, ts: str, defaults: Record, fields: Record) -> Record:
        scope = self.fields
        return {
            "ts": ts,
            "kind": kind,
            "id": id,
            **scope,
            "span_id": span_id(id),
            "parent_span_id": scope.get("agent") or scope.get("turn") or scope["session"],
            **defaults,
            **checked(fields),
        }
