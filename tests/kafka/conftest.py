"""These tests need Apache Kafka, and fail without it. `make test-kafka` runs them."""

import contextlib

import pytest

from tests.kafka.cluster import Cluster


@pytest.fixture(scope="session")
def broker():
    """One broker for all tests, which keep apart by their topics' and groups' names."""
    with contextlib.closing(Cluster()) as cluster:
        yield cluster


@pytest.fixture(params=["confluent", "kafka-python"])
def client(request):
    return request.param


@pytest.fixture(autouse=True)
def always_in_an_empty_folder(in_an_empty_folder):
    pass
