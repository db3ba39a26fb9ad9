"""The sub-commands of lotel-mcp."""
