"""The table's columns, and how a line becomes a row. Both follow the record's schema."""

import json
import os
from enum import IntEnum
from typing import Any

import lotel.core
from lotel.stats.table.matching import MATCH_KEY
from lotel.stats.table.sql import literal, literals

with open(os.path.join(os.path.dirname(lotel.core.__file__), "record.schema.json"), "rb") as _file:
    _SCHEMA = json.load(_file)
_FIELDS: dict[str, dict[str, Any]] = _SCHEMA["properties"]
_TYPES = {"string": "VARCHAR", "integer": "BIGINT", "number": "DOUBLE", "boolean": "BOOLEAN", "array": "VARCHAR[]"}
# Reports branch on these, so a word that we do not know makes a line unreadable. Other vocabularies may grow.
_CLOSED = ("kind", "source", "outcome")

MAX_LINE_BYTES = 4_000_000
MAX_NUMBER = 10**12
TOKEN_FIELDS = tuple(name for name in _FIELDS if name.endswith("_tokens"))
COLUMNS = {name: _TYPES[field["type"]] for name, field in _FIELDS.items()} | {
    "ts": "TIMESTAMP",
    "attributes": "VARCHAR",
    "server_trace_id": "VARCHAR",
    "server_span_id": "VARCHAR",
}
# `_key` hashes the id, `_match` the tool of a line that may need matching, and `_segment` says where a line came from.
STORED = COLUMNS | {"_key": "UBIGINT", "_match": "UBIGINT", "_segment": "INTEGER", "_role": "TINYINT"}


class Role(IntEnum):
    """What a stored row is. Lines are kept beside their merged event, so that a later line can merge with them."""

    ONLY_LINE = 0
    MERGED = 1
    ONE_OF_SEVERAL = 2
    SKIPPED = 3


def _is_id(name: str) -> bool:
    return "[0-9a-f]" in _FIELDS[name].get("pattern", "")


def _read_as(name: str) -> str:
    """DuckDB's own typing makes "12" a number and 12 a name, so a field is taken as JSON text unless its form tells."""
    return "VARCHAR" if name == "ts" or name in _CLOSED or _is_id(name) else "JSON"


def _value(name: str) -> str:
    """A field's value, or NULL if it is of another type."""
    text = f"line.{name}::VARCHAR"
    match _FIELDS[name]["type"]:
        case "string" if name == "ts":
            # Only a TIMESTAMPTZ honours an offset, and it is slower to parse.
            return """CASE WHEN strlen(line.ts) = 24 AND suffix(line.ts, 'Z') THEN TRY_CAST(line.ts AS TIMESTAMP)
                ELSE date_trunc('millisecond', TRY_CAST(upper(line.ts) AS TIMESTAMPTZ)::TIMESTAMP) END"""
        case "string" if name in _CLOSED:
            return text
        case "string" if _is_id(name):
            return f"""CASE WHEN {text} IS NULL OR (strlen({text}) >= 16 AND {text} < 'g' AND NOT prefix({text}, '['))
                THEN {text} WHEN json_type(json, '$.{name}') = 'VARCHAR' THEN {text} END"""
        case "string":
            return f"""CASE WHEN prefix({text}, '"') THEN line.{name} ->> '$' END"""
        case "boolean":
            return f"CASE {text} WHEN 'true' THEN true WHEN 'false' THEN false END"
        case "array":
            return f"""CASE WHEN regexp_full_match({text}, '\\[("([^"\\\\]|\\\\.)*",?)*\\]')
                THEN from_json(line.{name}, '["VARCHAR"]') END"""
        case _:
            return f"TRY_CAST({text} AS DOUBLE)"


def _check(name: str) -> str:
    field = _FIELDS[name]
    if "const" in field:
        valid = f"{name} = {literal(field['const'])}"
    elif name in _CLOSED:
        valid = f"{name} IN ({literals(field['enum'])})"
    elif name == "ts":
        valid = "ts BETWEEN TIMESTAMP '1970-01-01' AND TIMESTAMP '2262-01-01'"
    elif "minimum" in field:
        whole = f" AND {name} = floor({name})" if field["type"] == "integer" else ""
        valid = f"{name} BETWEEN {field['minimum']} AND {MAX_NUMBER}{whole}"
    else:
        valid = f"{name} <> ''" if name in _SCHEMA["required"] else f"{name} IS NOT NULL"
    return valid if name in _SCHEMA["required"] else f"(line.{name} IS NULL OR {valid})"


def parse_lines(files: list[str], segments: list[int]) -> str:
    """A query for the stored rows of JSONL files, each of which holds lines of one segment."""
    shape = json.dumps({name: _read_as(name) for name in _FIELDS})
    special = {name: f"TRY_CAST({name} AS BIGINT)" for name in _FIELDS if COLUMNS[name] == "BIGINT"} | {
        "outcome": "coalesce(outcome, CASE WHEN kind IN ('tool', 'request') THEN 'unknown' END)",
        "attributes": """CASE WHEN source = 'otel' AND valid THEN nullif(to_json(map_from_entries([
            {'key': pair.key[6:], 'value': pair.value}
            FOR pair IN map_entries(TRY_CAST(json AS MAP(VARCHAR, JSON)))
            IF prefix(pair.key, 'attr.') AND json_type(pair.value) NOT IN ('OBJECT', 'ARRAY', 'NULL')
        ]))::VARCHAR, '{}') END""",
        "server_trace_id": "NULL::VARCHAR",
        "server_span_id": "NULL::VARCHAR",
        "_key": "CASE WHEN valid THEN hash(id) ELSE hash(_segment) END",
        "_match": f"CASE WHEN valid THEN {MATCH_KEY} END",
        "_role": f"CASE WHEN valid THEN {Role.ONLY_LINE} ELSE {Role.SKIPPED} END::TINYINT",
    }
    return f"""
        SELECT {", ".join(f"{special.get(name, name)} AS {name}" for name in STORED)} FROM (
            SELECT *, {" AND ".join(map(_check, _FIELDS))} AND (kind <> 'tool' OR tool IS NOT NULL) AS valid FROM (
                SELECT *, {", ".join(f"{_value(name)} AS {name}" for name in _FIELDS)} FROM (
                    SELECT json, from_json(json, '{shape}') AS line, {segments}[file_index::INTEGER + 1] AS _segment
                    FROM read_ndjson_objects([{literals(files)}], ignore_errors = true, hive_partitioning = false,
                        maximum_object_size = {MAX_LINE_BYTES + 100_000}))))"""
