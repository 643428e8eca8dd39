"""Quality on public tables, payments and forecasts, through the public interface, with default settings.

MONITOR_DATA=FOLDER python -m benchmarks.quality tabular tabular_more m4 false_alarms false_alarms_on_tables
MONITOR_DATA=FOLDER python -m benchmarks.quality fraud fraud_one_week fraud_unlabelled payments_unlabelled birmingham
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks import scoring
from benchmarks.datasets import DATA, HANDBOOK, LABELS, PAYMENTS, read_m4, read_tables
from benchmarks.printing import show
from benchmarks.replays import run
from monitor import forecast, replay


def labelled_tables(tables, **settings):
    def by_monitor(values):
        return run(values, {"preset": "records", "fields": {"values": list(values)}} | settings)[0]

    return ranking_of_tables(tables, by_monitor)


def ranking_of_tables(tables, scorer):
    """Each table is shuffled, cut to 100,000 rows and streamed once; the first 1,000 rows are warm-up."""
    auc, precision = {}, []
    for name, table in tables.items():
        table = table.sample(frac=1, random_state=0).head(100_000)
        score = scorer(table.drop(columns="label"))[1000:]
        auc[name] = roc_auc_score(table.label.iloc[1000:], score)
        precision.append(average_precision_score(table.label.iloc[1000:], score))
    return auc | {"mean_auc": np.mean(list(auc.values())), "mean_ap": np.mean(precision)}


def tabular():
    return labelled_tables(read_tables("tabular"))


def tabular_more():
    return labelled_tables(read_tables("tabular_more"))


def fraud(labels=True, **settings):
    """The Fraud Detection Handbook's four prequential test weeks."""
    data = pd.read_parquet(DATA / "fraud/handbook.parquet").query("TX_TIME_DAYS < 157")
    config = dict(HANDBOOK)
    columns = ["TX_DATETIME", "TRANSACTION_ID", "CUSTOMER_ID", "TERMINAL_ID", "TX_AMOUNT"]
    if labels:
        config["labels"] = LABELS | settings
        columns.append("TX_FRAUD")
    score = run(data[columns], config)[0]
    day, card, truth = (data[name].to_numpy() for name in ("TX_TIME_DAYS", "CUSTOMER_ID", "TX_FRAUD"))
    weeks = []
    for train_start in (115, 122, 129, 136):
        test = scoring.handbook_test_rows(day, card, truth, train_start)
        weeks.append(
            {
                "auc": roc_auc_score(truth[test], score[test]),
                "ap": average_precision_score(truth[test], score[test]),
                "card_precision_100": scoring.card_precision(day[test], card[test], truth[test], score[test]),
            }
        )
    return pd.DataFrame(weeks).mean().to_dict()


def fraud_one_week():
    return fraud(history="7d")


def fraud_unlabelled():
    return fraud(labels=False)


def payments_unlabelled():
    """Average precision over each stream's last part, beside the amount's and a count of the key's day."""
    figures = {}
    for name, fields, last_share in PAYMENTS:
        frame = pd.read_parquet(DATA / f"fraud/{name}.parquet")
        config = {"preset": "transactions", "fields": fields}
        amounts = frame.set_index("ts").groupby(fields["key"])["amount"]
        uses = amounts.transform(lambda each: each.rolling("1D").count()).to_numpy()
        scores = {
            name: run(frame.drop(columns="fraud"), config)[0],
            f"{name}_by_amount": frame["amount"].to_numpy(),
            f"{name}_by_count": uses + frame["amount"].to_numpy() / 1e6,
        }
        start = int(len(frame) * (1 - last_share))
        for title, score in scores.items():
            figures[title] = average_precision_score(frame["fraud"][start:], score[start:])
    return figures


def birmingham():
    """Real payments without labels, under the config that is inferred from them."""
    scores = replay(DATA / "fraud/birmingham.parquet").scores
    return {"payments": len(scores), "flagged": scores["flagged"].sum(), "alerts": scores["alert"].sum()}


def m4_errors(train, test, step, season):
    """M4 files hold one series a row and no times, so each series is given a regular clock."""
    histories = {name: row.dropna().to_numpy(float) for name, row in train.iterrows()}
    frame = pd.concat(
        pd.DataFrame({"id": name, "ts": pd.date_range("1970-01-05", periods=len(y), freq=step), "y": y})
        for name, y in histories.items()
    )
    columns = {"horizon": test.shape[1], "time": "ts", "value": "y", "key": "id"}
    forecast(frame[frame.id == train.index[0]], **columns)  # fills the compile cache
    started = time.process_time(), time.perf_counter()
    result = forecast(frame.reset_index(drop=True), **columns)
    cost = {"cpu_s": time.process_time() - started[0], "wall_s": time.perf_counter() - started[1]}
    by_key = {name: rows[["forecast", "lower", "upper"]].to_numpy(float).T for name, rows in result.groupby("key")}
    errors = [
        scoring.forecast_errors(y, test.loc[name].to_numpy(float), *by_key[name], season)
        for name, y in histories.items()
    ]
    return pd.DataFrame(errors).mean(skipna=False).to_dict() | cost


def m4():
    return m4_errors(read_m4("train"), read_m4("test"), "h", season=24)


def false_alarms(seed=0, size=220_000):
    """Flagged share over the configured rate on streams with no anomaly in them: 1 is ideal."""
    rng = np.random.default_rng(seed)
    clock = pd.date_range("2024-01-01", periods=size, freq="min")
    card = rng.integers(0, 2000, size)
    daily = 100 + 30 * np.sin(np.arange(size) * 2 * np.pi / 1440)
    streams = {
        "gaussian": ("records", {name: rng.normal(size=size) for name in "abcd"}),
        "heavy_tail": ("records", {name: rng.standard_t(3, size) for name in "abcd"}),
        "cards": ("transactions", {"card": card, "a": rng.lognormal(rng.normal(3, 1, 2000)[card], 0.6).round(2)}),
        "daily_cycle": ("metrics", {"a": daily + rng.normal(0, 3, size)}),
        "counts": ("metrics", {"a": rng.poisson(daily / 10).astype(float)}),
    }
    ratios = {}
    for name, (preset, columns) in streams.items():
        fields = {"time": "ts", "values": [column for column in columns if column != "card"]}
        if "card" in columns:
            fields["key"] = "card"
        config = {"preset": preset, "fields": fields, "alerts": {"rate": 0.001}}
        ratios[name] = replay(pd.DataFrame({"ts": clock, **columns}), config).scores["flagged"][20_000:].mean() / 0.001
    return ratios | {"lowest": min(ratios.values()), "highest": max(ratios.values())}


def false_alarms_on_tables():
    """The same measure on up to 20,000 normal rows of each public table, shuffled, with the warm-up counted."""
    ratios = {}
    for name, table in (read_tables("tabular") | read_tables("tabular_more")).items():
        values = table.query("label == 0").drop(columns="label").sample(frac=1, random_state=0).head(20_000)
        config = {"preset": "records", "fields": {"values": list(values)}, "alerts": {"rate": 0.001}}
        ratios[name] = replay(values, config).scores["flagged"].mean() / 0.001
    return ratios | {"median": np.median(list(ratios.values()))}


if __name__ == "__main__":
    for yardstick in sys.argv[1:] or sys.exit(__doc__):
        show(yardstick, **globals()[yardstick]())
