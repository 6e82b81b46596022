import pytest
from hypothesis import HealthCheck, settings

import dmsql
import tests.engine.toys  # noqa: F401  (declares them before any connection is registered)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def con():
    with dmsql.connect() as connection:
        yield connection
