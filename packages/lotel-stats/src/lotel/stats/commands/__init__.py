"""The sub-commands that read the log."""
