"""The sub-commands that lotel-watch adds to `lotel`."""
