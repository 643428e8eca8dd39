"""`monitor forecast`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from monitor.cli.options import Decimal, Encoding, Files, KeepCards, Report, Sheet, TimeFormat

_ROWS_SHOWN = 10  # when they all go to a file


def forecast(
    files: Files,
    horizon: Annotated[int, Option(metavar="N", help="How many steps ahead.")],
    time: Annotated[str | None, Option(metavar="C", help="The column of times. Inferred if not given.")] = None,
    value: Annotated[str | None, Option(metavar="C", help="The column to forecast. Inferred if not given.")] = None,
    key: Annotated[list[str] | None, Option(metavar="C", help="A column that identifies a series. Repeatable.")] = None,
    holidays: Annotated[
        list[str] | None,
        Option(metavar="CODE", help="A country such as DE, a region such as ES-MD, or a date. Repeatable."),
    ] = None,
    floor: Annotated[float | None, Option(metavar="X", help="A lower bound for the forecast and interval.")] = None,
    cap: Annotated[float | None, Option(metavar="X", help="An upper bound for the forecast and interval.")] = None,
    output: Annotated[Path | None, Option(metavar="F", help="Write the forecasts: .csv, .parquet or .xlsx.")] = None,
    keep_cards: KeepCards = False,
    report: Report = None,
    time_zone: Annotated[str | None, Option(metavar="ZONE", help="The time zone for seasonality.")] = None,
    exact: Annotated[bool, Option("--exact", help="Fit ARIMA by exact likelihood, which is far slower.")] = False,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    time_format: TimeFormat = None,
    decimal: Decimal = None,
) -> None:
    """Forecast each series, with intervals and a backtest."""
    import contextlib

    from monitor.cli import compiling, console
    from monitor.common.wording import counted
    from monitor.forecasting.api import forecast_series
    from monitor.forecasting.summary import summary, table
    from monitor.outputs.masked_export import MaskedExport
    from monitor.outputs.tables import table_writer
    from monitor.report.forecast_page import forecast_page
    from monitor.report.render import report_file
    from monitor.sources.files.stored import data_files
    from monitor.sources.options import ReadOptions

    compiling.announce_compiling()
    read_options = ReadOptions(encoding, sheet, time_format, decimal)
    inputs = data_files(files)
    other_files = [*inputs, report] if report else inputs
    reporting = report_file(report, inputs) if report else contextlib.nullcontext()
    writing = table_writer(output, other_files) if output else contextlib.nullcontext()
    with reporting as write_report, writing as write_table, console.progress_bar("Forecasting") as advance:
        forecasts = forecast_series(
            files,
            horizon,
            time=time,
            value=value,
            key=key,
            time_zone=time_zone,
            holidays=holidays,
            floor=floor,
            cap=cap,
            read_options=read_options,
            exact=exact,
            on_progress=advance,
        )
        if write_report:
            write_report(forecast_page(forecasts, ", ".join(file.name for file in files)))
        if write_table:
            write_table(forecasts.frame if keep_cards else MaskedExport(forecasts.frame).table())
    print(*table(forecasts, _ROWS_SHOWN if output else None), "", *summary(forecasts), sep="\n")
    if output:
        console.notes.print(f"Wrote {counted(len(forecasts.frame), 'row')} to {output}.", style="dim")
    if report:
        console.notes.print(f"Wrote a report to {report}.", style="dim")
