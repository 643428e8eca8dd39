import io

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier

from detectors.models import classifiers
from monitor import Monitor, replay
from monitor.fraud.labels import event_store
from monitor.pipeline.pipeline import Pipeline
from monitor.state import format
from tests.streams import alerts_on, firing, planted, scores_of, shop_config

COLUMN = shop_config({"column": "fraud", "delay": "1d"})
REPORTS = {"reports": {"verdict": "verdict", "time": "at"}, "delay": "1d"}


@pytest.fixture(scope="module")
def skimmed(shop):
    """Every few days a merchant is compromised for a week. Its events look like any others."""
    day, merchant = (shop["ts"] - shop["ts"][0]).dt.days, shop["merchant"].str[1:].astype(int)
    return shop.assign(fraud=((merchant % 8 == 0) & (day - merchant // 4 + 3).between(0, 6)).astype(int))


@pytest.fixture(scope="module")
def backtested(skimmed):
    return replay(skimmed, COLUMN)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(event_store, "BLOCK", 1000)


def reports(frame, after, verdict="fraud"):
    return pd.DataFrame({"id": frame["id"], "at": frame["ts"] + pd.Timedelta(after), "verdict": verdict})


def frauds_known(live):
    """Of all merchants, once one more event has come."""
    live.process({"id": None, "ts": "2024-01-30 20:00", "card": "c1", "merchant": "m1", "amount": 40})
    return int(live._pipeline.scorer.supervised.risks["merchant"].entities["spell"].sum())


@pytest.mark.parametrize("kind", ["gradient_boosting", "logistic"])
@pytest.mark.slow
def test_labels_teach_what_no_detector_can_see(skimmed, backtested, kind):
    result = backtested if kind != "logistic" else replay(skimmed, shop_config(COLUMN["labels"] | {"classifier": kind}))
    truth, scores = skimmed["fraud"][6000:], result.scores[6000:]
    assert metrics.average_precision_score(truth, scores["score"]) > 0.4
    assert metrics.average_precision_score(truth, scores["score_zscore"].fillna(0)) < 0.1


def test_the_alert_names_the_feature_and_the_entity(skimmed):
    alerts = firing(replay(skimmed, COLUMN | {"alerts": {"rate": 0.01}}).alerts)
    taught = [alert for alert in alerts if alert["reasons"][0]["detector"] == "classifier"]
    of_merchants = [
        each for each in taught if each["reasons"][0]["field"] == "frauds of merchant" and each["key"][0] == "m"
    ]
    assert len(of_merchants) >= 5


@pytest.mark.slow
def test_no_label_is_used_before_its_delay_has_passed(skimmed, backtested):
    cut = skimmed["ts"][8000]
    flipped = skimmed.assign(fraud=np.where(skimmed["ts"] >= cut, 1 - skimmed["fraud"], skimmed["fraud"]))
    same = (replay(flipped, COLUMN).scores["score"] == backtested.scores["score"])[250:]
    before = skimmed["ts"][250:] < cut + pd.Timedelta("1D")
    assert same[before].all()
    assert not same[~before].all()


@pytest.mark.slow
def test_batches_and_restores_change_nothing(skimmed, backtested, tmp_path):
    live, results = Monitor(COLUMN), []
    live._pipeline = Pipeline(live.config, location=str(tmp_path))
    for start in range(0, len(skimmed), 701):
        results += [live.process(part) for part in (skimmed[start : start + 1], skimmed[start + 1 : start + 701])]
        file = io.BytesIO()
        format.write(live._pipeline.state(), file)
        live._pipeline.scorer.flush()
        live._pipeline = Pipeline(live.config, location=str(tmp_path))
        live._pipeline.restore(format.read(file, "the state").state)
    scores = pd.concat([result.scores for result in results], ignore_index=True)
    pd.testing.assert_frame_equal(scores, backtested.scores, check_exact=True)
    assert [alert for result in results for alert in result.alerts] == backtested.alerts


@pytest.mark.slow
def test_a_file_of_frauds_alone_teaches_what_a_column_does(skimmed, tmp_path):
    skimmed.loc[skimmed["fraud"] == 1, ["id"]].to_csv(tmp_path / "frauds.csv", index=False)
    result = replay(
        skimmed.drop(columns="fraud"), shop_config({"reports": {"file": tmp_path / "frauds.csv"}, "delay": "1d"})
    )
    expected = replay(skimmed.replace({"fraud": {0: np.nan}}), COLUMN)
    pd.testing.assert_frame_equal(result.scores, expected.scores, check_exact=True)
    pd.testing.assert_frame_equal(result.backtest.by_score, expected.backtest.by_score)


@pytest.mark.slow
def test_timed_reports_give_one_answer_at_any_batch_size(skimmed, tmp_path):
    frauds = skimmed[skimmed["fraud"] == 1]
    timed = [reports(frauds[::2], "2h"), reports(frauds[1::2], "3D"), reports(frauds[::9], "4D", "genuine")]
    pd.concat([*timed, timed[0]]).to_csv(tmp_path / "reports.csv", index=False)
    config = shop_config(REPORTS | {"reports": REPORTS["reports"] | {"file": tmp_path / "reports.csv"}})
    first, second = (replay(skimmed, config, batch_size=size).scores for size in (97, 20_000))
    pd.testing.assert_frame_equal(first, second, check_exact=True)
    assert first["score_classifier"].notna().any()


def test_a_late_chargeback_corrects_once_and_can_be_taken_back(shop):
    live, early = Monitor(shop_config(REPORTS | {"horizon": "20d"})), shop[shop["merchant"] == "m50"]
    live.process(shop)
    in_time, too_old = early[early["ts"].dt.day == 15][:1], early[:1]
    live.report(pd.concat([reports(in_time, "10D"), reports(in_time, "11D"), reports(too_old, "25D")]))
    assert frauds_known(live) == 1
    live.report(reports(in_time, "12D", "genuine"))
    assert frauds_known(live) == 0


def test_only_the_newest_events_are_held_in_memory(shop):
    live = Monitor(shop_config(REPORTS | {"horizon": "10d"}))
    live.process(shop)
    state = live._pipeline.scorer.supervised.event_store.state()
    assert len(state["records"]) <= 1000
    assert len(state["names"]) <= 5


@pytest.mark.parametrize("by", ["column", "report"])
def test_an_alert_marked_genuine_quiets_like_events_on_that_card_alone(shop, by):
    frame = planted(shop.assign(fraud=0), "2024-01-20 12:00", card="c1", merchant="m1", amount=900, name="first")
    frame = planted(
        frame, "2024-01-25 12:00", 3, "2h", card=["c1", "c2", "c1"], merchant="m2", amount=[950, 950, 20_000]
    )
    if by == "column":
        result = replay(frame, COLUMN)
    else:
        live, later = Monitor(shop_config(REPORTS | {"delay": "30d"})), frame["ts"] > "2024-01-21"
        assert alerts_on(live.process(frame[~later]), "first")
        live.report(reports(frame[frame["id"] == "first0"], "1h", "genuine"))
        result = live.process(frame[later])
    assert [alert["event_id"] for alert in alerts_on(result)] == ["x1", "x2"]


def test_known_fraud_stays_out_of_the_baseline(shop):
    frame = planted(
        shop.assign(fraud=0), "2024-01-05 09:00", 150, "2h", "spree", card="c1", merchant="m1", amount=400, fraud=1
    )
    frame = planted(frame, "2024-01-28 12:00", card="c1", merchant="m1", amount=4000)
    labelled, unlabelled = (alerts_on(replay(frame, config))[0] for config in (COLUMN, shop_config()))

    def expected(alert):
        return next(reason["expected"] for reason in alert["reasons"] if reason["text"].endswith("for this card"))

    assert expected(labelled) == pytest.approx(40, rel=0.15)
    assert expected(unlabelled) > 55


def test_with_few_labels_the_unsupervised_score_stands(shop):
    frame = shop.assign(fraud=np.where(shop.index % 1000 == 0, 1, np.nan))  # a 0 would override its card's next flag
    labelled, unlabelled = replay(frame, COLUMN).scores, replay(frame, shop_config()).scores
    assert labelled["score_classifier"].isna().all()
    follow_ups = labelled["flagged"] & ~unlabelled["flagged"]  # of a confirmed fraud
    assert follow_ups.sum() < 2 * frame["fraud"].sum()
    assert labelled["score"][~follow_ups].corr(unlabelled["score"]) > 0.99


def test_an_attack_that_no_label_has_shown_still_alerts(skimmed):
    frame = planted(skimmed, "2024-01-28 12:00", card="c1", merchant="m1", amount=9000, fraud=0)
    result = replay(frame, COLUMN)
    assert result.scores["score_classifier"][-100:].notna().all()
    assert alerts_on(result)[0]["reasons"][0]["field"] == "amount"
    assert scores_of(result, frame) > 3


def test_the_backtest_equals_scikit_learn(skimmed, backtested):
    scored = backtested.scores.assign(truth=skimmed["fraud"], amount=skimmed["amount"]).dropna(subset="score")
    truth, whole = scored["truth"], backtested.backtest.by_score.loc["score"]
    assert whole["auc"] == pytest.approx(metrics.roc_auc_score(truth, scored["score"]), abs=1e-3)
    assert whole["average_precision"] == pytest.approx(
        metrics.average_precision_score(truth, scored["score"]), abs=1e-3
    )
    assert whole["precision"] == pytest.approx(metrics.precision_score(truth, scored["flagged"]))
    assert whole["recall"] == pytest.approx(metrics.recall_score(truth, scored["flagged"]))
    assert whole["amount_caught"] == pytest.approx(scored["amount"][scored["flagged"] & (truth == 1)].sum())
    assert backtested.backtest.by_rate["recall"].is_monotonic_increasing


def test_card_precision_counts_a_caught_card_once(skimmed):
    result = replay(skimmed, shop_config(COLUMN["labels"] | {"top_cards": 5}))
    caught, daily = set(), []
    for _, rows in skimmed.assign(score=result.scores["score"]).groupby(skimmed["ts"].dt.date):
        top = rows[~rows["card"].isin(caught)].groupby("card")[["score", "fraud"]].max().nlargest(5, "score")
        caught |= set(top.index[top["fraud"] == 1])
        daily.append(top["fraud"].sum() / 5)
    assert result.backtest.by_score.loc["score", "card_precision"] == pytest.approx(np.mean(daily), abs=0.015)


def test_the_command_prints_the_backtest(skimmed, cli, config_file):
    skimmed.assign(fraud=np.where(skimmed["fraud"], "Yes", "no")).to_csv("history.csv", index=False)
    printed = cli("replay", "history.csv", "-c", config_file(COLUMN)).stdout
    assert all(words in printed for words in ("alerts a day", "AUC", "classifier", "0.001 (set)", "caught"))


def test_boosted_trees_score_as_scikit_learn_does(monkeypatch):
    random, fitted = np.random.default_rng(0), []
    values = random.normal(size=(3000, 4)).astype(np.float32)
    positive = values[:, 0] * values[:, 1] + random.normal(size=3000) > 1
    fit = HistGradientBoostingClassifier.fit
    monkeypatch.setattr(
        HistGradientBoostingClassifier, "fit", lambda *given, **more: fitted.append((fit(*given, **more), given[1]))
    )
    ours = classifiers.GradientBoosting()
    ours.fit(values, positive, np.ones(3000))
    ((theirs, bins),) = fitted
    np.testing.assert_allclose(ours.log_odds(values), theirs.decision_function(bins), atol=1e-4)


def test_an_alert_that_nobody_has_reported_yet_vouches_for_nothing(shop):
    frame = planted(shop, "2024-01-20 12:00", card="c1", merchant="m1", amount=900, name="first")
    frame = planted(frame, "2024-01-25 12:00", card="c1", merchant="m1", amount=900)
    assert alerts_on(replay(frame, shop_config(REPORTS)))


def test_a_burst_marked_genuine_quiets_the_next_on_that_card_alone(shop):
    frame = shop.assign(fraud=0)
    for day, name, card in ((20, "first", "c1"), (25, "like", "c1"), (26, "other", "c2")):
        frame = planted(frame, f"2024-01-{day} 12:00", 7, "30s", name, card=card, merchant=None, amount=40)
    result = replay(frame, COLUMN)
    assert [bool(alerts_on(result, name)) for name in ("first", "like", "other")] == [True, False, True]


def test_two_wrong_times_bring_no_label_early(skimmed):
    frame, config = skimmed[:2000].copy(), shop_config({"column": "fraud", "delay": "7d"})
    frame.loc[[1000, 1001], "ts"] += pd.Timedelta("20D")
    first, second = (Monitor(config).process(frame.assign(fraud=label)).scores for label in (0, 1))
    pd.testing.assert_frame_equal(first, second)


def test_a_genuine_verdict_ends_the_incident_so_that_the_next_is_told(shop):
    frame = planted(shop, "2024-01-20 12:00", 2, "5min", card="new", merchant="m1", amount=[3000, 40_000])
    live, later = Monitor(shop_config(REPORTS)), frame["ts"] > "2024-01-20 12:01"
    live.process(frame[~later])
    live.report(reports(frame[frame["id"] == "x0"], "0s", "genuine"))
    resolved, again = [alert for alert in live.process(frame[later]).alerts if alert["key"] == "new"][:2]
    assert resolved["summary"].startswith("Resolved, marked genuine")
    assert (again["status"], again["event_id"]) == ("firing", "x1")
