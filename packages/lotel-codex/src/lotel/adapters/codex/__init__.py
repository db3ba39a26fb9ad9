"""Record what Codex CLI does."""
