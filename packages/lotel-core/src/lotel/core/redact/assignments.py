"""Secrets that are known by the name they are given: `NAME=value`, `"name": "value"`, `--name value`."""

from __future__ import annotations

import re

from lotel.core.redact.names import HINTS, is_secret_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# Each pattern starts only at the start of a word and never gives back what it took, which keeps the search linear.
_NAMED = (
    r"(?<![\w.-])([\w.-]++)(?:"
    r"""\\*+["']?+\]?+(?:: ?(?:str|string|String|&str)(?= =))?+[ \t]*+(=>|:=|=(?!=)|:(?!:))[ \t]*+"""
    r"""|(>)|(["'], ?+)(?=["'])|( ++)(?=[^\s=-]))"""
)
_OPENING_QUOTE = r"""[bru]?(\\*+(?:"{3}|'{3}|["'`]))"""
_WORD = r"""(?:[^\s"'`\\]|\\[^nr"]|["'`](?=\w))++"""
_REST_OF_LINE = r"""(?:[^\r\n"'`\\]|\\[^nr"]|(?<=[=\w])["'](?=\w))++"""
_QUERY_VALUE = r"""[^\s"'`\\&#]++"""
_ELEMENT_TEXT = r"[^<\s][^<\n]*+(?=</)"
_LIST = r"""\[\s*+\\*+["'][^\]]*+\]?"""
_BLOCK = r"[|>][+-]?\r?\n([ \t]++)([^\n]*+(?:\n\1[^\n]*+)*+)"
_PLACEHOLDER = r"\$\{?[A-Z_][A-Z_0-9]*\}?|\$?\{\{?[\w. -]*\}\}?|<[\w -]*>|%s|\*+|\.\.\.|\[REDACTED\]"
_CODE = (
    r"(?i:null|none|nil|true|false|undefined|str|string|bytes|int|bool|boolean|number|any|await|new|yes|no)(?![\w@!#-])"
    r"|\$[({]|[{\[(]$|[{\[(][\s\"'\])}]|[A-Za-z_][A-Za-z_.]*+[(\[](?:[A-Za-z_., =]*+(?:[)\]\"'(]|$))"
    r"|(?:self|this|args|config|settings|options|process|os|env|req|request|user|var)\.[A-Za-z_.]++(?!\w)"
)
_VARIABLE = r"[A-Za-z_.]++[,)]"
# A value that is spared gets searched again, so only a short one may be.
_LONGEST_SPARED = 120


def assigned_secrets(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each value that has a secret's name."""
    lower = text.lower()
    if not any(hint in lower for hint in HINTS):
        return
    search, position = re.compile(_NAMED).search, 0
    while named := search(text, position):
        position = named.end()
        if is_secret_name(named[1]) and (span := _value_of(named)):
            yield span
            position = span[1]


def _value_of(named: re.Match[str]) -> tuple[int, int] | None:
    text, start = named.string, named.end()
    name, operator, element, _, space = named.groups()
    before = text[max(named.start() - 4, 0) : named.start()]
    if element:
        return _span(_ELEMENT_TEXT, text, start) if before.endswith("<") else None
    if space and not (name.startswith("--") or before in ("ENV ", "set ")):
        return None
    if not operator and not space and not (name.startswith("--") or before[-2:-1] in ("(", "[")):
        return None
    if quote := re.compile(_OPENING_QUOTE).match(text, start):
        return _quoted(text, quote.end(), quote[1])
    if text.startswith("[", start) and (span := _span(_LIST, text, start)):
        return span
    if operator == ":" and text.startswith(("|", ">"), start) and (block := re.compile(_BLOCK).match(text, start)):
        return block.span(2)
    if before.endswith(("?", "&")):
        span = _span(_QUERY_VALUE, text, start)
    else:
        spaced = operator and text[start - 1] in " \t"
        span = _span(_REST_OF_LINE if spaced else _WORD, text, start)
    if span and span[1] - start <= _LONGEST_SPARED and _is_code(name, text[start : span[1]]):
        return None
    return span


def _quoted(text: str, start: int, quote: str) -> tuple[int, int] | None:
    """Up to the closing quote. Without one, the text was cut or the quote was no opening: up to the line's end."""
    if quote.startswith("\\"):
        # JSON inside JSON, where a quote within the value has more backslashes than the one that ends it.
        inside = rf"(?:[^\\\n]|(?!{re.escape(quote[-16:])})\\++.)++"
    elif len(quote) == 3:
        inside = rf"(?s:(?!{quote}).)++"
    else:
        inside = rf"(?:[^\\\n{quote}]|\\.)++"
    span = _span(inside, text, start)
    if span and span[1] - start <= _LONGEST_SPARED and re.fullmatch(_PLACEHOLDER, text[start : span[1]]):
        return None
    return span


def _is_code(name: str, value: str) -> bool:
    """Whether an unquoted value is a type, a call or a reference, where a secret would be a literal."""
    if re.fullmatch(_PLACEHOLDER, value.removeprefix("Bearer ").rstrip()) or re.match(_CODE, value):
        return True
    # `self.token = token` and `login(token=api_token)`
    variable = re.match(_VARIABLE, value)
    return name.endswith(f".{value.rstrip(';')}") or bool(variable and is_secret_name(variable[0]))


def _span(pattern: str, text: str, start: int) -> tuple[int, int] | None:
    match = re.compile(pattern).match(text, start)
    return match.span() if match else None
