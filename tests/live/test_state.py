import json
import signal
import subprocess
import zipfile
from functools import partial
from pathlib import Path

import boto3
import numpy as np
import pytest
from moto.server import ThreadedMotoServer

from monitor import InputError, replay
from monitor.common import encrypted_scratch
from monitor.errors import Superseded
from monitor.state import draft, format, stores
from monitor.state.checkpoints import Checkpoints
from monitor.state.encryption import is_encrypted
from monitor.state.key import StateKey
from tests.servers import free_address, metric, wait_for
from tests.streams import CARDS, SERIES, cards, firing, json_lines, near, series

KEY = StateKey.temporary()


def checkpoints():
    return sorted(Path("state").glob("*.checkpoint"))


@pytest.fixture(params=["folder", "object store"])
def location(request, monkeypatch):
    if request.param == "folder":
        yield "state"
        return
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {"ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}", "ALLOW_HTTP": "true"}
    settings |= {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "DEFAULT_REGION": "us-east-1"}
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    bucket = request.node.originalname.replace("_", "-")[:50].strip("-")
    boto3.client("s3").create_bucket(Bucket=bucket)
    yield f"s3://{bucket}/monitor"
    server.stop()


def test_a_restart_carries_on_where_it_stopped(pipe, written, location):
    frame = cards(4000)
    for part in (frame[:2500], frame[2500:]):
        pipe(CARDS | {"state": {"dir": location, "secret": "of the tests"}}, json_lines(part))
    assert written() == replay(frame, CARDS).alerts != []


@pytest.mark.parametrize("saves", [1, 5])
def test_an_owner_that_was_replaced_cannot_overwrite_the_new_one(location, saves):
    old, new = Checkpoints(location, KEY), Checkpoints(location, KEY)
    old.load()
    old.save({"by": "old"})
    new.load()
    for _ in range(saves):
        new.save({"by": "new"})
    with pytest.raises(Superseded):
        old.save({"by": "old"})
    assert Checkpoints(location, KEY).load() == {"by": "new"}


@pytest.mark.parametrize(
    "damage", [lambda content: content[:-40], lambda content: content[:200] + bytes(8) + content[208:]]
)
def test_a_damaged_checkpoint_gives_way_to_the_one_before_and_is_kept(damage):
    store = Checkpoints("state", KEY)
    for number in (1, 2):
        store.save({"number": number, "array": np.full(100, 7, np.uint8)})
    newest = checkpoints()[-1]
    newest.write_bytes(damaged := damage(newest.read_bytes()))
    store = Checkpoints("state", KEY)
    assert store.load()["number"] == 1
    for number in (3, 4, 5):
        store.save({"number": number})
    assert newest.read_bytes() == damaged
    assert len(checkpoints()) == 3


def test_a_checkpoint_of_a_newer_format_is_refused_and_left_alone(pipe):
    pipe(CARDS, json_lines(cards(10)))
    with zipfile.ZipFile(checkpoints()[-1], "w") as archive:
        archive.writestr("manifest.json", json.dumps({"version": 99}))
    before = [path.read_bytes() for path in checkpoints()]
    with pytest.raises(InputError, match=r"format 99.*newer release"):
        pipe(CARDS, [])
    assert [path.read_bytes() for path in checkpoints()] == before


def test_a_new_threshold_or_sink_keeps_what_was_learned(pipe, written):
    lines = json_lines(series(near(100, 600), 900))
    pipe(SERIES, lines[:600])
    pipe(SERIES | {"alerts": {"rate": 0.01, "to": [{"file": "other.jsonl"}]}}, lines[600:])
    assert len(written("other.jsonl")) == 1


def test_a_changed_detector_starts_over_alone_and_says_so(pipe, caplog):
    lines = json_lines(series(near(100, 600), 900))
    pipe(SERIES | {"detectors": ["zscore", "arima"]}, lines[:600])
    before = checkpoints()[-1]
    tally = pipe(SERIES | {"detectors": ["zscore", {"kind": "arima", "window": 500}]}, lines[600:])
    assert "has changed for arima." in caplog.text
    assert tally.flagged_by == {"zscore": 1, "arima": 0}
    assert before.exists()


