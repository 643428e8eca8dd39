"""The source and the sink of docs/architecture.md work, with nothing but a line in each registry."""

import re
import sqlite3
from pathlib import Path

import pytest

from monitor import InputError, replay
from monitor.runtime.configure import load_config
from monitor.sinks.registry import SINKS
from monitor.sources.registry import SOURCES
from tests.streams import RECORDS, near, series

ROOT = Path(__file__).parent.parent
CONFIG = RECORDS | {"source": {"sqlite": {"path": "shop.db"}}, "alerts": {"to": [{"log": "pager"}]}}


@pytest.fixture
def registered(monkeypatch):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL):
        exec(code, names)
    monkeypatch.setitem(SOURCES, "sqlite", names["SqliteSource"])
    monkeypatch.setitem(SINKS, "log", names["LogSink"])


def test_they_give_the_alerts_of_a_replay_across_a_restart(registered, catch_up, caplog):
    frame = series(near(100, 1500), 900, near(100, 700), 5000)[["value"]]
    for part in (frame[:1600], frame[1600:]):
        with sqlite3.connect("shop.db") as database:
            part.to_sql("events", database, if_exists="append", index=False)
        assert catch_up(CONFIG).events == {"scored": len(part)}
    logged = [record.getMessage() for record in caplog.records if record.name == "pager"]
    assert logged == [alert["summary"] for alert in replay(frame, RECORDS).alerts] != []


def test_a_field_that_no_record_has_is_refused(registered, catch_up):
    with sqlite3.connect("shop.db") as database:
        series(near(100, 50)).to_sql("events", database, index=False)
    with pytest.raises(InputError, match=r"sqlite shop\.db has no field 'valu'; did you mean 'value'"):
        catch_up(CONFIG | {"fields": {"values": ["valu"]}})


def test_a_record_that_is_no_json_object_is_set_aside_as_it_came(registered, catch_up, written, monkeypatch):
    records = [b'{"value": 1}', b"{oops", b"[1]", {"value": 2}]
    monkeypatch.setattr(SOURCES["sqlite"], "poll", lambda source, offset: records[offset:])
    assert catch_up(CONFIG).events == {"scored": 2, "invalid_json": 1, "not_an_object": 1}
    assert [(each["position"]["offset"], each["content"]) for each in written("state/set-aside.jsonl")] == [
        (1, "{oops"),
        (2, "[1]"),
    ]


def test_a_file_gets_no_line_twice_though_a_checkpoint_falls_among_repeated_records(
    registered, catch_up, start, written, monkeypatch
):
    records = [b"{oops" if offset % 10 == 0 else b'{"value": 1}' for offset in range(300)]
    monkeypatch.setattr(SOURCES["sqlite"], "poll", lambda source, offset: [])
    catch_up(CONFIG)
    (first_checkpoint,) = Path("state").glob("*.checkpoint")
    content = first_checkpoint.read_bytes()
    monkeypatch.setattr(SOURCES["sqlite"], "poll", lambda source, offset: records[offset:])
    catch_up(CONFIG)
    for path in Path("state").glob("*.checkpoint"):  # as if it had died before its next checkpoint
        path.unlink()
    first_checkpoint.write_bytes(content)

    def stop_half_way(source, offset):
        source.context.stop.set()
        return records[offset:100]

    monkeypatch.setattr(SOURCES["sqlite"], "poll", stop_half_way)
    assert start(CONFIG).future.result(60).events == {"scored": 90, "invalid_json": 10}
    monkeypatch.setattr(SOURCES["sqlite"], "poll", lambda source, offset: records[offset:])
    catch_up(CONFIG)
    assert [each["position"]["offset"] for each in written("state/set-aside.jsonl")] == list(range(0, 300, 10))


def test_their_settings_are_checked(registered):
    with pytest.raises(InputError, match=r"source\.sqlite: unknown key 'pth'; did you mean 'path'"):
        load_config(CONFIG | {"source": {"sqlite": {"pth": "shop.db"}}})


def test_only_the_presets_ask_which_preset_it_is():
    asks = re.compile(r"""preset\S* (==|!=|in|not in) \(?["']|isinstance\(.*Preset\b""")
    # A migration reads what an earlier release stored, where there is no preset object to ask.
    exempt = {"presets", "migrations"}
    files = [path for path in (ROOT / "monitor").rglob("*.py") if exempt.isdisjoint(path.relative_to(ROOT).parts)]
    assert len(files) > 100
    assert [path.name for path in files if asks.search(path.read_text())] == []
