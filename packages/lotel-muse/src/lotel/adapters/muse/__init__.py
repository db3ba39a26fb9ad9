"""Record what Muse Code does."""
