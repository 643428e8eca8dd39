"""Input alerts on healthy public data, on the same data once it is broken half way, and what the checks cost.

MONITOR_DATA=FOLDER python -m benchmarks.input_alerts [FAMILY...]

Only the checks run, and no detector. So a payment's unit and statuses, which its scorer watches, are left out.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.datasets import CLOUDWALK, DATA, HANDBOOK, NOT_VALUES, SERIES, SPARKOV, read_tables
from monitor.alerts.input_alerts import InputChange
from monitor.decode.decoder import Decoder
from monitor.pipeline.input_watch import InputWatch
from monitor.pipeline.validator import Validator
from monitor.runtime.configure import load_config
from monitor.sources.tables import TableSource
from monitor.stream.slots import Slots
from monitor.stream.watermark import Watermark

Streams = Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]

_BROKEN_ROWS = 5000
_FAULTS: dict[str, Callable[[pd.Series], Any]] = {
    "missing": lambda values: np.nan,
    "constant": lambda values: 0.0,
    "unit": lambda values: values * 1000,
}


def payments() -> Streams:
    council = {"time": "TRANS DATE", "key": "CARD NUMBER", "values": ["ORIGINAL GROSS AMT"], "currency": "ORIGINAL CUR"}
    for name, fields in {
        "handbook": HANDBOOK["fields"],
        "sparkov": SPARKOV,
        "cloudwalk": CLOUDWALK,
        "birmingham": council | {"categories": ["MCC CODE", "TRANS CAC DESC 1"]},
    }.items():
        frame = pd.read_parquet(DATA / f"fraud/{name}.parquet").sort_values(fields["time"], kind="stable")
        yield name, frame, {"preset": "transactions", "fields": fields}


def single_series() -> Streams:
    for path in sorted(DATA.glob("nab/*/*.csv")):
        yield path.stem, pd.read_csv(path), SERIES
    for path in sorted(DATA.glob("kpi/*.parquet")):
        yield path.stem, pd.read_parquet(path), SERIES
    for family in ("wsd", "nek"):
        for name, frame in pd.read_parquet(DATA / f"series/{family}.parquet").groupby("series"):
            yield f"{family} {name}", frame, SERIES


def fleets() -> Streams:
    for family in ("wsd", "nek", "smd", "skab"):
        frame = pd.read_parquet(DATA / f"series/{family}.parquet").sort_values("timestamp", kind="stable")
        values = [name for name in frame if name not in NOT_VALUES]
        yield family, frame, {"preset": "metrics", "fields": {"time": "timestamp", "key": "series", "values": values}}


def tables() -> Streams:
    for name, table in (read_tables("tabular") | read_tables("tabular_more")).items():
        frame = table.drop(columns="label").sample(frac=1, random_state=0)
        yield name, frame, {"preset": "records", "fields": {"values": list(frame)}}


def faults_in(frame: pd.DataFrame, settings: dict[str, Any]) -> tuple[list[InputChange], float]:
    """And the CPU seconds of the checks."""
    config = load_config(settings)
    decoder = Decoder(config.fields)
    validator = Validator(config)
    watch = InputWatch(config)
    slots, watermark = Slots(config.limits.keys), Watermark()
    changes, seconds = [], 0.0
    for batch in TableSource(frame.reset_index(drop=True)).batches(decoder.columns):
        validated = validator.validate(decoder.decode(batch))
        events = validated.accepted
        keys = slots.assign(events.digests_of(config.fields.key))
        clock = watermark.follow(events.time)
        started = time.thread_time()
        changes += watch.check_records(validated) + watch.check_events(events, keys, clock, {"key": slots})
        seconds += time.thread_time() - started
    return [change for change in changes if change.fault], seconds


def measure(streams: Streams) -> None:
    count = events = 0
    seconds = 0.0
    found: Counter[str] = Counter()
    for name, frame, settings in streams:
        faults_in(frame[:100], settings)  # loads the kernels
        faults, spent = faults_in(frame, settings)
        count = count + 1
        events = events + len(frame)
        seconds = seconds + spent
        for change in faults:
            print(f"  {name}, {change.field}: {change.fault.text}")
        field = settings["fields"]["values"][0]
        middle = min(len(frame) // 2, 20_000)
        for fault, spoil in _FAULTS.items():
            broken = frame[: middle + _BROKEN_ROWS].astype({field: float}).reset_index(drop=True)
            broken.loc[middle:, field] = spoil(broken.loc[middle:, field])
            found[fault] += len(faults_in(broken, settings)[0]) > len(faults_in(broken[:middle], settings)[0])
    print(
        f"  {count} streams, {events:,} events, {1e9 * seconds / events:.0f} ns each; once broken, found {dict(found)}"
    )


if __name__ == "__main__":
    families = {each.__name__: each for each in (payments, single_series, fleets, tables)}
    for family in sys.argv[1:] or families:
        print(family)
        measure(families[family]())
