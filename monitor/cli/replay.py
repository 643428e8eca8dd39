"""`monitor replay`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from monitor.cli.allocator import tune_allocator
from monitor.cli.options import Decimal, Encoding, Report, Sheet, TimeFormat
from monitor.errors import InputError


def replay(
    files: Annotated[
        list[Path] | None, Argument(metavar="FILE...", help="Files or folders; - is standard input.")
    ] = None,
    config: Annotated[Path | None, Option("--config", "-c", metavar="CONFIG", help="Inferred by default.")] = None,
    start: Annotated[
        str | None, Option("--from", metavar="TIME", help="Replay the config's Prometheus source from this time.")
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="TIME", help="The end of the replay; by default now.")] = None,
    scores: Annotated[Path | None, Option(metavar="F", help="Write each row's scores: .parquet or .csv.")] = None,
    alerts: Annotated[Path | None, Option(metavar="F", help="Write the alerts: .jsonl.")] = None,
    set_aside: Annotated[Path | None, Option(metavar="F", help="Write the rows that were not scored: .jsonl.")] = None,
    report: Report = None,
    openmetrics: Annotated[Path | None, Option(metavar="F", help="Write metrics for Prometheus to backfill.")] = None,
    state: Annotated[
        str | None, Option(metavar="DIR", help="Save the trained state here, for `run` to continue.")
    ] = None,
    order: Annotated[
        Literal["auto", "file", "time"], Option(help="The row order. auto sorts a file that is out of order.")
    ] = "auto",
    batch_size: Annotated[int | None, Option(metavar="N", help="Rows in a batch. It never changes a score.")] = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    time_format: TimeFormat = None,
    decimal: Decimal = None,
) -> None:
    """Score history as `run` would, without sending alerts."""
    if bool(files) == bool(start) or (end and not start) or (start and not config):
        raise InputError("name a FILE; or for a Prometheus source, no file but -c CONFIG --from TIME [--to TIME]")
    if start and state:
        raise InputError("--state is for files: `run` warms up from a Prometheus source's history by itself")
    tune_allocator(largest_reused_mib=10)  # a block of a file
    import contextlib

    from monitor.cli import compiling, console
    from monitor.cli.config_text import plain_config
    from monitor.cli.summary import Summary
    from monitor.decode.inference.guess import infer
    from monitor.fraud.labels.reports import all_report_files
    from monitor.runtime.configure import load_config
    from monitor.runtime.replay.outputs import open_outputs
    from monitor.runtime.replay.runner import run_replay
    from monitor.runtime.replay.warm_start import warming
    from monitor.sources.files.source import FileSource
    from monitor.sources.options import ReadOptions
    from monitor.sources.prometheus.span import Span

    compiling.announce_compiling()
    settings = load_config(config) if config else None
    with contextlib.ExitStack() as stack:
        history: FileSource | Span
        if settings and start:
            history = Span(settings, start, end)
            paths = []
            title = f"{history.name}, {history.description}"
        else:
            history = FileSource(files or [], ReadOptions(encoding, sheet, time_format, decimal))
            paths = list(history.paths)
            title = ", ".join(file.name for file in files or ())
        if not settings:
            assert isinstance(history, FileSource)
            inferred = infer(history)
            console.results.print(f"Inferred this config (`monitor init` prints it in full):\n{plain_config(inferred)}")
            settings = load_config(inferred.config)
        compiling.share_compiling(settings)
        save = stack.enter_context(warming(state, settings.state)) if state else None
        inputs = _given(*paths, config, *all_report_files(settings))
        outputs = [*stack.enter_context(open_outputs(scores, alerts, set_aside, inputs))]
        inputs += _given(scores, alerts, set_aside)
        if openmetrics:
            from monitor.server.backfill.history import openmetrics_file

            outputs.append(stack.enter_context(openmetrics_file(openmetrics, settings, inputs)))
            inputs.append(openmetrics)
        if report:
            from monitor.report.recording import Recording
            from monitor.report.render import report_file
            from monitor.report.stream_page import replay_page

            write_report = stack.enter_context(report_file(report, inputs))
            recording = Recording(settings)
            outputs.append(recording)
        with console.progress_bar("Replaying") as advance:
            summary = Summary(lambda: advance(history.progress))
            replayed = run_replay(history, settings, [*outputs, summary], order, batch_size, state)
        if save:
            save(replayed.pipeline)
        if report:
            write_report(replay_page(recording, replayed, title))
    written = {"scores": scores, "alerts": alerts, "set-aside rows": set_aside, "state": state}
    summary.show(replayed, written | {"metrics": openmetrics, "a report": report})


def _given(*paths: Path | None) -> list[Path]:
    return [path for path in paths if path]
