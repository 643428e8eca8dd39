"""How a replay's flags and rules did against its labels."""

import numpy as np
import pandas as pd

from monitor.common.thinning import thinned
from monitor.config.schema import Config
from monitor.presets.registry import preset_of
from monitor.report.figures import BLUE, RED, dots, line, plot
from monitor.report.page import Chart, Choice, Section, Stat, Table
from monitor.runtime.backtest.recorder import COLUMNS, Backtest


def backtest_stats(backtest: Backtest, config: Config) -> list[Stat]:
    whole = backtest.by_score.loc["score"].to_dict()
    bad = preset_of(config).label_words[1]
    return [
        Stat("Precision", _share(whole["precision"]), f"of the flagged events have the label “{bad}”"),
        Stat("Recall", _share(whole["recall"]), f"of the {backtest.frauds:,} with that label were flagged"),
    ]


def backtest_sections(backtest: Backtest, config: Config) -> list[Section]:
    rates = backtest.by_rate.rename(index=np.format_float_positional)
    by_rate = _table("What each alert rate would cost", rates, "alerts.rate")
    by_rate.marked = [*backtest.by_rate.index].index(config.alerts.rate)
    by_rate.wide = False
    by_rate.caption = "The marked rate is the one that is set. These count flags; an incident may hold several."
    scores = backtest.by_score.drop(columns="amount_share").rename(index={"score": "all together"})
    by_score = _table("Each detector alone", scores, "Detector")
    by_score.caption = "AUC and average precision tell how well a score ranks the labelled events: 1 is perfect."
    if scores["card_precision"].notna().any() and config.labels:
        top = config.labels.top_cards
        by_score.caption += f" Card precision is the share of each day's {top} most suspicious cards that had a fraud."
    sections: list[Section] = [_curve(backtest), by_rate, by_score]
    if len(backtest.by_rule):
        by_rule = _table("Each rule", backtest.by_rule, "Rule")
        by_rule.caption = "“By it alone” is what neither the score nor another rule caught. A shadow rule only counts."
        sections.append(by_rule)
    return sections


def _share(share: float) -> str:
    return "n/a" if np.isnan(share) else f"{share:.0%}"


def _curve(backtest: Backtest) -> Chart:
    curve = backtest.curve.dropna()
    chosen = backtest.by_score.loc[["score"]]
    curve = curve.iloc[thinned(1000, curve["precision"].to_numpy())]
    trace = line("every threshold", curve["recall"].to_numpy(), curve["precision"].to_numpy(), BLUE, width=2)
    trace |= {"text": curve["threshold"].round(2).tolist()}
    trace |= {"hovertemplate": "score above %{text}: precision %{y:.1%}, recall %{x:.1%}<extra></extra>"}
    point = dots("the rate that is set", chosen["recall"].to_numpy(), chosen["precision"].to_numpy(), RED, size=10)
    shares = {"tickformat": ".0%", "autorangeoptions": {"include": [0, 1.02]}}
    figure = plot([trace, point | {"cliponaxis": False}], "recall", "precision", xaxis=shares, yaxis=shares, height=310)
    caption = "A lower threshold catches more of the labelled events (recall), and more flags are false (precision)."
    return Chart("Precision and recall", [Choice(figure)], caption, wide=False)


def _table(title: str, frame: pd.DataFrame, first_header: str) -> Table:
    frame = frame[[name for name in frame if name in COLUMNS]].dropna(axis="columns", how="all")
    frame = frame.rename(columns={name: header for name, (header, _) in COLUMNS.items()})
    return Table.of(title, frame.reset_index(names=first_header), dict(COLUMNS.values()))
