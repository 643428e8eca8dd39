"""The size of a key's state, what checkpoints write and how long scoring waits for them, and peak memory. Linux only.

python -m benchmarks.memory [state] [few_events] [every_series] [million_cards] [replay] [--points N] [--events N]
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.printing import show
from benchmarks.workloads import CARDS, CONFIGS, blocks, json_lines, live, megabytes, peak_memory, start, timed
from monitor.runtime.configure import load_config
from monitor.runtime.live.committer import Committer
from monitor.runtime.live.run import run_live
from monitor.runtime.live.worker import RunOptions
from monitor.state.checkpoints import Checkpoints
from monitor.state.key import state_key
from monitor.state.outline import take_apart

_SERIES, _CARDS = 20_000, 1_000_000
_REPORT_EVERY = 10_000_000  # events
_TEN_VALUES = {"preset": "records", "fields": {"key": "key", "values": [*"abcdefghij"]}, "limits": {"keys": 100_000}}


def state(options: argparse.Namespace) -> None:
    """What each further key adds to the arrays, so that what all keys share is left out."""
    series = CONFIGS["metrics"] | {"metrics": {"series": 0}}  # each that is published has a forecast too
    fewer, more = (_bytes_after(series, blocks("metrics", keys * 15 * 1440, keys)) for keys in (8, 16))
    show("a series after 15 days of minutes", kb=(more - fewer) / 8 / 1000)
    fewer, more = (_bytes_after(_TEN_VALUES, [_rows(keys, each=2)]) for keys in (40_000, 100_000))
    show("a key of 10 values, seen twice", kb=(more - fewer) / 60_000 / 1000)


def few_events(options: argparse.Namespace) -> None:
    _checkpoints("129 events", options.points, events=129, sends=129)


def every_series(options: argparse.Namespace) -> None:
    _checkpoints("3 points of each", options.points, events=3 * _SERIES, sends=3)


def million_cards(options: argparse.Namespace) -> None:
    """The second run starts from the first one's checkpoint. `--events 50000000` shows whether memory levels off."""
    for name, events in (("a million cards", options.events), ("a million cards, restarted", 1)):
        with start(Path(), CARDS | live(), "run", stdin=subprocess.PIPE) as process:
            frames = _showing_growth(blocks("transactions", events, _CARDS), process.pid)
            sender = threading.Thread(target=_send, args=(process.stdin, frames))
            sender.start()
            show(name, **peak_memory(process))


def replay(options: argparse.Namespace) -> None:
    _send(Path("events.jsonl").open("wb"), blocks("transactions", options.events, 50_000))  # noqa: SIM115
    show("a replay of 50,000 cards", **peak_memory(start(Path(), CARDS, "replay", "events.jsonl")))


def _checkpoints(name: str, points: int, events: int, sends: int, seconds: float = 24) -> None:
    """`run` goes on from a warm state, in this process, so that each of its pauses can be timed."""
    config = CONFIGS["metrics"] | live()
    frame = pd.concat(blocks("metrics", _SERIES * points + events, _SERIES))
    frame[:-events].to_parquet("history.parquet")
    timed(Path(), config, "replay", "history.parquet", "--state", "state")
    parts = [json_lines(part) for _, part in frame[-events:].groupby(np.arange(events) * sends // events)]
    pauses: list[float] = []
    written: list[int] = []

    def timed_tend(committer: Committer, tend: Any = Committer.tend) -> None:
        started = time.perf_counter()
        tend(committer)
        pauses.append(time.perf_counter() - started)
        written.append(_bytes_written())

    def send(descriptor: int) -> None:
        with os.fdopen(descriptor, "wb", buffering=0) as file:
            for part in parts:
                file.write(part)
                time.sleep(seconds / sends)

    reading, writing = os.pipe()
    threading.Thread(target=send, args=(writing,)).start()
    with (
        os.fdopen(reading) as stdin,
        mock.patch.object(sys, "stdin", stdin),
        mock.patch.object(Committer, "tend", timed_tend),
    ):
        run_live(load_config(config), RunOptions(threading.Event()), lambda status: contextlib.nullcontext())
    written_mb = (_bytes_written() - written[0] - sum(map(len, parts[1:]))) / 1e6
    show(f"{_SERIES:,} series, {name}", written_mb=written_mb, longest_pause_ms=1000 * max(pauses))


def _bytes_after(config: dict[str, Any], frames: Iterable[pd.DataFrame]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        pd.concat(frames).to_parquet(f"{folder}/events.parquet")
        timed(Path(folder), config, "replay", "events.parquet", "--state", "state")
        location = f"{folder}/state"
        saved = Checkpoints(location, state_key(load_config(config).state, location)).load()
    _, arrays = take_apart(saved or {})
    return sum(array.nbytes for array in arrays.values())


def _rows(keys: int, each: int) -> pd.DataFrame:
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(keys * each, 10)), columns=[*"abcdefghij"])
    return frame.assign(key=np.char.add("k", (frame.index % keys).astype(str)))


def _send(file: Any, frames: Iterator[pd.DataFrame]) -> None:
    with file:
        file.writelines(map(json_lines, frames))


def _showing_growth(frames: Iterator[pd.DataFrame], pid: int) -> Iterator[pd.DataFrame]:
    sent = 0
    for frame in frames:
        yield frame
        sent += len(frame)
        if sent % _REPORT_EVERY == 0:
            show(f"after {sent:,} events", peak_mb=megabytes(pid), now_mb=megabytes(pid, "VmRSS"))


def _bytes_written() -> int:
    """By this process, to any file, temporary ones included."""
    lines = Path("/proc/self/io").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("wchar"))


def main() -> None:
    parts = {each.__name__: each for each in (state, few_events, every_series, million_cards, replay)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--points", type=int, default=40, help="of each series' history")
    parser.add_argument("--events", type=int, default=3_000_000, help="of the cards")
    options = parser.parse_args()
    for name in options.parts:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            parts[name](options)


if __name__ == "__main__":
    main()
