"""Record what RooAGI's Roo runtime does. Experimental: not run against the real program."""
