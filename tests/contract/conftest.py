import pytest

from tests.contract.trial import Trial


@pytest.fixture
def trial(request, con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Trial(con, request.param)
