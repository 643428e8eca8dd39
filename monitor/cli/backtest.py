"""A backtest in the terminal."""

import textwrap

import pandas as pd
from rich import box
from rich.table import Table

from monitor.cli.console import results
from monitor.common.wording import counted, printable
from monitor.config.schema import Config
from monitor.runtime.backtest.recorder import COLUMNS, Backtest

_MAX_WIDTH = 200  # characters; a table keeps its own width in a narrower terminal
_HEADER_WIDTH = 9


def show_backtest(backtest: Backtest, config: Config) -> None:
    heading = f"\nBacktest: {backtest.frauds:,} labelled positive among {counted(backtest.events, 'scored event')}"
    alerts = f"; {backtest.alerts_a_day:,.1f} alerts a day." if backtest.alerts_a_day >= 0 else "."
    results.print(heading + alerts, style="bold")
    if backtest.frauds:
        top = config.labels.top_cards if config.labels else 0
        rates = {rate: f"{rate:g}" for rate in backtest.by_rate.index}
        if config.alerts.rate in rates:
            rates[config.alerts.rate] += " (set)"
        show_table(backtest.by_score.drop(columns="amount_share").rename(index={"score": "overall"}), "score", top)
        show_table(backtest.by_rate.rename(index=rates), "alerts.rate")
        if len(backtest.by_rule):
            show_table(backtest.by_rule, "rule")
        results.print()
        for note in backtest.notes:
            results.print(printable(note))


def show_table(frame: pd.DataFrame, first_header: str, top: int = 0) -> None:
    frame = frame.dropna(axis="columns", how="all")
    table = Table(first_header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in frame.columns:
        header, _ = COLUMNS[name]
        if name == "card_precision":
            header += f" @{top}"
        table.add_column("\n".join(textwrap.wrap(header, _HEADER_WIDTH)), justify="right", no_wrap=True)
    for label, row in frame.iterrows():
        cells = ("" if pd.isna(row[name]) else format(row[name], COLUMNS[name][1]) for name in frame.columns)
        table.add_row(printable(str(label)), *cells)
    results.print()
    table.width = results.measure(table, options=results.options.update_width(_MAX_WIDTH)).maximum
    results.print(table, crop=False)
