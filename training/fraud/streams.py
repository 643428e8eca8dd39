"""The labelled streams that the model is fitted to, and the signs that the scorer sees in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.datasets import CLOUDWALK, PAYMENT_FIELDS, SPARKOV
from detectors.arrays import Array, Bools, Floats, Ints
from monitor import replay
from monitor.fraud.features.feature import Feature, Transactions
from monitor.fraud.scorer import FraudScorer
from training.fraud.generator import FIELDS, POPULATIONS, Payments

_MAX_EVENTS = 600_000  # of one stream in a fit; a longer one is thinned by key


class Stream(NamedTuple):
    name: str
    frame: pd.DataFrame
    """In time order, with `ts`, `amount` and `fraud`."""
    fields: dict[str, Any]
    warm_up: float
    """The share of it that is not judged."""
    blocks_cards: bool = False
    """A key is not judged for ten days from a week after a fraud, much as in the handbook's protocol."""


@dataclass(eq=False)
class Signs:
    """All that the model of evidence is given of a stream."""

    name: str
    time: Ints
    slots: list[Ints]
    """Of the key, and then of each other entity."""
    surprises: dict[str, Floats]
    fraud: Bools
    judged: Bools


def generated(seed: int = 0) -> Iterator[Stream]:
    """Not every user has every field, so each population is also seen with the fewest."""
    few = PAYMENT_FIELDS | {"key": "user", "entities": ["merchant"]}
    for name, population in POPULATIONS.items():
        yield Stream(name, Payments(population, seed).generate(), FIELDS, 0.1)
        yield Stream(f"{name}_few_fields", Payments(population, seed + 1).generate(), few, 0.1)


def public(folder: Path) -> Iterator[Stream]:
    yield Stream("sparkov", pd.read_parquet(folder / "sparkov.parquet"), SPARKOV, 0.1)
    yield Stream("cloudwalk", pd.read_parquet(folder / "cloudwalk.parquet"), CLOUDWALK, 0.3)
    # The weeks on which the handbook tests begin after these.
    handbook = pd.read_parquet(folder / "handbook.parquet").query("TX_TIME_DAYS < 120")
    names = {
        "TX_DATETIME": "ts",
        "CUSTOMER_ID": "card",
        "TERMINAL_ID": "merchant",
        "TX_AMOUNT": "amount",
        "TX_FRAUD": "fraud",
    }
    fields = PAYMENT_FIELDS | {"key": "card", "entities": ["merchant"]}
    yield Stream("handbook", handbook[list(names)].rename(columns=names), fields, 0.4, blocks_cards=True)


def signs_of(stream: Stream) -> Signs:
    """Replays the stream, and notes what the scorer hands to its filters."""
    entities = [stream.fields["key"], *stream.fields["entities"]]
    parts: list[list[Array]] = []
    names: list[str] = []
    weigh = FraudScorer._weigh

    def noting(scorer: FraudScorer, batch: Transactions, features: list[Feature], *masks: Bools) -> Any:
        evidence, added = weigh(scorer, batch, features, *masks)
        signs = [feature.sign for feature in (*features, *added) if feature.sign]
        names[:] = [name for name, _ in signs]
        slots = [batch.groups[entity].slots for entity in entities]
        parts.append([batch.events.time, *slots, *(surprise for _, surprise in signs)])
        return evidence, added

    with mock.patch.object(FraudScorer, "_weigh", noting):
        replay(stream.frame.drop(columns="fraud"), {"preset": "transactions", "fields": stream.fields})
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    count = len(stream.frame)
    kept = columns[1] % -(-count // _MAX_EVENTS) == 0
    time, *others = (column[kept] for column in columns)
    strongest: dict[str, Floats] = {}
    for name, surprise in zip(names, others[len(entities) :], strict=True):
        strongest[name] = np.fmax(strongest.get(name, 0.0), surprise)
    fraud = stream.frame["fraud"].to_numpy(bool)[kept]
    return Signs(stream.name, time, others[: len(entities)], strongest, fraud, _judged(stream)[kept])


def _judged(stream: Stream) -> Bools:
    frame = stream.frame
    judged = np.arange(len(frame)) >= stream.warm_up * len(frame)
    if stream.blocks_cards:
        days = (frame["ts"] - frame["ts"].iloc[0]).dt.days.to_numpy()
        keys = pd.factorize(frame[stream.fields["key"]])[0]
        blocked = np.zeros((keys.max() + 1, days.max() + 1), np.bool_)
        for row in np.flatnonzero(frame["fraud"]):
            blocked[keys[row], days[row] + 8 : days[row] + 18] = True
        judged &= ~blocked[keys, days]
    return judged
