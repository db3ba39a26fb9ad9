"""What adapters share: running a hook, pairing calls, and reading transcripts.

Each agent event is a new process that imports this package, so it uses only the standard library, and little of that.
"""
