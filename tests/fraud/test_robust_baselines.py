"""Neither fraud, nor a changed feed, nor old events blunt the monitor."""

import numpy as np
import pandas as pd
import pytest

from monitor import Monitor, replay
from monitor.decode.decoder import Decoder
from monitor.fraud.features.statuses import Declines
from monitor.fraud.features.units import Units
from monitor.runtime.configure import load_config
from monitor.sources.tables import TableSource
from monitor.stream.slots import Keys
from tests.streams import firing

CONFIG = {"preset": "transactions", "fields": {"time": "ts", "key": "card", "values": ["amount"]}}
WITH_STATUS = CONFIG | {"fields": CONFIG["fields"] | {"status": "status"}}
EVENTS, CHANGE, CARDS = 80_000, 40_000, 2000


@pytest.fixture(scope="module")
def calm():
    random = np.random.default_rng(0)
    card = random.integers(CARDS, size=EVENTS)
    seconds = np.cumsum(random.exponential(2, EVENTS)).round()
    return pd.DataFrame(
        {
            "ts": pd.Timestamp("2024-03-01") + pd.to_timedelta(seconds, unit="s"),
            "card": card,
            "amount": random.lognormal(random.normal(3, 0.8, CARDS)[card], 0.5).round(2),
            "status": np.where(random.random(EVENTS) < 0.05, "declined", "approved"),
        }
    )


def chosen(share, start, stop=EVENTS, seed=1):
    rows = np.arange(EVENTS)
    return (np.random.default_rng(seed).random(EVENTS) < share) & (rows >= start) & (rows < stop)


def times(frame, factor, rows):
    return frame.assign(amount=frame["amount"] * np.where(rows, factor, 1))


def flags(frame, config=CONFIG):
    return replay(frame, config).scores["flagged"].to_numpy()


def input_alerts(result):
    return [alert for alert in result.alerts if alert["kind"] == "input"]


@pytest.mark.parametrize(
    ("factor", "fraud"),
    [
        (1000, chosen(1, CHANGE, CHANGE + 300)),
        (1000, chosen(0.3, CHANGE - 10_000, CHANGE + 300, seed=2)),
        (40, chosen(0.01, 0, seed=2)),
    ],
    ids=["a burst", "a storm", "a steady share"],
)
def test_fraud_is_flagged_in_full_and_does_not_hide_the_next(calm, factor, fraud):
    later = chosen(0.003, CHANGE + 1000) & ~fraud
    flagged = flags(times(times(calm, factor, fraud), 40, later))
    assert flagged[later].mean() > 0.95
    assert flagged[20_000:][fraud[20_000:]].mean() > 0.9


@pytest.mark.parametrize(("factor", "words"), [(100, "100 times larger"), (0.01, "100 times smaller")])
def test_another_unit_is_one_input_incident_and_blinds_only_briefly(calm, factor, words):
    after, later = chosen(1, CHANGE), chosen(0.003, CHANGE + 1000)
    result = replay(times(times(calm, factor, after), 40, later), CONFIG)
    fired, resolved = input_alerts(result)
    assert (fired["labels"], resolved["ended_by"]) == ({"field": "amount"}, "new_level")
    assert words in fired["summary"]
    flagged = result.scores["flagged"].to_numpy()
    assert flagged[later].mean() > 0.95
    assert flagged[chosen(1, CHANGE + 1000) & ~later].mean() < 0.003


def spreading(first_share, events, seed):
    """From `CHANGE` on, a share that reaches the whole stream after so many events."""
    return chosen(first_share + (1 - first_share) * (np.arange(EVENTS) - CHANGE) / events, CHANGE, seed=seed)


@pytest.mark.parametrize(
    "changed", [spreading(0.75, 2000, seed=38), spreading(0, 10_000, seed=3)], ids=["a late alert", "a slow roll-out"]
)
def test_a_unit_that_spreads_is_converted_by_its_true_factor(calm, changed):
    settled = chosen(1, CHANGE + 12_000)
    later = chosen(0.003, CHANGE + 12_000)
    result = replay(times(times(calm, 100, changed), 40, later), CONFIG)
    fired, resolved = input_alerts(result)
    assert "100 times larger" in fired["summary"]
    assert resolved["ended_by"] == "new_level"
    flagged = result.scores["flagged"].to_numpy()
    assert flagged[later].mean() > 0.9
    assert flagged[settled & ~later].mean() < 0.003


def test_a_late_conversion_depends_on_neither_batches_nor_a_restart(calm, tmp_path):
    frame = times(calm, 100, spreading(0.75, 2000, seed=38))[CHANGE - 5000 : CHANGE + 2000].reset_index(drop=True)
    whole = replay(frame, CONFIG)
    assert [alert["ended_by"] for alert in input_alerts(whole)] == [None, "new_level"]
    parts = []
    Monitor(CONFIG).save(tmp_path / "saved")
    for first in range(0, len(frame), 290):  # so that a restart comes between the alert and the conversion
        monitor = Monitor.load(tmp_path / "saved", CONFIG)
        parts.append(monitor.process(frame[first : first + 290]))
        monitor.save(tmp_path / "saved")
    assert [alert for part in parts for alert in input_alerts(part)] == input_alerts(whole)
    np.testing.assert_array_equal(np.concatenate([part.scores["score"] for part in parts]), whole.scores["score"])


