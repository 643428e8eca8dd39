"""Fraud that shows without labels."""

import numpy as np
import pandas as pd
import pytest

from monitor import replay
from tests.streams import ONE_CARD, alerts_on, planted, rows_of, scores_of, series, shop_config

NOON, CONFIG = "2024-01-28 12:00", shop_config()
MANY_CARDS = [f"c{each}" for each in range(20)]


def test_a_cent_more_than_a_steady_charge_is_no_alert():
    assert rows_of(replay(series([9.99] * 300, 10.0, 999).assign(card="c"), ONE_CARD), "alert") == [301]


def test_a_new_card_is_judged_against_the_population_and_the_alert_says_so(shop):
    (alert,) = alerts_on(replay(planted(shop, NOON, card="new", amount=8000), CONFIG))
    assert "in the population" in alert["summary"]
    assert alert["reasons"][0]["expected"] == pytest.approx(40, rel=0.1)


def test_card_testing_is_one_incident_on_the_merchant(shop):
    alerts = alerts_on(replay(planted(shop, NOON, 20, "6s", card=MANY_CARDS, merchant="m103", amount=0.5), CONFIG))
    assert {(alert["key"], alert["incident"]) for alert in alerts} == {("m103", alerts[0]["id"])}
    assert "a burst on this merchant" in alerts[-1]["summary"]


def test_amounts_are_compared_within_their_currency(shop):
    in_yen = shop["card"].str[1:].astype(int) >= 70
    frame = shop.assign(ccy=np.where(in_yen, "JPY", "EUR"), amount=shop["amount"] * np.where(in_yen, 125, 1))
    frame = planted(frame, NOON, 2, "2h", card="c1", merchant="m1", amount=5000, ccy=["JPY", "EUR"])
    assert [alert["event_id"] for alert in alerts_on(replay(frame, shop_config(currency="ccy")))] == ["x1"]


def test_declines_on_one_device_alert_and_ignored_errors_do_not(shop):
    random = np.random.default_rng(0)
    frame = shop.assign(device="d" + shop["card"], result=random.choice(["ok", "declined"], len(shop), p=[0.96, 0.04]))
    config = shop_config(entities=["device"], status="result") | {"statuses": {"ignore": ["Error"]}}
    attempts = {"count": 6, "every": "20s", "card": MANY_CARDS[:6], "device": "new"}
    declined, failed = (replay(planted(frame, NOON, result=each, **attempts), config) for each in ("declined", "error"))
    assert {alert["key"] for alert in alerts_on(declined)} == {"new"}
    assert "declines in short order on this device" in alerts_on(declined)[-1]["summary"]
    assert alerts_on(failed) == []


def test_a_rare_status_that_means_approval_is_no_decline(shop):
    kinds = np.random.default_rng(0).choice(["approved", "Settled", "refunded"], len(shop), p=[0.9, 0.07, 0.03])
    config = shop_config(status="result")
    mixed, plain = (replay(shop.assign(result=each), config) for each in (kinds, "approved"))
    pd.testing.assert_frame_equal(mixed.scores, plain.scores)


def test_a_status_in_the_config_is_read_as_a_cell_is(shop):
    def scores(status):
        config = shop_config(status="result") | {"statuses": {"approved": [status]}}
        return replay(shop[:500].assign(result=status), config).scores

    pd.testing.assert_frame_equal(scores("code\xa000"), scores("code 00"))


def test_impossible_travel_alerts_and_a_flight_does_not(shop):
    frame = planted(shop.assign(lat=52.5, lon=13.4), "2024-01-28 20:30", card="c1", merchant="m1", name="home")
    new_york, config = (
        {"card": "c1", "merchant": "m1", "lat": 40.7, "lon": -74.0},
        shop_config(latitude="lat", longitude="lon"),
    )
    (alert,) = alerts_on(replay(planted(frame, "2024-01-28 21:00", **new_york), config))
    assert "impossible travel: 6,386 km from where this card was 30 min before" in alert["summary"]
    assert alerts_on(replay(planted(frame, "2024-01-29 08:00", **new_york), config)) == []


