"""Record what OpenClaw does."""
