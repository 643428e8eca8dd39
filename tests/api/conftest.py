import pytest

from monitor.runtime.live.inline import warm_up
from tests.api.clients import Api


@pytest.fixture
def api(start, monkeypatch):
    """Starts a monitor with the API on, and gives a client once it is ready."""
    monkeypatch.setattr(warm_up, "_EVENTS", 3)
    return lambda config, **options: Api(start, config, **options)
