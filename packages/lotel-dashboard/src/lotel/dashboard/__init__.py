"""A local, read-only web page and API over lotel's log."""
