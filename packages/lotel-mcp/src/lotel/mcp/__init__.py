"""Record MCP servers, in process or through a stdio proxy."""
