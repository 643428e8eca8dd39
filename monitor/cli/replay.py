"""`monitor replay`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from monitor.cli.options import Encoding


def replay(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="The history; - is standard input.")],
    config: Annotated[Path | None, Option("--config", "-c", metavar="CONFIG", help="Inferred if not given.")] = None,
    scores: Annotated[Path | None, Option(metavar="F", help="Write each row's scores: .parquet or .csv.")] = None,
    alerts: Annotated[Path | None, Option(metavar="F", help="Write the alerts: .jsonl.")] = None,
    set_aside: Annotated[Path | None, Option(metavar="F", help="Write the rows that were not scored: .jsonl.")] = None,
    state: Annotated[str | None, Option(metavar="DIR", help="Save what was learned, for `run` to go on from.")] = None,
    order: Annotated[
        Literal["auto", "file", "time"], Option(help="auto sorts a file that is plainly not in arrival order.")
    ] = "auto",
    batch_size: Annotated[int | None, Option(metavar="N", help="Rows at a time; it never changes a score.")] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Run history through the live pipeline. It pages nobody."""
    import contextlib

    from monitor.cli import console
    from monitor.cli.summary import Summary
    from monitor.config.load import load_config
    from monitor.infer.guess import SAMPLE_ROWS, infer
    from monitor.infer.render import plain_config
    from monitor.replays.outputs import open_outputs
    from monitor.replays.runner import run_replay
    from monitor.sources.files import FileSource
    from monitor.sources.pipes import spooled
    from monitor.state.warm import warming

    console.announce_compiling()
    settings = load_config(config) if config else None
    with contextlib.ExitStack() as stack:
        history = FileSource([stack.enter_context(spooled(file)) for file in files], encoding)
        if not settings:
            inferred = infer(history.sample(SAMPLE_ROWS), history.name)
            console.results.print(f"Inferred this config (`monitor init` prints it in full):\n{plain_config(inferred)}")
            settings = load_config(inferred.config)
        save = stack.enter_context(warming(state)) if state else None
        outputs = stack.enter_context(open_outputs(scores, alerts, set_aside, [*files, *filter(None, [config])]))
        with console.progress_bar("Replaying") as advance:
            summary = Summary(lambda: advance(history.progress))
            replayed = run_replay(history, settings, [*outputs, summary], order, batch_size, state)
        if save:
            save(replayed.pipeline)
    summary.show(replayed, {"scores": scores, "alerts": alerts, "set-aside rows": set_aside, "state": state})
