"""Moments as people type them."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

_AGO = re.compile(r"(\d{1,6}) *([smhdw])")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_YEAR_FIRST = re.compile(r"^(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?!\d)")
_DAYS_BACK = {"today": 0, "yesterday": 1}


def parse_moment(text: str, zone: tzinfo | None = None) -> datetime:
    """The UTC time for `7d`, `today`, a date or a timestamp. One without an offset is in `zone`, by default local."""
    word = text.strip().lower()
    try:
        if word == "now":
            return datetime.now(UTC)
        if ago := _AGO.fullmatch(word):
            return datetime.now(UTC) - timedelta(seconds=int(ago[1]) * _UNIT_SECONDS[ago[2]])
        if word in _DAYS_BACK:
            word = (datetime.now(zone).date() - timedelta(days=_DAYS_BACK[word])).isoformat()
        padded = _YEAR_FIRST.sub(lambda date: f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}", word)
        moment = datetime.fromisoformat(padded.upper())
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        # 01/02/2027 is two different days, so it is refused with the rest.
        raise ValueError(
            f"{text!r} is not a time; write it like 7d, 12h, today, 2027-01-31 or 2027-01-31T14:00Z"
        ) from None
