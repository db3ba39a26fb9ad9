"""Edit YAML by splicing text at the positions that ruamel.yaml reports.

Its own dumper keeps comments too, but would indent and wrap the rest of the user's file in its own way.
"""

import json
import re
from typing import Any

import ruamel.yaml
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode

from lotel.core.setup import KeyPath

_WORD = re.compile("[a-z]+")


def _parser() -> ruamel.yaml.YAML:
    parser = ruamel.yaml.YAML(typ="safe", pure=True)
    # Its warning would quote the user's lines.
    parser.composer.warn_double_anchors = False
    return parser


class _Source:
    def __init__(self, text: str) -> None:
        if re.search("\r(?!\n)", text):
            raise ValueError("a line ends in a carriage return alone")
        self.text = text
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.root = _parser().compose(text)
        spans = ((token.start_mark.index, token.end_mark.index) for token in _parser().scan(text))
        self._tokens = [(start, end) for start, end in spans if start < end]

    def find(self, path: KeyPath) -> Any:
        """The node at `path`, or None."""
        node = self.root
        for key in path:
            node = next((value for name, _, value in _members(node) if name == key), None)
        return node

    def token_before(self, position: int) -> tuple[int, int]:
        """Comments are no tokens, so this is where the last thing that counts starts and ends."""
        return max((span for span in self._tokens if span[1] <= position), default=(0, 0))

    def line_end(self, position: int) -> int:
        """The start of the next line, unless `position` starts one."""
        return self.text.find("\n", position - 1) + 1 or len(self.text)

    def add_lines(self, position: int, lines: list[str]) -> str:
        head = self.text[:position]
        if head and not head.endswith("\n"):
            head += self.newline
        return head + "".join(line + self.newline for line in lines) + self.text[position:]

    def splice(self, start: int, end: int, new: str = "") -> str:
        return self.text[:start] + new + self.text[end:]


def _members(parent: Any) -> list[tuple[object, Any, Any]]:
    """Each member's key or index, its first node and its value."""
    if isinstance(parent, MappingNode):
        return [(key.value, key, value) for key, value in parent.value]
    return [(index, item, item) for index, item in enumerate(parent.value)] if parent else []


def _flow(value: object) -> str:
    return value if isinstance(value, str) and _WORD.fullmatch(value) else json.dumps(value)


def _block(key: str | int, value: object) -> list[str]:
    if isinstance(key, int):
        return [f"- {_flow(value)}"]
    if value and isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        return [f"{_flow(key)}:", *(f"  {line}" for member in members for line in _block(*member))]
    return [f"{_flow(key)}: {_flow(value)}"]


class _Yaml:
    def load(self, text: str) -> Any:
        try:
            value = _parser().load(text)
            json.dumps(value, default=str)  # Edits are checked as JSON, which has no dates or lists for keys.
        except MarkedYAMLError as error:
            # The reason may go on to quote values, which may be keys.
            reason = str(error.problem or error.context).partition(" with value ")[0]
            mark = error.problem_mark or error.context_mark
            raise ValueError(f"line {mark.line + 1}: {reason}" if mark else reason) from None
        except (YAMLError, TypeError, AssertionError) as error:
            raise ValueError(str(error).partition("\n")[0]) from None
        return {} if value is None else value

    def put(self, text: str, path: KeyPath, value: object) -> str:
        source = _Source(text)
        parent, key = source.find(path[:-1]), path[-1]
        if (parent is None and path[:-1]) or (isinstance(parent, ScalarNode) and parent.value):
            raise ValueError(f"`{path[0]}` is inherited through `<<`, or the file holds no keys")
        if old := source.find(path):
            start, end = old.start_mark.index, old.end_mark.index
            if start == end:
                end = source.token_before(start)[1]
                return source.splice(end, end, f" {_flow(value)}")
            return source.splice(start, source.token_before(end)[1], _flow(value))
        if parent is None or parent.value == "":
            return source.add_lines(len(text), _block(key, value))
        if parent.flow_style:
            end = source.token_before(parent.end_mark.index - 1)[1]
            comma = "" if text[end - 1] in "[{" else " " if text[end - 1] == "," else ", "
            return source.splice(end, end, comma + ("" if isinstance(key, int) else f"{key}: ") + _flow(value))
        first = self._start(source, parent, 0)
        margin = " " * (first - text.rfind("\n", 0, first) - 1)
        end = source.line_end(source.token_before(parent.end_mark.index)[1])
        return source.add_lines(end, [margin + line for line in _block(key, value)])

    def delete(self, text: str, path: KeyPath) -> str:
        source = _Source(text)
        parent = source.find(path[:-1])
        members = _members(parent)
        index = next((index for index, member in enumerate(members) if member[0] == path[-1]), None)
        if index is None:
            return text  # It is inherited through `<<`.
        start, end = self._start(source, parent, index), source.token_before(members[index][2].end_mark.index)[1]
        if parent.flow_style:
            if index:
                start = source.token_before(start)[0]
            else:
                end = self._start(source, parent, 1) if members[1:] else parent.end_mark.index - 1
            return source.splice(start, end)
        line_start, line_end = text.rfind("\n", 0, start) + 1, source.line_end(end)
        alone = not (text[line_start:start] + text[end:line_end]).strip()
        text = source.splice(line_start, line_end) if alone else source.splice(start, end)
        if members[1:] or parent is source.root:
            return text
        # A block with no members would read as null.
        colon = source.token_before(start)[1]
        return text[:colon] + (" {}" if isinstance(parent, MappingNode) else " []") + text[colon:]

    def _start(self, source: _Source, parent: Any, index: int) -> int:
        """Where a member starts: in a block list, at its dash."""
        start: int = _members(parent)[index][1].start_mark.index
        return start if parent.flow_style or isinstance(parent, MappingNode) else source.token_before(start)[0]


YAML = _Yaml()
