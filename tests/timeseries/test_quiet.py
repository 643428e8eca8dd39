"""Quiet windows are neither alerted on nor learned."""

import numpy as np
import pandas as pd
import pytest

from monitor import replay
from monitor.cli.describe import describe
from monitor.common.wording import SECOND, time_of, timestamp
from monitor.errors import InputError
from monitor.runtime.configure import load_config
from monitor.timeseries.quiet import read_schedules, windows_between
from monitor.timeseries.stream_silence import StreamSilence

JOBS = {"preset": "metrics", "fields": {"time": "ts", "key": ["job", "zone"], "values": ["y"]}}
NIGHT = {"from": "2026-05-01 22:00", "to": "2026-05-02 02:00"}
ICS = """BEGIN:VCALENDAR
VERSION:2.0
PRODID:tests
BEGIN:VEVENT
UID:patching
SUMMARY:Patching
DTSTART;TZID=Europe/Berlin:20260317T220000
DURATION:PT2H
RRULE:FREQ=WEEKLY;COUNT=4
EXDATE;TZID=Europe/Berlin:20260324T220000
END:VEVENT
BEGIN:VEVENT
UID:patching
SUMMARY:Patching, moved
RECURRENCE-ID;TZID=Europe/Berlin:20260407T220000
DTSTART:20260408T010000Z
DTEND:20260408T020000Z
END:VEVENT
BEGIN:VEVENT
UID:move
SUMMARY:Move
DTSTART;VALUE=DATE:20260410
END:VEVENT
BEGIN:VEVENT
UID:off
STATUS:CANCELLED
DTSTART:20260411T010000Z
DTEND:20260411T020000Z
END:VEVENT
END:VCALENDAR
"""


def quiet(*windows, base=JOBS):
    return base | {"calendar": {"quiet": list(windows)}}


def jobs():
    times = pd.date_range("2026-04-30", "2026-05-03", freq="5min").repeat(2)
    values = np.random.default_rng(0).normal(100, 2, len(times))
    return pd.DataFrame({"ts": times, "job": np.resize(["api", "db"], len(times)), "zone": "a", "y": values})


def during(frame, start=NIGHT["from"], end=NIGHT["to"]):
    return (frame["ts"] >= start) & (frame["ts"] < end)


def pages(frame, config):
    firing = (alert for alert in replay(frame, config).alerts if alert["status"] == "firing")
    return sorted({(alert["kind"], alert["labels"].get("job"), alert["time"][8:16]) for alert in firing})


def spans(config, start="2026-01-01", end="2027-01-01"):
    windows = windows_between(read_schedules(load_config(config)), time_of(start), time_of(end))
    return [(timestamp(each.start)[5:16], timestamp(each.end)[5:16], each.name) for each in windows]


def test_a_window_covers_only_the_series_that_it_matches():
    frame = jobs()
    frame.loc[during(frame), "y"] = 0
    assert pages(frame, quiet(NIGHT | {"match": {"job": "ap.*"}})) == [("event", "db", "01T22:00")]


@pytest.mark.parametrize("preset", ["metrics", "records"])
def test_what_happens_in_it_is_counted_and_changes_nothing_after(preset):
    config = quiet(NIGHT, base=JOBS | {"preset": preset})
    frame = jobs()
    wild = frame.assign(y=frame["y"].mask(during(frame), 1e6))
    result = replay(wild, config)
    assert len(result.scores) == len(frame)
    assert result.scores["score"][during(frame)].isna().all()
    pd.testing.assert_frame_equal(result.scores, replay(frame, config).scores)


def test_rules_buckets_and_forecasts_are_quiet_too():
    frame = jobs()
    frame.loc[during(frame), "y"] = np.linspace(0, 900, during(frame).sum())
    loud = JOBS | {
        "rules": [{"name": "low", "when": "y < 50"}],
        "buckets": {"every": "15m"},
        "forecasts": {"limits": [{"value": "y", "above": 500}]},
    }
    assert {kind for kind, *_ in pages(frame, loud)} >= {"event", "bucket", "forecast"}
    assert pages(frame, quiet(NIGHT, base=loud)) == []


@pytest.mark.parametrize("level", [0, 130])
def test_a_fault_that_outlasts_the_window_pages_when_it_ends(level):
    frame = jobs()
    frame.loc[during(frame, "2026-05-01 23:00", "2026-05-02 05:00") & (frame["job"] == "api"), "y"] = level
    assert pages(frame, quiet(NIGHT))[0] == ("event", "api", "02T02:00")


@pytest.mark.parametrize(
    ("back", "expected"), [(NIGHT["to"], []), ("2026-05-02 09:00", [("silence", "api", "02T02:25")])]
)
def test_silence_counts_only_outside_it(back, expected):
    frame = jobs()
    frame = frame[~(during(frame, end=back) & (frame["job"] == "api"))]
    assert pages(frame, quiet(NIGHT | {"match": {"job": "api"}})) == expected


