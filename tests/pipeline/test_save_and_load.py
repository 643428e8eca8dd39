import pandas as pd
import pytest

from monitor import InputError, Monitor
from monitor.fraud.labels import event_store
from tests.messy_streams import STREAMS, spoil, with_reports_file
from tests.streams import SERIES, near, series


@pytest.mark.parametrize("preset", STREAMS)
def test_it_goes_on_as_if_it_had_never_stopped(preset, tmp_path, monkeypatch):
    monkeypatch.setattr(event_store, "BLOCK", 256)  # so that events wait for their labels on disk
    stream = spoil(STREAMS[preset](2000), {1199: "a_year_ahead"})
    config, first = with_reports_file(stream, tmp_path / "reports.csv"), stream.events[:1200]
    original = Monitor(config)
    assert bool(original.process(first).pending) == bool(original.config.fields.time)
    original.save(tmp_path / "saved")
    results = [each.process(stream.events[1200:]) for each in (Monitor.load(tmp_path / "saved", config), original)]
    pd.testing.assert_frame_equal(results[0].scores, results[1].scores, check_exact=True)
    assert results[0].alerts == results[1].alerts != []
    assert results[0].set_aside == results[1].set_aside


def test_what_cannot_be_loaded_is_refused_with_its_cause(tmp_path):
    config, path = SERIES | {"state": {"secret": "one"}}, tmp_path / "saved"
    with pytest.raises(InputError, match="No such file"):
        Monitor.load(path, config)
    monitor = Monitor(config)
    monitor.process(series(near(50, 100)))
    monitor.save(path)
    with pytest.raises(InputError, match="another key"):
        Monitor.load(path, SERIES | {"state": {"secret": "two"}})
    with pytest.raises(InputError, match=r"fields\.values was"):
        Monitor.load(path, config | {"fields": config["fields"] | {"values": ["other"]}})
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    for damaged in (content, content[:100]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="is damaged"):
            Monitor.load(path, config)


def test_an_incident_that_the_new_config_mutes_ends_once_even_across_another_save(tmp_path):
    config, path = SERIES | {"fields": SERIES["fields"] | {"key": "host"}}, tmp_path / "saved"
    muted = config | {"overrides": [{"match": {"host": "a"}, "alerts": "off"}]}
    events = series(near(100, 200), near(900, 5)).assign(host="a")
    monitor = Monitor(config)
    (fired,) = monitor.process(events[:203]).alerts
    monitor.save(path)
    Monitor.load(path, muted).save(path)
    monitor = Monitor.load(path, muted)
    (ended,) = monitor.process(events[203:204]).alerts
    assert (ended["incident"], ended["ended_by"]) == (fired["incident"], "retired")
    assert "now mutes it" in ended["summary"]
    assert monitor.process(events[204:]).alerts == []
