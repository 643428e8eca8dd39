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
from monitor.state import mounts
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
            pipe(with_secret(config, f"{name}-s3cret", folder=name), json_lines(part))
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
def mount(in_an_empty_folder, monkeypatch):
    """Gives the function that mounts a new folder, in a container that has only `a volume` at first."""
    table = Path("mountinfo").resolve()
    table.write_text("1 0 0:1 / / rw - overlay overlay rw\n")
    monkeypatch.setattr(mounts, "_TABLE", table)

    def add(name, kind="ext4", source="/", options="rw"):
        folder = Path(name).resolve()
        folder.mkdir()
        point = str(folder).replace(" ", r"\040")
        table.write_text(f"{table.read_text()}2 1 8:1 {source} {point} {options} shared:1 - {kind} none rw\n")
        return folder

    add("a volume")
    return add


@pytest.mark.parametrize(
    "home",
    [None, {"kind": "tmpfs"}, {"source": "/pods/1/volumes/kubernetes.io~empty-dir/home"}],
    ids=["image", "tmpfs", "emptyDir"],
)
def test_a_state_outlasts_a_home_folder_that_does_not(mount, monkeypatch, home):
    keys = set()
    for name in ("before", "after"):
        monkeypatch.setenv("XDG_CONFIG_HOME", str(mount(name, **home) if home else Path(name).resolve()))
        state_key(State(), f"{name}/trial")  # leaves a key in that home
        keys.add(state_key(State(), "a volume/states/one").id)
    assert len(keys) == 1
    assert list(Path("a volume").rglob("state.key")) == [Path("a volume/.anomaly-monitor/state.key")]


def test_a_state_that_is_a_whole_volume_needs_a_secret(mount):
    with pytest.raises(InputError, match=r"lost with this container.*set state\.secret"):
        state_key(State(), "a volume")


def test_a_key_file_that_is_named_must_last_and_never_moves_to_the_states_volume(mount, monkeypatch):
    monkeypatch.setenv("MONITOR_KEY_FILE", "keys/state.key")
    with pytest.raises(InputError, match="Mount a volume at keys,"):
        state_key(State(), "a volume/state")
    mount("keys")
    state_key(State(), "a volume/state")
    assert list(Path().rglob("state.key")) == [Path("keys/state.key")]


def test_a_key_that_is_provided_in_memory_is_used(mount, monkeypatch):
    provided = mount("secrets", "tmpfs", options="ro,relatime") / "state.key"
    provided.write_text("pr0vided\n")
    monkeypatch.setenv("MONITOR_KEY_FILE", str(provided))
    assert state_key(State(), "a volume").id == state_key(State(secret="pr0vided"), "a volume").id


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
