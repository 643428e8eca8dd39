"""The user's own columns, and learning without a key."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from monitor import replay
from monitor.decode.inference.guess import infer
from monitor.fraud.labels import event_store
from monitor.sources.opening import open_source
from tests.fraud.online_payments import FEATURES, config_with, online_payments
from tests.streams import firing, json_lines

pytestmark = pytest.mark.slow

COLUMN = {"column": "is_fraud", "delay": "1d"}
LATER = slice(2000, None)


@pytest.fixture(scope="module")
def payments():
    return online_payments(4000, days=30, fraud_share=0.04)


@pytest.fixture(scope="module")
def learned(payments):
    return replay(payments, config_with(COLUMN))


def later(measure, payments, result):
    return measure(payments["is_fraud"][LATER], result.scores["score"][LATER])


def test_features_make_the_classifier_accurate(payments, learned):
    assert later(average_precision_score, payments, learned) > 0.85
    assert later(average_precision_score, payments, replay(payments, config_with(COLUMN, features=[]))) < 0.2


def test_a_reason_names_the_events_own_value(payments, learned):
    events = payments.set_index("id")
    fields = set()
    for alert in firing(learned.alerts):
        for reason in alert["reasons"]:
            if reason["field"] in FEATURES:
                fields.add(reason["field"])
                value = events.loc[alert["event_id"], reason["field"]]
                assert str(reason["observed"]).removesuffix(".0") == str(value).removesuffix(".0") or pd.isna(value)
                assert reason["text"].startswith(f"{reason['field']} is ")
    assert fields == set(FEATURES)


def test_a_categorys_record_of_frauds_names_its_value(payments):
    config = config_with(COLUMN, features=["V1"], categories=["three_ds", "cvv_result"])
    texts = {reason["text"] for alert in firing(replay(payments, config).alerts) for reason in alert["reasons"]}
    assert any(text.startswith("cvv_result is N") for text in texts)
    assert not any(text.startswith(("this three_ds had", "this cvv_result had")) for text in texts)


@pytest.mark.parametrize("role", [{"features": ["x"]}, {"features": [], "values": ["amount", "x"]}], ids=str)
def test_a_column_whose_sign_is_the_label(payments, role):
    size = np.random.default_rng(0).uniform(1, 5, len(payments))
    frame = payments.assign(x=np.where(payments["is_fraud"], -size, size))
    assert later(roc_auc_score, frame, replay(frame, config_with(COLUMN, **role))) > 0.995


def test_large_numbers_are_told_apart(payments):
    days = np.where(payments["is_fraud"], 5, np.random.default_rng(0).choice([1, 2, 7], len(payments)))
    frame = payments.assign(gap_seconds=days * 86_400 + 0.5)
    assert later(roc_auc_score, frame, replay(frame, config_with(COLUMN, features=["gap_seconds"]))) > 0.995


def test_adding_a_feature_keeps_the_state_and_is_learned_from(payments, pipe, monkeypatch, caplog):
    monkeypatch.setattr(event_store, "BLOCK", 50)
    before, after = payments[:2200], payments[2200:]
    pipe(config_with(COLUMN, features=["V1"]), json_lines(before))
    pipe(config_with(COLUMN) | {"scores": {"parquet": "scores"}}, json_lines(after))
    scores = pd.read_parquet("scores")
    unchanged = replay(payments, config_with(COLUMN, features=["V1"])).scores[2200:]
    assert "has changed" not in caplog.text
    assert scores["score_classifier"][:20].tolist() == unchanged["score_classifier"][:20].tolist()
    truth = after["is_fraud"][-600:]
    with_more, without = (average_precision_score(truth, each["score"][-600:]) for each in (scores, unchanged))
    assert with_more > without + 0.2


def test_rules_may_name_features(payments):
    rules = [{"field": "cvv_result", "deny": ["N"]}, {"field": "V1", "below": -3}]
    frame = payments[:1000]
    flagged = replay(frame, config_with(None) | {"rules": rules}).scores["flagged"]
    assert flagged[(frame["cvv_result"] == "N") | (frame["V1"] < -3)].all()


@pytest.mark.parametrize("label", ["is_fraud", "has_cbk", "chargeback", "cbk", "disputed"])
def test_features_and_the_label_are_inferred(payments, label):
    frame = payments.assign(
        ip_country=payments["three_ds"].str[:2], chargeback_fee=payments["is_fraud"] * payments["V1"]
    )
    config = infer(open_source(frame.rename(columns={"is_fraud": label}))).config
    assert config["labels"] == {"column": label}
    assert config["fields"] == config_with(None, features=[*FEATURES, "ip_country"])["fields"]


def test_a_councils_purchase_cards_get_their_roles(payments):
    names = {"ts": "TRANS DATE", "amount": "ORIGINAL GROSS AMT", "card": "CARD NUMBER"}
    frame = payments[list(names)].rename(columns=names)
    frame["ORIGINAL CUR"] = np.where(payments["is_fraud"], "EUR", "GBP")
    assert infer(open_source(frame)).config["fields"]["currency"] == "ORIGINAL CUR"


def test_a_stream_with_no_key_learns_from_its_labels():
    random = np.random.default_rng(0)
    fraud = random.random(6000) < 0.03
    frame = pd.DataFrame(random.normal(size=(6000, 6)), columns=[f"V{each}" for each in range(1, 7)])
    frame.loc[fraud, "V3"] = random.normal(1.2, 0.02, fraud.sum())  # nothing that an outlier detector would see
    frame.insert(0, "Time", np.cumsum(random.exponential(20, 6000)).round())
    frame = frame.assign(Amount=random.lognormal(3, 1, 6000).round(2), Class=fraud.astype(int))
    result = replay(frame)
    assert result.config.preset == "records"
    assert average_precision_score(fraud[3000:], result.scores["score"][3000:]) > 0.4
    assert "known by the next row" in result.backtest.notes[0]
    in_pieces = replay(frame, batch_size=333)
    pd.testing.assert_frame_equal(in_pieces.scores, result.scores, check_exact=True)
    assert in_pieces.alerts == result.alerts
