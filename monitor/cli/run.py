"""`monitor run`."""

import signal
import threading
from typing import Annotated

from typer import Option

from monitor.cli.allocator import tune_allocator
from monitor.cli.options import ConfigFile
from monitor.runtime.live.config_watch import ConfigWatch


def run(
    config: ConfigFile,
    stop_at_end: Annotated[bool, Option("--stop-at-end", help="Checkpoint and exit once caught up.")] = False,
    reset_state: Annotated[bool, Option("--reset-state", help="Learn from scratch; keep the old state.")] = False,
) -> None:
    """Watch the config's live source, and send alerts. SIGHUP reloads the config."""
    stop = stop_on_signals()
    config_file = ConfigWatch(config)
    signal.signal(signal.SIGHUP, lambda number, frame: config_file.ask())
    tune_allocator(largest_reused_mib=4)  # more, and each per-key array that is outgrown would leave a hole
    from monitor.cli import compiling, console
    from monitor.cli.summary import totals
    from monitor.runtime.configure import load_config
    from monitor.runtime.live.run import run_live
    from monitor.runtime.live.worker import RunOptions
    from monitor.server.app import serving

    compiling.announce_compiling()
    settings = load_config(config)
    compiling.share_compiling(settings)
    counters = run_live(settings, RunOptions(stop, stop_at_end, reset_state, config_file), serving)
    set_aside = ", ".join(f"{count:,} {reason}" for reason, count in counters.set_aside.most_common())
    console.notes.print(f"{totals(counters)} Set aside: {set_aside}." if set_aside else totals(counters))


def stop_on_signals() -> threading.Event:
    """The first signal asks for a checkpoint and an exit. A second one ends the process at once."""
    stop = threading.Event()

    def ask_to_stop(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, ask_to_stop)
    return stop
