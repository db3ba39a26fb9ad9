"""From the lines of JSONL segments to the merged table `events`, reading only what is new."""
