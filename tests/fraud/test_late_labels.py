"""Labels that are late, few, many, or from several sources."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from monitor import Monitor, replay
from monitor.fraud.labels.delay import ReportingDelay
from monitor.fraud.labels.reports import filed_reports
from monitor.runtime.configure import load_config
from monitor.runtime.live import report_feed
from tests.fraud.online_payments import chargebacks, config_with, online_payments
from tests.streams import alerts_on, planted, shop_config

pytestmark = pytest.mark.slow

COLUMN = {"column": "is_fraud"}


def test_the_delay_is_learned_though_young_frauds_have_had_only_quick_reports():
    random = np.random.default_rng(0)
    ages, waits = random.integers(12_000, size=4000), random.integers(2000, 9000, size=4000)
    seen = waits < ages
    assert np.median(waits[seen]) < 4900
    shares = ReportingDelay(waits[seen], ages[seen]).reported_by(np.array([1000, 5500, 9000]))
    assert shares == pytest.approx([0, 0.5, 1], abs=0.04)


def test_a_backlog_of_reports_says_nothing_of_the_delay():
    ages = np.repeat(np.arange(1, 50), 20)
    assert (ReportingDelay(ages, ages).reported_by(ages) == 1).all()


@pytest.mark.parametrize("delay", ["7d", "90d"])
def test_late_chargebacks_are_learned_from_and_the_rate_holds(delay, tmp_path):
    payments = online_payments(16_000, days=250, fraud_share=0.03)
    chargebacks(payments, 20, 90).to_csv(tmp_path / "reports.csv", index=False)
    config = config_with({"reports": {"file": tmp_path / "reports.csv", "time": "at"}, "delay": delay})
    result = replay(payments.drop(columns="is_fraud"), config | {"alerts": {"rate": 0.005}})
    flagged, fraud = result.scores["flagged"][11_000:], payments["is_fraud"][11_000:] == 1
    assert flagged[fraud].mean() > 0.7
    assert flagged[~fraud].mean() < 2 * 0.005
    assert any(f"reported within {days} d," in result.backtest.notes[0] for days in range(50, 61))


def test_alerts_that_nobody_judges_are_not_taken_for_genuine():
    payments = online_payments(8000, days=100, fraud_share=0.02)
    payments.loc[payments["is_fraud"] == 1, "amount"] *= 30
    config = config_with({"reports": {"verdict": "is_fraud"}}) | {"alerts": {"rate": 0.005}}
    monitor = Monitor(config | {"rules": [{"name": "large", "when": "amount > 400"}]})
    for start in range(0, 7000, 1000):
        events = payments[start : start + 1000]
        alerts = events[monitor.process(events.drop(columns="is_fraud")).scores["flagged"].to_numpy()]
        monitor.report(alerts[["id", "is_fraud"]][::2])
    later = payments[7000:]
    surprise = monitor.process(later.drop(columns="is_fraud")).scores["score_classifier"].to_numpy()
    by_the_classifier = surprise > monitor.config.alerts.threshold
    assert by_the_classifier[later["is_fraud"] == 1].mean() > 0.7  # under a half if they are
    assert by_the_classifier[later["is_fraud"] == 0].mean() < 0.02


def test_verdicts_on_the_top_alerts_alone_lose_none_of_the_other_frauds():
    payments = online_payments(8000, days=100, fraud_share=0.03)
    fraud = payments["is_fraud"] == 1
    payments.loc[fraud, "amount"] *= np.geomspace(5, 3000, 10)[np.arange(fraud.sum()) % 10]
    config = config_with({"reports": {"verdict": "is_fraud"}}) | {"alerts": {"rate": 0.02}}
    judged, unjudged = Monitor(config), Monitor(config)
    for start in range(0, 8000, 1000):
        events = payments[start : start + 1000]
        scores, without = (each.process(events.drop(columns="is_fraud")).scores for each in (judged, unjudged))
        alerts = events.assign(score=scores["score"].to_numpy())[scores["flagged"].to_numpy()]
        judged.report(alerts.nlargest(len(alerts) // 3, "score")[["id", "is_fraud"]])
    assert scores["score_classifier"].notna().all()
    is_fraud = fraud[7000:].to_numpy()
    assert scores["flagged"][is_fraud].sum() >= without["flagged"][is_fraud].sum()


def test_a_file_of_reports_shows_whether_its_dates_are_day_first(tmp_path):
    (tmp_path / "reports.csv").write_text("id,at\nt1,03/02/2026\nt2,25/02/2026\n")
    config = load_config(config_with({"reports": {"file": tmp_path / "reports.csv", "time": "at"}}))
    assert pd.to_datetime(filed_reports(config)["time"], unit="us").strftime("%b %d").tolist() == ["Feb 03", "Feb 25"]


def test_a_small_stream_keeps_its_few_frauds():
    payments = online_payments(3000, days=450, fraud_share=0.03)  # some 22 in 16 weeks
    scores = replay(payments, config_with(COLUMN)).scores[2000:]
    assert average_precision_score(payments["is_fraud"][2000:], scores["score"]) > 0.75


def test_common_fraud_is_flagged_at_a_small_rate_and_a_larger_is_recommended():
    payments = online_payments(5000, days=60, fraud_share=0.15)
    result = replay(payments, config_with(COLUMN) | {"alerts": {"rate": 0.00001}})
    flagged, fraud = result.scores["flagged"][2500:], payments["is_fraud"][2500:] == 1
    assert flagged[fraud].mean() > 0.7
    assert fraud[flagged].mean() > 0.9
    assert result.backtest.recommended_rate > 0.00001
    assert "assumed to be known 7 d after" in result.backtest.notes[0]
    assert result.backtest.notes[-1].startswith("Recommended: alerts.rate 0.0")


def test_the_rate_table_says_what_that_rate_would_do_with_rules_too():
    payments = online_payments(3000, days=30, fraud_share=0.05)
    config = config_with(COLUMN) | {"rules": [{"field": "amount", "above": 400}]}
    backtest = replay(payments, config | {"alerts": {"rate": 0.01}}).backtest
    at_that_rate = replay(payments, config | {"alerts": {"rate": 0.00001}}).backtest.by_score.loc["score"]
    for figure in ("precision", "recall", "flags_a_day"):
        assert backtest.by_rate.loc[0.00001, figure] == pytest.approx(at_that_rate[figure], rel=0.03)
    assert 0 < backtest.by_score.loc["classifier", "scored"] < backtest.by_score.loc["score", "scored"]


@pytest.mark.parametrize("with_classifier", [False, True])
@pytest.mark.parametrize("taken_back", [False, True])
def test_a_card_that_was_just_confirmed_as_fraud_pays_again(shop, with_classifier, taken_back):
    frame = shop.assign(fraud=(shop["merchant"] == "m50") & with_classifier)
    frame = planted(frame, "2024-01-28 12:00", card="c1", merchant="m1", amount=40, fraud=False, name="stolen")
    frame = planted(frame, "2024-01-28 12:10", card="c1", merchant="m1", amount=40, fraud=False)
    live = Monitor(shop_config({"column": "fraud", "reports": {"verdict": "verdict"}, "delay": "1d"}))
    later = frame["ts"] > "2024-01-28 12:00"
    assert live.process(frame[~later]).scores["score_classifier"].notna().any() == with_classifier
    live.report(pd.DataFrame({"id": "stolen0", "verdict": ["fraud", "genuine"] if taken_back else ["fraud"]}))
    alerts = alerts_on(live.process(frame[later]))
    assert len(alerts) == (0 if taken_back else 1)
    assert all("after a confirmed fraud 10 min before" in alert["summary"] for alert in alerts)


def test_several_sources_teach_what_one_does(tmp_path):
    payments = online_payments(3000, days=40, fraud_share=0.05)
    reports = chargebacks(payments, 1, 5)
    (tmp_path / "folder").mkdir()
    (tmp_path / "day-empty.csv").touch()
    reports.to_csv(tmp_path / "all.csv", index=False)
    reports[0::3].to_parquet(tmp_path / "folder/some.parquet")
    reports[1::3].set_axis(["tx", "when"], axis=1).to_csv(tmp_path / "analysts.csv", index=False)
    for day, part in reports[2::3].groupby(reports["at"].dt.isocalendar().week):
        part.to_csv(tmp_path / f"day-{day}.csv", index=False)
    several = [
        {"file": [tmp_path / "folder", tmp_path / "day-*.csv"], "time": "at"},
        {"file": tmp_path / "analysts.csv", "id": "tx", "time": "when"},
    ]
    one = {"file": tmp_path / "all.csv", "time": "at"}
    first, second = (replay(payments, config_with({"reports": each})).scores for each in (several, one))
    assert first["score_classifier"].notna().any()
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_a_topic_and_daily_files_are_followed_across_a_restart(in_an_empty_folder, mock_broker, monkeypatch):
    monkeypatch.setattr(report_feed, "_FILE_SECONDS", 0)
    mock_broker.produce(mock_broker.topic(name="verdicts"), [b'{"tx": "t0"}'])
    sources = [{"topic": "verdicts", "id": "tx"}, {"file": "day-*.csv"}]
    config = load_config(config_with({"reports": sources}) | {"source": mock_broker.source("events")})
    feed = report_feed.ReportFeed(config, None)
    assert len(feed.take()) == 1
    Path("day-1.csv").write_text("id\nt1\nt")
    assert len(feed.take()) == 0
    Path("day-1.csv").write_text("id\nt1\nt2\n")
    assert len(feed.take()) == 2
    feed.close()

    Path("day-1.csv").write_text("id\nt1\nt2\nt3\n")
    Path("day-2.csv").write_text("id\nt4\n")
    feed = report_feed.ReportFeed(config, feed.position)
    assert len(feed.take()) == 2
    assert len(feed.take()) == 0
    feed.close()
