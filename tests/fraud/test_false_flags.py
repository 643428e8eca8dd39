"""Genuine payments of unusual kinds are flagged at about the alert rate."""

import numpy as np
import pandas as pd
import pytest

from monitor import replay
from tests.streams import planted, scores_of, shop_config

CONFIG = shop_config()
CARDS = [f"c{each}" for each in range(100)]


@pytest.fixture(scope="module")
def with_airline(shop):
    """Of all payments, 3% are for flights, which cost 15 times as much and vary more."""
    random = np.random.default_rng(0)
    is_flight = random.random(len(shop)) < 0.03
    factor = np.where(is_flight, random.lognormal(np.log(15), 0.4, len(shop)), 1)
    return shop.assign(merchant=shop["merchant"].mask(is_flight, "airline"), amount=shop["amount"] * factor)


def test_a_dear_merchant_needs_no_category_and_a_far_larger_charge_there_is_still_flagged(with_airline):
    frame = planted(with_airline, "2024-01-28 12:00", card="c1", merchant="airline", amount=40_000)
    result = replay(frame, CONFIG)
    assert result.scores["flagged"].mean() < 0.002
    assert scores_of(result, frame) > 3


@pytest.mark.parametrize("merchant", ["m50", "new"])
def test_a_run_of_large_charges_does_not_make_a_merchant_dear(with_airline, merchant):
    frame = planted(with_airline, "2024-01-28 12:00", 100, "1min", card=CARDS, merchant=merchant, amount=600)
    assert (scores_of(replay(frame, CONFIG), frame) > 3).all()


def test_nor_does_it_at_a_merchant_with_one_ordinary_payment_long_ago(shop):
    frame = shop.copy()
    frame.loc[2000, "merchant"] = "shell"
    frame = planted(frame, "2024-01-28 12:00", 100, "1min", card=CARDS, merchant="shell", amount=600)
    assert (scores_of(replay(frame, CONFIG), frame) > 3).all()


def test_nor_do_hours_of_large_charges_in_a_fast_stream(shop):
    frame = pd.concat([shop] * 4, ignore_index=True)
    frame = frame.assign(id=frame.index.astype(str), ts=pd.date_range("2024-01-01", periods=len(frame), freq="1s"))
    frauds = frame.index[-16_000::200]
    frame.loc[frauds, ["merchant", "amount"]] = "shell", 1500.0
    assert replay(frame, CONFIG).scores["flagged"][frauds].all()


def test_nothing_is_sure_among_the_first_payments(shop):
    frame = shop[:40].copy()
    frame.loc[:4, "amount"] = [0.5, 0.6, 0.5, 0.7, 900]
    assert replay(frame, CONFIG).scores["score"].max() < 3


def test_a_start_with_no_amounts_does_not_make_the_first_ones_strange(shop):
    amounts = np.random.default_rng(0).lognormal(3, 1.5, 2500)
    amounts[:2000] = 0
    scores = replay(shop[:2500].assign(amount=amounts), CONFIG).scores
    assert scores["flagged"][2000:].sum() <= 2
