"""Record what RooAGI's Roo runtime does."""
