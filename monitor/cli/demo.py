"""`monitor demo`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from monitor.cli.options import Report
from monitor.cli.run import stop_on_signals
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.demo.scorecard import Scorecard
    from monitor.runtime.live.status import Status


def demo(
    events: Annotated[int, Option(min=1, metavar="N", help="The number of transactions.")] = 200_000,
    seed: Annotated[int, Option(min=0, metavar="N", help="The random seed.")] = 0,
    report: Report = None,
    output: Annotated[
        Path | None, Option(metavar="F", help="Only write the stream, with its labels: .csv, .parquet or .xlsx.")
    ] = None,
    live: Annotated[bool, Option("--live", help="Keep going at 200 events a second, with the console.")] = False,
    listen: Annotated[str, Option(metavar="HOST:PORT", help="Where --live serves the metrics.")] = "127.0.0.1:9464",
    view: Annotated[str, Option(metavar="HOST:PORT", help="Where --live serves its view.")] = "127.0.0.1:0",
    api: Annotated[str, Option(metavar="HOST:PORT", help="Where --live serves the console.")] = "127.0.0.1:0",
    produce: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Only send the stream to this Kafka broker.")
    ] = None,
    topic: Annotated[str, Option(metavar="NAME", help="The topic for --produce.")] = "transactions",
) -> None:
    """Watch a generated card stream with fraud in it."""
    if produce and report:
        raise InputError("--produce scores nothing, so there is nothing for --report to show")
    if output and (produce or report or live):
        raise InputError("--output only writes the stream, so it does not go with --produce, --report or --live")
    if output:
        _write_sample(output, events, seed)
        return
    stop = stop_on_signals() if live else None
    from monitor.cli import compiling, console
    from monitor.cli.summary import Summary, totals
    from monitor.demo import ongoing
    from monitor.demo.cards import CONFIG, CardStream
    from monitor.demo.report import DemoReport
    from monitor.demo.scorecard import FiringAlerts, scorecard
    from monitor.report.render import report_file
    from monitor.runtime.configure import load_config
    from monitor.runtime.replay.runner import Recorder, run_replay
    from monitor.sources.tables import TableSource

    compiling.announce_compiling()
    config = load_config(CONFIG | ongoing.addresses(listen, view, api) if live else CONFIG)
    compiling.share_compiling(config)
    stream = CardStream(events, seed)
    past = stream.take(events)
    if produce:
        sent = ongoing.produce(past, stream, produce, topic, stop)
        console.notes.print(f"Sent {sent:,} events to {topic}.")
        return
    history = TableSource(past)
    alerts = FiringAlerts()
    days = (past["time"].iloc[-1] - past["time"].iloc[0]).days + 1
    console.results.print(f"{len(past):,} generated transactions on {past['card'].nunique():,} cards over {days} days.")
    with contextlib.ExitStack() as stack:
        advance = stack.enter_context(console.progress_bar("Watching"))
        recorders: list[Recorder] = [alerts, Summary(lambda: advance(history.progress))]
        if report:
            write_report = stack.enter_context(report_file(report))
            reporter = DemoReport(past)
            recorders.append(reporter)
        replayed = run_replay(history, config, recorders)
        if report:
            write_report(reporter.page(replayed))
    console.results.print(totals(replayed.counters), style="bold")
    _show(scorecard(past, alerts))
    if not stop:
        console.results.print("\nNext: `monitor replay FILE` does this for a file of your own.", style="dim")
    if report:
        console.results.print(f"Open the report in a browser: {report.resolve()}", style="bold")
    if stop:
        ongoing.watch(stream, replayed.pipeline, stop, _serving)


def _write_sample(path: Path, events: int, seed: int) -> None:
    from monitor.cli.console import notes
    from monitor.demo.cards import CardStream
    from monitor.outputs.tables import table_writer

    with table_writer(path) as write:
        stream = CardStream(events, seed).take(events)
        is_fraud = (stream["fraud"] != "").astype(int)
        write(stream.drop(columns=["fraud", "attack"]).assign(is_fraud=is_fraud))
    notes.print(f"Wrote {events:,} generated transactions to {path}.")


@contextlib.contextmanager
def _serving(status: "Status") -> Iterator[None]:
    from monitor.cli.console import results
    from monitor.server.api.access import api_token
    from monitor.server.app import serving

    with serving(status) as url:
        link = f"{url}/#token={api_token(status.config)}"
        results.print(f"\nWork the queue, and give verdicts: {link}\n", style="bold", soft_wrap=True)
        yield


def _show(card: "Scorecard") -> None:
    from monitor.cli.console import results
    from monitor.demo.cards import FRAUD_KINDS

    for kind, meaning in FRAUD_KINDS.items():
        results.print(f"\n{kind.capitalize()} fraud: caught {card.caught[kind]} of {card.planted[kind]}", style="bold")
        results.print(f"  {meaning}", style="dim")
        if kind in card.examples:
            results.print(f"  {card.examples[kind]['summary']}")
    results.print(f"\nFalse alerts: {card.false_alerts:,} in {card.genuine_events:,} genuine events", style="bold")
