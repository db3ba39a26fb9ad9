"""Record redacted diffs of the files that change in a workspace."""
