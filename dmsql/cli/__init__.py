"""The `dmsql` command."""