def test_changed_fields_are_refused_until_the_state_is_reset(pipe):
    lines, changed = json_lines(cards(10)), CARDS | {"fields": CARDS["fields"] | {"entities": []}}
    pipe(CARDS, lines)
    before = checkpoints()[-1]
    with pytest.raises(InputError, match=r"fields\.entities was \['merchant'\].*--reset-state"):
        pipe(changed, lines)
    assert pipe(changed, lines, reset_state=True).events == {"scored": 10}
    assert before.exists()


def test_a_state_warmed_from_history_pages_nobody_for_it(cli, config_file, pipe, written):
    frame = series(near(100, 600), 900, 900)
    frame[:601].to_csv("history.csv", index=False)
    warm = ("replay", "history.csv", "-c", config_file(SERIES), "--state", "state")
    assert "1 alert" in cli(*warm).stdout
    pipe(SERIES, json_lines(frame[601:]))
    assert [alert["time"] for alert in written()] == ["2024-01-01T10:01:00Z"]
    assert "has run live" in cli(*warm).stderr


def test_sigterm_checkpoints_and_no_second_process_shares_the_state(spawn, config_file, pipe, written):
    address, lines = free_address(), json_lines(series(near(100, 600), 900))
    config = config_file(SERIES | {"state": {"dir": "state"}, "metrics": {"listen": address}})
    process = spawn("run", "-c", config, stdin=subprocess.PIPE)
    process.stdin.write(b"\n".join(lines[:600]) + b"\n")
    process.stdin.flush()
    wait_for(lambda: metric(address, "monitor_events_total") == 600)
    with pytest.raises(InputError, match="another process is using the state"):
        pipe(SERIES, [])
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 0
    process.stdin.close()
    pipe(SERIES, lines[600:])
    assert len(firing(written())) == 1


def test_standard_input_takes_csv_and_the_terminal_is_the_default_sink(pipe, capsys):
    lines = series(near(100, 600), 900).to_csv(index=False).encode().splitlines()
    assert pipe(SERIES | {"alerts": {}, "state": {}}, lines).events == {"scored": 601}
    assert "value 900 is above" in capsys.readouterr().out


def test_a_bad_line_of_csv_costs_only_itself(pipe):
    header, *lines = series(near(100, 9)).assign(note="").to_csv(index=False).encode().splitlines()
    notes = [b"caf\xe9", b'"open', b"x" * (5 << 20), b'12" pizza', b'"a,""b"""', "café".encode(), b"", b"", b""]
    tally = pipe(SERIES, [header, *map(bytes.__add__, lines, notes)])
    assert tally.events == {"scored": 6, "invalid_utf8": 1, "unclosed_quote": 1, "too_large": 1}


def test_a_stream_has_no_last_row_to_take_for_totals(pipe):
    config = {"preset": "records", "fields": {"values": ["cost"]}}
    assert pipe(config, [b"shop,cost", b"Shell,1", b"Total,2", b'"open,3', b"Aldi,4"]).events["scored"] == 3


def test_a_write_that_landed_though_it_reported_an_error_is_no_takeover(monkeypatch):
    store = Checkpoints("state", KEY)
    with monkeypatch.context() as patch:
        patch.setattr(stores, "sync_folder", lambda folder: Path("absent/file").touch())
        with pytest.raises(FileNotFoundError):
            store.save({"number": 1})
    store.save({"number": 2})
    assert Checkpoints("state", KEY).load() == {"number": 2}


def test_a_large_state_is_copied_ahead_through_the_temporary_folder(pipe, written, monkeypatch):
    monkeypatch.setattr(draft, "QUICK_BYTES", 1000)
    monkeypatch.setattr(encrypted_scratch, "_IN_MEMORY_BYTES", 1000)
    test_a_restart_carries_on_where_it_stopped(pipe, written, "state")


def test_plain_files_of_an_old_release_are_encrypted_in_place(location):
    store, plain = stores.open_store(location), partial(format.write, {"kept": [], "writer": ""})
    paths = ["000000000001.checkpoint", "events/000000000000000-ab.block", "partition-1/000000000007.checkpoint"]
    for path in [*paths, "index-0.sqlite"]:
        store.create(path, plain)
    owner = Checkpoints(location, KEY)
    owner.load()
    owner.encrypt_old_files()
    assert sorted(store.paths()) == paths
    for path in paths:
        with store.open(path) as file:
            assert is_encrypted(file)
    with pytest.raises(InputError, match="another key"):
        Checkpoints(location, StateKey.temporary(), shard=1).check_key()  # as a standby does
