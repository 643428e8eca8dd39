"""Replays one history under two configs, and tells what the second gains and loses."""

import bisect
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pandas as pd

from monitor.alerts.alert import Alert
from monitor.config.schema import Config
from monitor.fraud.labels.reports import filed_reports
from monitor.runtime.compare.outcome import IDENTITY, Incident, Outcome
from monitor.runtime.counters import Counters
from monitor.runtime.replay.runner import Order, run_replay
from monitor.sources.opening import Opened


@dataclass(frozen=True)
class Comparison:
    """Of a config A, and a candidate B. What needs labels is there if either has them."""

    totals: pd.DataFrame
    """A row for `A` and one for `B`."""
    moves: pd.DataFrame
    """A row for each change of action, such as `allow to block`."""
    changes: pd.DataFrame
    """A row for each event whose action differs. A side that allows it has no score or rules."""
    gained: list[Alert]
    """The first alert of each incident of B during which A had none open on the same key."""
    lost: list[Alert]
    """The same, of A."""


def run_comparison(history: Opened, configs: tuple[Config, Config], order: Order = "auto") -> Comparison:
    (a, counters_a), (b, counters_b) = (_replayed(history, config, order) for config in configs)
    labelled = next((each for each in (b, a) if each.truth.is_known), None)
    frauds = labelled.frauds() if labelled else None
    if frauds is not None and labelled and not labelled.truth.has_amounts:
        frauds[:] = np.nan

    flagged_a = a.flagged()
    flagged_b = b.flagged()
    totals = [_totals(flagged_a, counters_a, frauds), _totals(flagged_b, counters_b, frauds)]
    changes = _changes(flagged_a, flagged_b)
    move = changes["action_a"] + " to " + changes["action_b"]
    moves = {name: {"events": len(rows)} | _of_frauds(rows.index, frauds) for name, rows in changes.groupby(move)}
    if frauds is not None:
        changes["fraud"] = changes.index.isin(frauds.index)
    return Comparison(
        totals=pd.DataFrame(totals, index=["A", "B"]),
        moves=pd.DataFrame.from_dict(moves, orient="index"),
        changes=changes.reset_index(),
        gained=_unmatched(b.incidents.values(), a.incidents.values()),
        lost=_unmatched(a.incidents.values(), b.incidents.values()),
    )


def _replayed(history: Opened, config: Config, order: Order) -> tuple[Outcome, Counters]:
    reports = filed_reports(config)
    outcome = Outcome(config, reports)
    return outcome, run_replay(history, config, [outcome], order, reports=reports).counters


def _totals(flagged: pd.DataFrame, counters: Counters, frauds: "pd.Series[float] | None") -> dict[str, float]:
    totals: dict[str, float] = {
        "scored": counters.events["scored"],
        "reviewed": (flagged["action"] == "review").sum(),
        "blocked": (flagged["action"] == "block").sum(),
        "incidents": counters.incidents,
    }
    if frauds is not None:
        totals |= _of_frauds(flagged.index, frauds)
        totals["precision"] = totals["frauds"] / len(flagged) if len(flagged) else np.nan
        totals["recall"] = totals["frauds"] / len(frauds) if len(frauds) else np.nan
    return totals


def _of_frauds(rows: "pd.Index[int]", frauds: "pd.Series[float] | None") -> dict[str, float]:
    if frauds is None:
        return {}
    among = frauds[frauds.index.isin(rows)]
    return {"frauds": len(among), "fraud_amount": among.sum() if frauds.notna().any() else np.nan}


def _changes(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    identity = pd.concat([each[IDENTITY] for each in (a, b) if len(each)] or [a[IDENTITY]])
    sides = a.drop(columns=IDENTITY).add_suffix("_a").join(b.drop(columns=IDENTITY).add_suffix("_b"), how="outer")
    sides = sides.fillna({"action_a": "allow", "action_b": "allow"})
    changed = sides[sides["action_a"] != sides["action_b"]]
    return identity[~identity.index.duplicated()].join(changed, how="inner").sort_index()


def _unmatched(incidents: Iterable[Incident], others: Iterable[Incident]) -> list[Alert]:
    """Both come in the order in which they opened. A group stands for its members."""
    by_subject = defaultdict(list)
    for other in others:
        by_subject[_subject(other)].append(other)
    latest_ends = {name: list(accumulate((each.end for each in of), max)) for name, of in by_subject.items()}

    unmatched = []
    for incident in incidents:
        if incident.first_alert["group"]:
            continue
        subject = _subject(incident)
        opened_by_its_end = bisect.bisect_right(by_subject[subject], incident.end, key=lambda each: each.start)
        if not opened_by_its_end or latest_ends[subject][opened_by_its_end - 1] < incident.start:
            unmatched.append(incident.first_alert)
    return unmatched


def _subject(incident: Incident) -> tuple[str, frozenset[tuple[str, str]]]:
    """By its labels, since a card and a merchant may have the same key, and a group has none."""
    return incident.first_alert["kind"], frozenset(incident.first_alert["labels"].items())