@pytest.mark.parametrize(
    ("when", "merchant", "words"),
    [("2024-01-28 03:00", "m1", "an unusual hour"), (NOON, "m60", "m60 is new to this card")],
)
def test_an_unusual_hour_or_a_new_merchant_adds_to_an_odd_amount(shop, when, merchant, words):
    usual = planted(shop, NOON, card="c1", merchant="m1", amount=110)
    unusual = planted(shop, when, card="c1", merchant=merchant, amount=110)
    result = replay(unusual, CONFIG)
    assert scores_of(result, unusual) > scores_of(replay(usual, CONFIG), usual) + 0.1
    assert words in alerts_on(result)[0]["summary"]


def test_odd_events_close_together_weigh_more_than_one(shop):
    frame = planted(shop, NOON, 3, "2h", card="c1", merchant="m1", amount=92)
    first, _, third = scores_of(replay(frame, CONFIG), frame)
    assert first < 3 < third


def test_refunds_zeros_and_missing_fields_are_ordinary(shop):
    frame = planted(shop, NOON, 4, "2h", card="c1", merchant=["m1", "m1", None, "m1"], amount=[-40, 0, 40, 40])
    assert (scores_of(replay(frame, CONFIG), frame) < 1.5).all()


def test_card_testing_shows_at_a_merchant_never_seen_before(shop):
    frame = planted(shop[:2000], "2024-01-05 12:00", 20, "6s", card=MANY_CARDS, merchant="new", amount=0.5)
    assert {alert["key"] for alert in alerts_on(replay(frame, CONFIG))} == {"new"}


def test_an_event_without_a_currency_is_taken_to_be_in_its_cards(shop):
    frame = planted(shop.assign(ccy="EUR"), NOON, card="c1", merchant="m1", amount=400_000, ccy=None)
    assert alerts_on(replay(frame, shop_config(currency="ccy")))


def test_a_rare_currency_is_judged_on_its_own_level(shop):
    in_yen = shop.index % 200 == 0
    frame = shop.assign(ccy=np.where(in_yen, "JPY", "EUR"), amount=shop["amount"] * np.where(in_yen, 125, 1))
    assert replay(frame, shop_config(currency="ccy")).scores["flagged"][in_yen].sum() <= 1


@pytest.mark.parametrize("rounding", ["h", "D"])
def test_coarse_times_raise_no_bucket_alert(shop, rounding):
    frame = shop.assign(ts=pd.date_range("2024-01-01", periods=len(shop), freq="4min").floor(rounding))
    assert "bucket" not in {alert["kind"] for alert in replay(frame, CONFIG).alerts}


def test_an_outage_is_one_bucket_incident(shop):
    seconds = np.sort(np.random.default_rng(0).uniform(0, 21_600, len(shop)))
    frame = shop.assign(ts=1_704_067_200 + seconds)[(seconds < 14_400) | (seconds > 15_600)]
    alerts = [alert for alert in replay(frame, CONFIG).alerts if alert["kind"] == "bucket"]
    assert (alerts[0]["time"], alerts[-1]["status"]) == ("2024-01-01T04:00:00Z", "resolved")
    assert len({alert["incident"] for alert in alerts}) == 1


def test_spending_that_is_written_as_negative_scores_the_same(shop):
    frame = planted(shop, NOON, card="c1", amount=900)
    positive, negative = (replay(frame.assign(amount=frame["amount"] * sign), CONFIG) for sign in (1, -1))
    pd.testing.assert_frame_equal(negative.scores, positive.scores)


def test_events_that_share_a_date_are_no_burst(shop):
    seldom = shop.assign(ts=pd.Timestamp("2024-01-01") + (shop["ts"] - pd.Timestamp("2024-01-01")) * 10)
    result = replay(seldom.assign(ts=seldom["ts"].dt.floor("D")), CONFIG)
    assert not any("burst" in alert["summary"] for alert in result.alerts if alert["kind"] == "event")


def texts_of(alerts):
    return [reason["text"] for alert in alerts for reason in alert["reasons"]]


def test_a_weekly_payment_to_one_supplier_is_learned(shop):
    longer = shop.assign(ts=shop["ts"][0] + (shop["ts"] - shop["ts"][0]) * 3)
    frame = planted(longer, "2024-01-15 12:00", 10, "7D", card="c1", merchant="supplier", amount=10_000)
    frame = planted(frame, "2024-03-25 12:00", name="other", card="c1", merchant="m1", amount=10_000)
    result = replay(frame, CONFIG)
    assert (scores_of(result, frame) > 3).tolist() == [True] * 3 + [False] * 7
    assert alerts_on(result, "other")


