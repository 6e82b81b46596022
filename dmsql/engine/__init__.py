"""How a declaration becomes a SQL function. See docs/architecture.md."""
