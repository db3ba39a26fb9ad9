"""Record what Hermes Agent does."""
