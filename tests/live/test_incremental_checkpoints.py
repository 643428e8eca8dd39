import tempfile
import weakref
from pathlib import Path

import numpy as np
import pytest

from monitor.common.encrypted_scratch import ScratchFile
from monitor.errors import Superseded
from monitor.state import checkpoints, stores
from monitor.state.checkpoints import Checkpoints
from monitor.state.draft import borrow
from monitor.state.key import StateKey

KEY = StateKey.temporary()
RECORD = np.dtype([("flag", np.int8), ("inner", [("values", np.float32, (3,))], (2,)), ("time", np.int64)], align=True)


@pytest.fixture(autouse=True)
def small_states_count_as_large(monkeypatch):
    monkeypatch.setattr(checkpoints, "_FILE_BYTES", 5000)
    monkeypatch.setattr("monitor.state.draft.QUICK_BYTES", 0)


def save(store, state):
    draft = store.draft()
    store.save(draft.finish(state), draft)


def load():
    return Checkpoints("state", KEY).load()


def files():
    return sorted(Path("state").glob("*.checkpoint"))


def counted_up(saves, size=100_000):
    store, values = Checkpoints("state", KEY), np.ones(size)
    for number in range(1, saves + 1):
        values[0] = number
        save(store, {"values": values})
    return store, values


def test_any_changes_come_back_and_the_disk_stays_bounded():
    random, store = np.random.default_rng(0), Checkpoints("state", KEY)
    state = {"numbers": np.arange(20_000.0), "records": np.zeros((7, 3), RECORD), "none": np.zeros((0, 4)), "parts": {}}

    def change():
        numbers = state["numbers"]
        numbers[random.integers(len(numbers), size=random.choice([1, 500]))] = random.choice([0, random.normal()])
        state["records"]["inner"]["values"][random.integers(7)] = random.normal()
        state["names"] = [f"host {each}" for each in range(random.integers(250, 260))]
        state["parts"] = {f"a/{each}": [np.full(40, random.integers(2))] for each in range(random.integers(3))}
        if random.random() < 0.3:
            kept = numbers[: random.integers(15_000, 20_000)]
            state["numbers"] = np.append(kept, np.zeros(random.integers(3000)))

    for _ in range(30):
        change()
        draft = store.draft()
        draft.copy_ahead(borrow(state))
        change()
        store.save(draft.finish(state), draft)
        np.testing.assert_equal(load(), state)
        assert sum(path.stat().st_size for path in files()) < 5 * 160_000


def test_a_checkpoint_has_only_what_changed():
    store, state = Checkpoints("state", KEY), {"values": np.ones(100_000), "names": list(map(str, range(10_000)))}
    save(store, state)
    state["values"][[5, 50_000]] *= -1
    save(store, state)
    assert files()[0].stat().st_size > 800_000
    assert files()[1].stat().st_size < 3000
    np.testing.assert_equal(load(), state)


def test_an_outgrown_array_is_freed_at_once():
    store, state = Checkpoints("state", KEY), {"part": {"values": np.ones((1000, 1)).reshape(-1)}}
    save(store, state)
    draft, borrowed, old = store.draft(), borrow(state), weakref.ref(state["part"]["values"].base)
    state["part"]["values"] = np.ones(2000)
    assert old() is None
    assert draft.copy_ahead(borrowed) == 0


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-40])])
def test_a_broken_chain_is_used_as_far_as_it_goes(harm, caplog):
    counted_up(5)
    harm(files()[2])
    assert load()["values"][0] == 2
    assert "builds on 000000000003.checkpoint" in caplog.text


def test_the_full_checkpoint_before_stands_in_for_a_damaged_one():
    counted_up(7, size=2000)
    assert [int(path.stem) for path in files()] == [1, 5, 6, 7]
    files()[1].write_bytes(b"")
    assert load()["values"][0] == 1


def test_a_kept_checkpoint_keeps_its_chain():
    counted_up(3)
    store = Checkpoints("state", KEY)
    store.load()
    store.keep()
    for number in range(3):
        store.save({"number": number})
    for path in files()[3:]:
        path.unlink()
    assert load()["values"][0] == 3


def test_a_failed_write_loses_no_change(monkeypatch):
    store, values = counted_up(2)
    values[70_000] = 7
    with monkeypatch.context() as patch:
        patch.setattr(stores.os, "fsync", lambda file: Path("absent/file").touch())
        with pytest.raises(FileNotFoundError):
            save(store, {"values": values})
    save(store, {"values": values})
    np.testing.assert_equal(load()["values"], values)


@pytest.mark.parametrize("saves", [1, 4])
def test_an_owner_that_was_replaced_harms_no_chain(saves):
    old, values = counted_up(2)
    new = Checkpoints("state", KEY)
    state = new.load()
    for _ in range(saves):
        state["values"][1] += 1
        save(new, state)
    with pytest.raises(Superseded):
        save(old, {"values": values})
    np.testing.assert_equal(load(), state)


def test_the_temporary_folder_gets_nothing_readable(monkeypatch):
    with Path("scratch").open("w+b") as file:
        monkeypatch.setattr(tempfile, "SpooledTemporaryFile", lambda size: file)
        with ScratchFile() as encrypted:
            encrypted.writelines([b"4111111111111111 "] * 5)
            encrypted.seek(33)
            assert encrypted.read(5) == b" 4111"
    assert b"4111" not in Path("scratch").read_bytes()
