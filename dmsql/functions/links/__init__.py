"""Links and the web."""