@pytest.mark.parametrize("setting", ["auto", "3m"])
def test_so_does_that_of_the_whole_stream(setting):
    silence = StreamSilence(load_config(quiet(NIGHT) | {"alerts": {"silence": setting}}), "The whole stream")
    silence.heard(time_of("2026-05-01T22:00") - 60 * SECOND * np.arange(500, 0, -1), 0)
    assert silence.idle(4 * 3600 + 170) == []
    assert silence.idle(4 * 3600 + 190) != []


def test_a_counter_that_stood_still_in_it_is_not_blamed_afterwards():
    frame = jobs().query("job == 'api'")
    frame["y"] = frame["y"].mask(during(frame), 0).cumsum()
    assert pages(frame, quiet(NIGHT)) == []


def test_payments_keep_their_actions_and_raise_no_alert():
    fields = {"time": "ts", "key": "job", "values": ["y"]}
    config = {
        "preset": "transactions",
        "fields": fields,
        "rules": [{"name": "big", "when": "y > 900", "action": "block"}],
    }
    frame = jobs()
    frame.loc[frame["ts"] == "2026-05-01 23:00", "y"] = 1000
    result = replay(frame, quiet(NIGHT, base=config))
    assert (result.scores["action"] == "block").sum() == 2
    assert not result.scores["alert"][during(frame)].any()


def test_a_recurring_window_keeps_its_hour_across_a_clock_change():
    window = {"from": "2026-03-21 22:00", "to": "2026-03-22 00:00", "repeat": "weekly", "time_zone": "Europe/Berlin"}
    assert spans(quiet(window | {"name": "backup"}), end="2026-04-05") == [
        ("03-21T21:00", "03-21T23:00", "backup"),
        ("03-28T21:00", "03-28T23:00", "backup"),
        ("04-04T20:00", "04-04T22:00", "backup"),
    ]


def test_check_shows_the_next_window():
    assert describe(load_config(quiet({"from": "2000-01-01", "to": "2000-01-02"})))["Quiet"].startswith("in no window")
    yearly = {"from": "2000-01-01 03:00", "to": "2000-01-01 04:00", "repeat": "yearly"}
    assert describe(load_config(quiet(yearly)))["Quiet"].endswith("-01-01T04:00:00Z")


def test_a_rule_is_one_of_icalendars():
    window = {"from": "2026-01-13 22:00Z", "to": "2026-01-13 23:00Z", "repeat": "FREQ=MONTHLY;BYDAY=2TU;COUNT=3"}
    assert [start for start, *_ in spans(quiet(window))] == ["01-13T22:00", "02-10T22:00", "03-10T22:00"]


def test_a_file_brings_its_rules_exceptions_and_zones(tmp_path):
    (tmp_path / "work.ics").write_text(ICS)
    assert spans(quiet({"file": tmp_path / "work.ics", "time_zone": "America/New_York"})) == [
        ("03-17T21:00", "03-17T23:00", "Patching"),
        ("03-31T20:00", "03-31T22:00", "Patching"),
        ("04-08T01:00", "04-08T02:00", "Patching, moved"),
        ("04-10T04:00", "04-11T04:00", "Move"),
    ]


@pytest.mark.parametrize(
    ("window", "message"),
    [
        ({"from": "2026-05-01"}, "needs from and to, or a file"),
        ({"from": "22:00", "to": "23:00"}, "'22:00' is not a time such as"),
        ({"from": "2026-05-02", "to": "2026-05-01"}, r"quiet\[0\]: to must be later than from"),
        (NIGHT | {"repeat": "sometimes"}, "'sometimes' is not daily, weekly"),
        (NIGHT | {"repeat": "FREQ=SECONDLY"}, "at most hourly"),
        (NIGHT | {"repeat": "FREQ=WEEKLY;BYDAY=XX"}, r"quiet\[0\]"),
        (NIGHT | {"match": {"jb": "api"}}, "did you mean 'job'"),
        ({"file": "missing.ics"}, "cannot read missing.ics"),
    ],
)
def test_a_bad_window_is_refused(window, message):
    with pytest.raises(InputError, match=message):
        load_config(quiet(window))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("from,to\n", "not an iCalendar file"),
        (ICS[:200], "work.ics"),
        (ICS.replace("Europe/Berlin", "Mars/Olympus"), "unknown time zone 'Mars/Olympus'"),
        (ICS.replace("20260317T220000", "soon"), "'Patching' has a bad DTSTART"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, content, message):
    (tmp_path / "work.ics").write_text(content)
    with pytest.raises(InputError, match=message):
        load_config(quiet({"file": tmp_path / "work.ics"}))
