import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor import InputError, Monitor, replay
from monitor.decode.decoder import Decoder
from monitor.fraud.features.feature import Transactions
from monitor.fraud.features.windows import SlidingWindow
from monitor.runtime.configure import load_config
from monitor.sources.tables import TableSource
from monitor.stream.watermark import Watermark
from tests.streams import alerts_on, firing, planted, scores_of, shop_config

NOON = "2024-01-28 12:00"
EVENTS = st.lists(
    st.tuples(st.integers(0, 900), st.sampled_from("abc"), st.sampled_from("mn"), st.integers(-9, 99), st.booleans()),
    min_size=1,
    max_size=60,
)


@given(EVENTS, st.integers(1, 30))
@pytest.mark.parametrize("measure", [{}, {"sum": "amount"}, {"distinct": "merchant"}])
def test_a_window_equals_looking_back_through_the_events(measure, rows, batch_size):
    frame = pd.DataFrame(rows, columns=["gap", "card", "merchant", "amount", "declined"])
    frame = frame.assign(ts=1_700_000_000 + frame["gap"].cumsum(), id=frame.index)
    config = load_config(shop_config() | {"windows": {"w": {"by": "card", "over": "20m"} | measure}})
    decoder, window, clock = Decoder(config.fields), SlidingWindow("w", config.windows["w"], config), Watermark()
    found = []
    for start in range(0, len(frame), batch_size):
        part = frame[start : start + batch_size]
        events = decoder.decode(next(TableSource(part).batches(decoder.columns)))
        watermark = clock.advance(events.time)
        batch = Transactions(events, {}, part["declined"].to_numpy(), np.zeros(len(part), bool), watermark, "card")
        found += window.extract(batch, watermark).columns[0].tolist()
    for row, event in frame.iterrows():
        past = frame[: row + 1]
        past = past[(past["card"] == event["card"]) & (past["ts"] > event["ts"] - 1200)]
        spent = past["amount"][~past["declined"]].sum()
        assert found[row] == (spent if "sum" in measure else past["merchant"].nunique() if measure else len(past))


def test_a_limit_on_a_window_flags_the_entity_that_passes_it(shop):
    config = shop_config() | {
        "windows": {"cards_1h": {"by": "merchant", "over": "1h", "distinct": "card"}},
        "rules": [{"name": "crowd", "field": "cards_1h", "above": 7, "severity": "critical"}],
    }
    frame = planted(shop, NOON, 8, "8min", card=[f"c{each}" for each in range(8)], merchant="new")
    alert = alerts_on(replay(frame, config))[-1]
    assert (alert["event_id"], alert["key"], alert["severity"]) == ("x7", "new", "critical")
    assert alert["reasons"][0]["text"] == "cards_1h 8 is above the limit of 7 (rule crowd)"


def test_a_rule_holds_from_the_first_event_and_masks_a_denied_card(shop):
    config = shop_config() | {"rules": [{"field": "card", "deny": [4111111111111111]}]}
    (alert,) = firing(Monitor(config).process(shop[:3].assign(card=["4111111111111111", "b", "c"])).alerts)
    assert alert["summary"] == "card ****1111#0: card ****1111 is on the deny list."


def test_an_allowed_entity_is_quiet_unless_another_rule_is_broken(shop):
    config = shop_config() | {"rules": [{"field": "merchant", "allow": ["rent"]}, {"field": "amount", "above": 5000}]}
    config["alerts"] = {"direction": "down"}
    frame = planted(shop, NOON, 2, "1h", merchant="rent", amount=[4000, 6000])
    assert scores_of(replay(frame, config), frame).tolist() == [0, 4]
    assert [alert["event_id"] for alert in alerts_on(replay(frame, config))] == ["x1"]


def test_a_rule_on_an_unknown_field_is_refused():
    with pytest.raises(InputError, match=r"rules\[0\]\.field.*did you mean 'amount'"):
        load_config(shop_config() | {"rules": [{"field": "amout", "above": 1}]})


def test_a_late_event_does_not_empty_a_window(shop):
    config = shop_config() | {"windows": {"n": {"by": "card", "over": "10m"}}, "rules": [{"field": "n", "above": 5}]}
    frame = planted(shop[:1], NOON, 7, "20s", card="c")
    frame.loc[4, "ts"] -= pd.Timedelta("15min")
    assert [alert["event_id"] for alert in alerts_on(Monitor(config).process(frame))] == ["x6"]


def test_a_distinct_count_is_right_after_its_entity_was_evicted(shop):
    config = shop_config() | {"limits": {"keys": 3}, "rules": [{"field": "n", "above": 2}]}
    config["windows"] = {"n": {"by": "merchant", "over": "1h", "distinct": "card"}}
    frame = planted(shop[:1], "2024-01-02", 2, card=["a", "b"], merchant="m", name="before")
    frame = planted(frame, "2024-01-02 00:01", 9, merchant=[*"rstuvwxyz"], name="others")
    frame = planted(frame, "2024-01-03", 3, card=[*"abc"], merchant="m")
    assert [alert["event_id"] for alert in alerts_on(replay(frame, config))] == ["x2"]


def test_an_allowed_event_casts_no_suspicion_on_the_next(shop):
    frame = planted(shop, NOON, 2, "2h", card="c1", merchant=["rent", "m1"], amount=[4000, 80])
    assert alerts_on(replay(frame, shop_config() | {"rules": [{"field": "merchant", "allow": ["rent"]}]})) == []
