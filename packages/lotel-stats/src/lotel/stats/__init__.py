"""Read the log: one merged table, and the reports over it."""

from lotel.core.lazy import lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lotel.stats.activity import RuntimeActivity
    from lotel.stats.errors import ReportError
    from lotel.stats.filters import Filters
    from lotel.stats.query import Rows
    from lotel.stats.reader import Reader
    from lotel.stats.sessions import Session
    from lotel.stats.share import share_url
    from lotel.stats.summary import Summary, ToolStats
    from lotel.stats.trace import Span, Trace
    from lotel.stats.usage import Usage, UsageRow
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "Filters": "filters",
            "Reader": "reader",
            "ReportError": "errors",
            "Rows": "query",
            "RuntimeActivity": "activity",
            "Session": "sessions",
            "Span": "trace",
            "Summary": "summary",
            "ToolStats": "summary",
            "Trace": "trace",
            "Usage": "usage",
            "UsageRow": "usage",
            "share_url": "share",
        },
    )

__all__ = [
    "Filters",
    "Reader",
    "ReportError",
    "Rows",
    "RuntimeActivity",
    "Session",
    "Span",
    "Summary",
    "ToolStats",
    "Trace",
    "Usage",
    "UsageRow",
    "share_url",
]
