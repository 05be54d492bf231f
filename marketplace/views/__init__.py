"""Views of the MCP Apps extension: their HTML, and what a view may call."""
