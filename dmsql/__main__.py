"""`python -m dmsql` is the `dmsql` command."""

from dmsql.cli.main import main

main(prog_name="dmsql")
