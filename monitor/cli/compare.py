"""`monitor compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from monitor.cli.options import Decimal, Encoding, Files, Sheet, TimeFormat

if TYPE_CHECKING:
    from monitor.runtime.compare.comparison import Comparison

_INCIDENTS_SHOWN = 5


def compare(
    current: Annotated[Path, Argument(metavar="A.yaml", help="The current config.")],
    candidate: Annotated[Path, Argument(metavar="B.yaml", help="The config to try.")],
    files: Files,
    changes: Annotated[
        Path | None, Option(metavar="F", help="Write each event whose action differs: .csv, .xlsx or .parquet.")
    ] = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    time_format: TimeFormat = None,
    decimal: Decimal = None,
) -> None:
    """Show what a new config would have changed in history."""
    import contextlib

    from monitor.cli import compiling
    from monitor.outputs.tables import table_writer
    from monitor.runtime.compare.comparison import run_comparison
    from monitor.runtime.configure import load_config
    from monitor.sources.files.source import FileSource
    from monitor.sources.options import ReadOptions

    compiling.announce_compiling()
    configs = load_config(current), load_config(candidate)
    history = FileSource(files, ReadOptions(encoding, sheet, time_format, decimal))
    with contextlib.ExitStack() as stack:
        write = stack.enter_context(table_writer(changes, history.paths)) if changes else None
        comparison = run_comparison(history, configs)
        if write:
            write(comparison.changes)
    _show(comparison, current, candidate)


def _show(comparison: "Comparison", current: Path, candidate: Path) -> None:
    from monitor.cli.backtest import show_table
    from monitor.cli.console import results
    from monitor.common.wording import counted, printable
    from monitor.sinks.terminal import alert_line

    results.print(printable(f"A is {current}, and B is {candidate}."), style="bold")
    show_table(comparison.totals, "")
    if len(comparison.moves):
        show_table(comparison.moves, "From A to B")
    else:
        results.print("\nEvery event gets the same action.")
    for verb, alerts in (("gains", comparison.gained), ("loses", comparison.lost)):
        ending = ". The strongest:" if len(alerts) > _INCIDENTS_SHOWN else ":"
        results.print(f"\nB {verb} {counted(len(alerts), 'incident')}{ending if alerts else '.'}")
        for alert in sorted(alerts, key=lambda each: -each["score"])[:_INCIDENTS_SHOWN]:
            results.print(f"  {alert_line(alert)}")