def test_a_user_with_many_cards_is_flagged_among_one_time_buyers(shop):
    buyers = shop[::4].assign(user="u" + shop["id"], card="c" + shop["id"])
    cards = [f"stolen{each}" for each in range(31)]
    frame = planted(buyers, "2024-01-22 12:00", 31, "4h", user="many", card=cards, amount=40)
    alerts = alerts_on(replay(frame, shop_config(key="user", entities=["card"])))
    assert {alert["key"] for alert in alerts} == {"many"}
    assert any("new values of card on this user" in text for text in texts_of(alerts))


def test_a_device_that_many_cards_share_is_at_fault(shop):
    frame = shop.assign(device="d" + shop["card"])
    frame = planted(frame, "2024-01-27 09:00", 15, "40min", card=MANY_CARDS[:15], device="ring", merchant=None)
    alerts = alerts_on(replay(frame, shop_config(entities=["device"])))
    assert {alert["key"] for alert in alerts} == {"ring"}
    assert any("new values of card on this device (ring)" in text for text in texts_of(alerts))


def test_a_repeated_odd_amount_is_a_reason(shop):
    seldom = shop[::6]  # where cards pay several times a day, like amounts often follow each other by chance
    result = replay(planted(seldom, NOON, 4, "2h", card="c1", merchant="m1", amount=95), CONFIG)
    assert any("amount 95 is like the 95 on this card 2 h before" in text for text in texts_of(alerts_on(result)))


def test_a_card_number_in_a_reason_is_masked(shop):
    frame = shop.assign(pan="p" + shop["card"])
    frame = planted(frame, NOON, 15, "20s", card=MANY_CARDS[:15], pan="4111111111111111")
    texts = texts_of(alerts_on(replay(frame, shop_config(entities=["pan"]))))
    assert any("this pan (****1111)" in text for text in texts)
    assert not any("4111111111111111" in text for text in texts)


def test_a_first_payment_is_told_no_habit(shop):
    texts = texts_of(alerts_on(replay(planted(shop, "2024-01-28 03:00", card="new", amount=8000), CONFIG)))
    assert "03:00 is an unusual hour in the population" in texts
    assert not any("busiest" in text for text in texts)


def test_a_modest_bill_among_large_ones_is_not_tiny(shop):
    frame = shop.assign(amount=shop["amount"] * np.where(shop["merchant"] == "m50", 100, 1))
    frame = planted(frame, NOON, 6, "1h", card=MANY_CARDS[:6], merchant="m50", amount=150)
    assert not any("tiny" in text for text in texts_of(replay(frame, CONFIG).alerts))


def test_large_bills_of_varying_size_are_learned_but_a_far_larger_one_is_not(shop):
    longer = shop.assign(ts=shop["ts"][0] + (shop["ts"] - shop["ts"][0]) * 3)
    bills = [2400, 3100, 1500, 3800, 1100, 2600, 40_000]
    frame = planted(longer, "2024-01-15 12:00", 7, "9D", card="c1", merchant="supplier", amount=bills)
    assert (scores_of(replay(frame, CONFIG), frame) > 3).tolist()[3:] == [False, False, False, True]


def test_a_night_on_which_everyone_shops_is_no_attack(shop):
    cards = [f"c{each % 100}" for each in range(1500)]
    merchants = [f"m{each % 100 + each % 3}" for each in range(1500)]
    sale = planted(shop, "2024-01-28 00:00", 1500, "12s", card=cards, merchant=merchants, amount=40)
    assert (scores_of(replay(sale, CONFIG), sale) > 3).mean() < 0.02


def test_the_refund_of_a_large_charge_is_quiet_but_a_second_one_is_not(shop):
    frame = planted(shop, "2024-01-20 12:00", 3, "3D", card="c1", merchant="m1", amount=[1899.5, -1899.5, -1899.5])
    assert (scores_of(replay(frame, CONFIG), frame) > 3).tolist() == [True, False, True]
