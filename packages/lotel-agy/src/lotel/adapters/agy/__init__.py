"""Record what Antigravity CLI does."""
