"""The one error that reports raise."""


class ReportError(ValueError):
    """A report cannot be made as asked. The message says why, in words for the user."""
