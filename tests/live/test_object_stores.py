"""An object store that fails after it has written, or is slow."""

import time

import pytest

from monitor.state.stores import open_store
from tests.live.scripted import scripted_server


class FaultyS3:
    def __init__(self):
        self.objects, self.status_of_a_put, self.seconds = {}, 200, 0

    def __call__(self, request):
        headers = {"ETag": '"1"', "Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}
        if request.command != "HEAD":
            time.sleep(self.seconds)
        if request.command != "PUT":
            request.answer(200, self.objects[request.path], headers)
        elif request.path in self.objects:
            request.answer(412)
        else:
            self.objects[request.path] = request.body
            request.answer(self.status_of_a_put, headers=headers)


@pytest.fixture
def s3(monkeypatch):
    with scripted_server(FaultyS3()) as server:
        settings = {"ENDPOINT_URL": server.url, "ALLOW_HTTP": "true", "DEFAULT_REGION": "us-east-1"}
        for name, value in (settings | {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}).items():
            monkeypatch.setenv(f"AWS_{name}", value)
        yield server.script


def test_a_put_that_lands_and_answers_500_is_saved_but_a_rivals_is_not(s3):
    store, s3.status_of_a_put = open_store("s3://bucket/state"), 500
    store.create("1", lambda file: file.write(b"ours"))
    with pytest.raises(FileExistsError):
        store.create("1", lambda file: file.write(b"them"))
    assert list(s3.objects.values()) == [b"ours"]


def test_a_large_object_has_more_time_than_a_small_one(s3, monkeypatch):
    monkeypatch.setenv("AWS_TIMEOUT", "50ms")
    store, s3.seconds = open_store("s3://bucket/state"), 0.3
    with pytest.raises(OSError, match="S3"):
        store.create("small", lambda file: file.write(b"x"))
    store.create("large", lambda file: file.write(bytes(2 << 20)))
    assert len(s3.objects["/bucket/state/large"]) == 2 << 20
