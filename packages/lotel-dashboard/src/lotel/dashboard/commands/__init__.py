"""The sub-command of lotel-dashboard."""
