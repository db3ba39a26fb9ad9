"""Record what Acme, an imaginary coding agent, does. docs/adapters.md walks through this package."""
