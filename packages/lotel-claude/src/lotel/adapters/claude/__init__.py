"""Record what Claude Code does."""
