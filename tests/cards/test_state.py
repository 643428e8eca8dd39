"""A copy of `state.dir` gives up no card, and only the right key opens it."""

import os
import stat
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from monitor import InputError
from monitor.config.connections import State
from monitor.fraud.labels import event_store
from monitor.state import key_file
from monitor.state.format import Damaged
from monitor.state.key import StateKey, WrongKey, state_key
from monitor.stream.digests import digests
from tests.cards.numbers import with_check_digit
from tests.streams import CARDS, RECORDS, cards, json_lines, near, series

LINES = json_lines(series(near(100, 50)))


def with_secret(config, secret, folder="state"):
    return config | {"state": {"dir": folder, "secret": secret}}


def everything_in(folder):
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        yield path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from map(archive.read, archive.namelist())


@pytest.mark.slow
def test_no_digest_of_a_card_is_stored_and_no_score_depends_on_the_key(pipe, written, monkeypatch):
    monkeypatch.setattr(event_store, "BLOCK", 500)
    frame = cards(2000)
    numbers = [with_check_digit(f"411111{each:09}") for each in range(len(frame))]
    frame = frame.assign(id=numbers, card=np.array(numbers)[frame["card"].factorize()[0]])
    frame.loc[1900, "amount"] = 1e6
    for name in ("one", "other"):
        config = CARDS | {"labels": {"reports": {}}, "alerts": {"to": [{"file": f"{name}.jsonl"}]}}
        for part in (frame[:1200], frame[1200:]):
            pipe(with_secret(config, name, folder=name), json_lines(part))
    assert [each["score"] for each in written("one.jsonl")] == [each["score"] for each in written("other.jsonl")] != []

    assert len(list(Path("one").rglob("*.block"))) == 3
    stored, plain = b"".join(everything_in("one")), digests(pa.array(numbers[:100]))
    for form in (plain, plain.byteswap()):  # SQLite's integers are big-endian
        assert not any(digest.tobytes() in stored for digest in form)
    assert not any(number.encode() in stored for number in numbers[:100])


def test_a_worker_with_another_key_refuses_and_changes_nothing(pipe):
    pipe(with_secret(RECORDS, "right"), LINES)
    before = list(everything_in("state"))
    for config in (with_secret(RECORDS, "wrong"), RECORDS):
        with pytest.raises(InputError, match=r"another key than the one in .*--reset-state"):
            pipe(config, LINES)
    assert list(everything_in("state")) == before


def test_a_reset_under_a_new_key_keeps_the_old_state(pipe):
    pipe(with_secret(RECORDS, "lost"), LINES)
    old = {path: path.read_bytes() for path in Path("state").glob("*.checkpoint")}
    pipe(with_secret(RECORDS, "new"), LINES, reset_state=True)
    assert pipe(with_secret(RECORDS, "new"), LINES).events == {"scored": 50}
    assert {path: path.read_bytes() for path in old} == old


def test_the_key_is_made_once_for_its_owner_alone_and_serves_as_a_secret(pipe, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(Path("config").resolve()))
    for _ in range(2):
        pipe(RECORDS, LINES)
    (path,) = Path("config/anomaly-monitor").iterdir()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert pipe(with_secret(RECORDS, path.read_text()), LINES).events == {"scored": 50}


def test_a_key_is_never_made_inside_the_state(pipe, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(Path("state/config").resolve()))
    with pytest.raises(InputError, match=r"would have it too\. Set state\.secret"):
        pipe(RECORDS, LINES)


def test_an_object_store_gets_no_key_file(cli, config_file):
    with pytest.raises(InputError, match=r"will outlast this machine.*Set state\.secret"):
        state_key(State(), "s3://bucket/state")
    checked = cli("check", "-c", config_file(RECORDS | {"state": {"dir": "s3://bucket/state"}}))
    assert (checked.returncode, "Set state.secret" in checked.stderr) == (2, True)


@pytest.fixture
def container(in_an_empty_folder, monkeypatch):
    """Gives the function that starts a new one. Only the folder `volume` is kept."""
    volume = Path("volume").resolve()
    volume.mkdir()
    Path("mounts").write_text("overlay / overlay rw 0 0\n")
    monkeypatch.setattr(key_file, "_MOUNTS", Path("mounts"))
    monkeypatch.setattr(key_file, "_device", lambda path: path.is_relative_to(volume))
    return lambda name: monkeypatch.setenv("XDG_CONFIG_HOME", str(Path(name).resolve()))


def test_a_state_on_a_volume_outlasts_its_container(container, pipe):
    for name in ("first", "second"):
        container(name)
        assert pipe(RECORDS | {"state": {"dir": "volume/states/one"}}, LINES).events == {"scored": 50}
    assert list(Path().rglob("state.key")) == [Path("volume/.anomaly-monitor/state.key")]


def test_a_state_that_is_a_whole_volume_needs_a_secret(container):
    container("first")
    with pytest.raises(InputError, match=r"lost with this container.*Set state\.secret"):
        state_key(State(), "volume")


def test_a_message_is_authenticated():
    key, content = StateKey.temporary(), os.urandom(50)
    message = key.encrypt(content)
    assert key.decrypt(message) == content
    assert key.encrypt(content) != message
    with pytest.raises(WrongKey):
        StateKey.temporary().decrypt(message)
    for spoilt in (message[:20], message[:-1], message[:30] + bytes([message[30] ^ 1]) + message[31:]):
        with pytest.raises(Damaged):
            key.decrypt(spoilt)