@pytest.mark.parametrize("amounts", [[2000] * 700 + [9000] * 800, [5000] * 10_000], ids=["in two steps", "for long"])
def test_a_bot_is_not_taken_for_another_unit(calm, amounts):
    frame = calm.copy()
    frame.loc[CHANGE : CHANGE + len(amounts) - 1, "amount"] = amounts + np.arange(len(amounts)) % 100
    later = chosen(0.003, CHANGE + 12_000)
    result = replay(times(frame, 40, later), CONFIG)
    assert [alert["ended_by"] for alert in input_alerts(result)] == [None, "recovered"]
    assert result.scores["flagged"][later].mean() > 0.95


def test_other_status_codes_are_one_input_incident_and_no_storm(calm):
    codes = calm["status"].map({"approved": "00", "declined": "05"})
    frame = calm.assign(status=np.where(chosen(1, CHANGE), codes, calm["status"]))
    frame.loc[CHANGE + 2000 : CHANGE + 2007, ["card", "status"]] = 7, "05"
    result = replay(frame, WITH_STATUS)
    assert [(alert["key"], alert["ended_by"]) for alert in input_alerts(result)] == [
        ("status", None),
        ("status", "new_level"),
    ]
    assert result.scores["flagged"][CHANGE:].mean() < 0.003
    reasons = [reason for alert in result.alerts if alert["key"] == "7" for reason in alert["reasons"]]
    assert any("declines in short order" in reason["text"] for reason in reasons)


def test_amounts_are_converted_only_after_an_alert():
    keys = Keys(np.arange(4000), np.zeros(4000, np.bool_))
    conversions = 0
    for seed in range(200):
        random = np.random.default_rng(seed)
        sizes = random.normal(3, 0.5, 4000)
        sizes[3000:] += np.log(100) * (random.random(1000) < 0.8)
        converted, _, changes = Units("amount").convert(sizes, keys, None)
        if (converted != sizes).any():
            conversions += 1
            assert changes[0].fault
            assert sizes[-1] - converted[-1] == pytest.approx(np.log(100))
    assert conversions


def test_a_status_is_taken_for_approval_only_after_an_alert(calm):
    config = load_config(WITH_STATUS)
    decoder = Decoder(config.fields)
    for seed in range(20):
        is_new = chosen(0.8, 5000, seed=seed)[:6000]
        (batch,) = TableSource(calm[:6000].assign(status=np.where(is_new, "00", "approved"))).batches(decoder.columns)
        declined, _, changes = Declines(config).of(decoder.decode(batch))
        alerted_at = min((change.row for change in changes if change.fault), default=6000)
        assert declined[:alerted_at][is_new[:alerted_at]].all()


def test_an_outage_of_approvals_recovers(calm):
    frame = calm[:6000].copy()
    frame.loc[3000:3600, "status"] = "declined"
    assert [alert["ended_by"] for alert in input_alerts(replay(frame, WITH_STATUS))] == [None, "recovered"]


def test_input_alerts_do_not_depend_on_batches(calm):
    frame = times(calm, 100, chosen(1, 1500))[:3000]
    frame.loc[1700:, "status"] = "00"
    first, second = (replay(frame, WITH_STATUS, batch_size=size) for size in (37, 5000))
    assert len(input_alerts(first)) == 4
    assert first.alerts == second.alerts
    pd.testing.assert_frame_equal(first.scores, second.scores, check_exact=True)


def test_old_events_among_live_ones_raise_no_flags_on_them(calm):
    old = calm[:30_000].assign(ts=calm["ts"][:30_000] - pd.Timedelta("30D"))
    old.index = np.linspace(CHANGE, EVENTS - 1, len(old)) + 0.0001
    mixed = pd.concat([calm.assign(live=True), old.assign(live=False)]).sort_index(kind="stable")
    flagged = replay(mixed.reset_index(drop=True), CONFIG, order="file").scores["flagged"].to_numpy()
    assert flagged[mixed["live"]][CHANGE:].sum() <= 1.3 * flags(calm)[CHANGE:].sum()


def test_letter_case_makes_no_other_currency_or_status(calm):
    frame = calm[:5000].assign(ccy="USD")
    odd = frame.index % 7 == 0
    mixed = frame.assign(ccy=np.where(odd, "usd", "USD"), status=frame["status"].mask(odd, frame["status"].str.title()))
    config = CONFIG | {"fields": WITH_STATUS["fields"] | {"currency": "ccy"}}
    pd.testing.assert_frame_equal(replay(mixed, config).scores, replay(frame, config).scores)


def test_keys_keep_their_case(calm):
    frame = calm[:5000].assign(card=np.where(calm.index[:5000] % 2, "a", "A"), amount=10.0)
    frame.loc[4000:4001, "amount"] = 5000
    assert {alert["key"] for alert in firing(replay(frame, CONFIG).alerts)} >= {"a", "A"}


@pytest.mark.parametrize("seconds_apart", [70, 200])
def test_sparse_random_arrivals_raise_no_bucket_alert(calm, seconds_apart):
    frame = calm[:8000]
    frame = frame.assign(ts=frame["ts"][0] + (frame["ts"] - frame["ts"][0]) * seconds_apart / 2)
    assert [alert["summary"] for alert in replay(frame, CONFIG).alerts if alert["kind"] == "bucket"] == []


def test_a_window_may_be_longer_than_the_presets_time_between_refits(calm):
    config = CONFIG | {"detectors": [{"kind": "half_space_trees", "window": 50_000}]}
    assert replay(calm[:2000], config).scores["score"].notna().any()
