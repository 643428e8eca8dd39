"""Wrong times and long pauses: one answer, and every record accounted for."""

import pandas as pd
import pytest

from monitor import Monitor, replay
from tests.streams import CARDS, SERIES, cards, firing, near, series

YEAR = pd.Timedelta(days=365)


def outcome(frame, batch_size):
    result = replay(frame, SERIES, batch_size=batch_size, order="file")
    assert len(result.scores) + len(result.set_aside) == len(frame)
    return {each["row"]: each["reason"] for each in result.set_aside}


@pytest.mark.parametrize("batch_size", [1, 2, 21, 22, 1000])
def test_an_unusable_record_neither_confirms_nor_refutes_a_time(batch_size):
    frame = series(near(100, 60))
    frame.loc[20:, "ts"] += YEAR
    frame.loc[40, "ts"] += 5 * YEAR
    frame.loc[[21, 41], "value"] = None
    assert outcome(frame, batch_size) == {
        21: "missing",
        40: "future_time",
        41: "missing",
    }


@pytest.mark.parametrize("batch_size", [1, 1000])
def test_two_wrong_times_with_a_bad_record_between_them(batch_size):
    frame = series(near(100, 60))
    frame.loc[[20, 22], "ts"] += YEAR
    frame.loc[21, "value"] = None
    assert outcome(frame, batch_size) == {21: "missing"}


@pytest.mark.parametrize("batch_size", [1, 1000])
@pytest.mark.parametrize(("days", "bad_records"), [(60, 1), (400, 1), (400, 1100)])
def test_the_event_after_a_pause_is_scored_though_bad_records_follow(days, bad_records, batch_size):
    frame = series(near(100, 40 + bad_records))
    frame.loc[30:, "ts"] += pd.Timedelta(days=days)
    frame.loc[31 : 30 + bad_records, "value"] = None
    assert outcome(frame, batch_size) == dict.fromkeys(range(31, 31 + bad_records), "missing")


def test_one_event_after_a_gap_of_weeks_is_scored_at_once():
    history, live = series(near(100, 300)), Monitor(SERIES)
    live.process(history)
    result = live.process({"ts": history["ts"].iloc[-1] + pd.Timedelta(days=40), "value": 100})
    assert (result.scores["row"].tolist(), result.set_aside, result.pending) == ([300], [], [])


def test_an_event_that_waits_for_the_next_is_pending():
    history, live = series(near(100, 302)), Monitor(SERIES)
    history.loc[300, "ts"] += YEAR
    first, second = live.process(history[:301]), live.process(history[301:])
    assert (len(first.scores), first.set_aside, first.pending) == (300, [], [300])
    assert (len(second.scores), [each["row"] for each in second.set_aside], second.pending) == (1, [300], [])


@pytest.mark.parametrize("days", [10, 60])
def test_a_flagged_event_that_is_dated_ahead_hides_no_later_one(days):
    frame = cards(3000)
    frame.loc[[1500, 2000], ["card", "amount"]] = "rare", 9000.0
    frame.loc[1500, "time"] += pd.Timedelta(days=days + 10)
    config = CARDS | {"rules": [{"field": "amount", "above": 8999, "severity": "critical"}]}
    alerts = firing(replay(frame, config, order="file").alerts)
    assert [alert["event_id"] for alert in alerts if alert["key"] == "rare"] == ["1500", "2000"]


@pytest.mark.parametrize("hours", [-4, 4])
def test_one_wrong_time_does_not_end_an_incident_early(hours):
    frame = series(near(100, 600), 900, near(100, 60, seed=1))
    frame.loc[603, "ts"] += pd.Timedelta(hours=hours)
    opened, resolved = replay(frame, SERIES, order="file").alerts[-2:]
    assert (opened["time"], resolved["status"]) == ("2024-01-01T10:00:00Z", "resolved")
    assert "2024-01-01T10:20" <= resolved["time"] <= "2024-01-01T10:25"
