import pytest

from tests.api.clients import Api


@pytest.fixture
def api(start):
    """Starts a monitor with the API on, and gives a client once it is ready."""
    return lambda config, **options: Api(start, config, **options)
