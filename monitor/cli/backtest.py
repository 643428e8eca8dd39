"""A backtest in the terminal."""

import pandas as pd
from rich import box
from rich.table import Table

from monitor.backtest.recorder import Backtest
from monitor.cli.console import results
from monitor.config.schema import Config
from monitor.wording import counted

_COLUMNS = {
    "auc": ("AUC", "{:.3f}"),
    "average_precision": ("average\nprecision", "{:.3f}"),
    "card_precision": ("card\nprecision\n@{top}", "{:.3f}"),
    "precision": ("precision", "{:.1%}"),
    "recall": ("recall", "{:.1%}"),
    "flags_a_day": ("flags\na day", "{:,.1f}"),
    "amount_caught": ("fraud\namount\ncaught", "{:,.0f}"),
    "amount_share": ("of all\nfraud", "{:.1%}"),
}
_WIDEST = 200


def show_backtest(backtest: Backtest, config: Config) -> None:
    heading = f"\nBacktest: {backtest.frauds:,} labelled among {counted(backtest.events, 'scored event')}"
    alerts = f"; {backtest.alerts_a_day:,.1f} alerts a day." if backtest.alerts_a_day >= 0 else "."
    results.print(heading + alerts, style="bold")
    if backtest.frauds:
        top = config.labels.top_cards if config.labels else 0
        rates = {rate: f"{rate:g}" + " (set)" * (rate == config.alerts.rate) for rate in backtest.by_rate.index}
        _show(backtest.by_score.drop(columns="amount_share").rename(index={"score": "whole"}), "score", top)
        _show(backtest.by_rate.rename(index=rates), "alerts.rate", top)


def _show(frame: pd.DataFrame, first_header: str, top: int) -> None:
    frame = frame.dropna(axis="columns", how="all")
    table = Table(first_header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in frame.columns:
        table.add_column(_COLUMNS[name][0].format(top=top), justify="right", no_wrap=True)
    for label, row in frame.iterrows():
        table.add_row(
            str(label), *("" if pd.isna(row[name]) else _COLUMNS[name][1].format(row[name]) for name in frame.columns)
        )
    results.print()
    table.width = results.measure(table, options=results.options.update_width(_WIDEST)).maximum
    results.print(table, crop=False)
