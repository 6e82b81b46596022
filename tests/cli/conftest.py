import pytest
from click.testing import CliRunner

from dmsql.cli.main import main


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and checks that it ends as expected."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False, input=None):
        result = CliRunner().invoke(main, arguments, input=input, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.stderr if fails else result.stdout

    return run
