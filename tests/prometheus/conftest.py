import pytest
import tenacity

from monitor.sources.prometheus import reader
from tests.prometheus_mock import mock_prometheus


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(reader, "_BACKOFF", tenacity.wait_fixed(0.001))
    with mock_prometheus() as server:
        yield server
