"""How often an outage's cause is named, and unrelated incidents are kept apart: python -m benchmarks.groups

Every fleet goes through the search for causes alone, and some through the whole pipeline too. A cause counts as named
if one group's labels select just the guilty series.
"""

import argparse
import time
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.fleets import FAMILIES, Fleet, fleet, points
from monitor import replay
from monitor.alerts.causes import find_causes

_RATE = 0.0001
_STEPS, _ONSET = 125, 110


class Outcome(NamedTuple):
    named: bool
    merged: bool
    """A series that is not guilty was in a group."""
    pages: int
    """Incidents that paged for the guilty series."""


def by_search(made: Fleet) -> Outcome:
    codes = {name: pd.factorize(made.labels[name])[0] for name in made.labels}
    causes = find_causes(codes, made.failing, _RATE)
    named = [made.labels.iloc[cause.members[0]][list(cause.labels)].to_dict() for cause in causes]
    group_of = np.full(len(made.labels), -1)
    for place, cause in enumerate(causes):
        group_of[cause.members] = place
    return _outcome(made, named, group_of)


def by_pipeline(made: Fleet, seed: int) -> Outcome:
    """Faults begin within three minutes, or build up over five. In half the fleets each series has its own second."""
    random = np.random.default_rng(seed)
    series = len(made.labels)
    onset = _ONSET + random.integers(random.choice([1, 3]), size=series)
    grown = np.clip((np.arange(_STEPS)[:, None] - onset + 1) / random.choice([1, 5]), 0, 1)
    noise = random.normal(1, random.uniform(0.01, 0.05, series), (_STEPS, series))
    values = random.lognormal(4, 1, series) * noise * (1 + made.failing * grown * random.choice([-0.7, 1, 2]))
    frame = points(made.labels, values, random.uniform(0, 60, series) if random.random() < 0.5 else None)
    alerts = replay(frame, _config(made.labels)).alerts

    groups = {alert["incident"]: alert["labels"] for alert in alerts if alert["kind"] == "group"}
    places = {tuple(row.dropna().items()): place for place, row in made.labels.iterrows()}
    group_of = np.full(series, -1)
    paged_alone = np.zeros(series, np.bool_)
    for alert in alerts:
        if alert["kind"] != "group" and alert["status"] == "firing" and str(alert["time"]) >= "2026-03-02T01:50":
            place = places[tuple(alert["labels"].items())]
            paged_alone[place] |= not alert["group"]
            if alert["group"]:
                group_of[place] = list(groups).index(alert["group"])
    outcome = _outcome(made, list(groups.values()), group_of)
    guilty = made.having(made.cause)
    return outcome._replace(pages=len(set(group_of[guilty]) - {-1}) + int((paged_alone & guilty).sum()))


def by_baseline(made: Fleet) -> bool:
    """Name every value that nine in ten failing series have."""
    shares = {name: made.labels[name][made.failing].value_counts() / made.failing.sum() for name in made.labels}
    named = {name: each.index[0] for name, each in shares.items() if len(each) and each.iloc[0] >= 0.9}
    return bool((made.having(named) == made.having(made.cause)).all())


def is_chance_grouped(made: Fleet, seed: int) -> bool:
    """With no outage, and 2 to 8 series, but at most a tenth of the fleet, failing in the same step."""
    random = np.random.default_rng(seed)
    failing = random.permutation(len(made.labels)) < min(random.integers(2, 9), len(made.labels) // 10)
    return bool(find_causes({name: pd.factorize(made.labels[name])[0] for name in made.labels}, failing, _RATE))


def _outcome(made: Fleet, named: list[dict[str, str]], group_of: np.ndarray) -> Outcome:
    guilty = made.having(made.cause)
    of_guilty = group_of[guilty & made.failing]
    return Outcome(
        named=any((made.having(labels) == guilty).all() for labels in named),
        merged=bool((group_of[~guilty] >= 0).any()),
        pages=len(set(of_guilty) - {-1}) + int((of_guilty < 0).sum()),
    )


def _config(labels: pd.DataFrame) -> dict[str, object]:
    return {"preset": "metrics", "fields": {"time": "ts", "key": list(labels), "values": ["value"]}}


def _storm(series: int) -> None:
    """What it costs that all series but a tenth fail at once, by the same replay without the outage."""
    pod = np.arange(series)
    labels = pd.DataFrame({"zone": np.where(pod % 10, "a", "b"), "job": (pod % 37).astype(str), "pod": pod.astype(str)})
    calm = np.random.default_rng(0).normal(100, 2, (100, series))
    failing = calm.copy()
    failing[95:, pod % 10 > 0] *= 3
    seconds = []
    for values in (calm, failing):
        frame = points(labels, values)
        started = time.process_time()
        alerts = replay(frame, _config(labels)).alerts
        seconds.append(time.process_time() - started)
    groups = [alert["summary"].partition(". ")[0] for alert in alerts if alert["kind"] == "group"]
    print(f"\n{series:,} series take {seconds[0]:.1f} CPU s when calm, and {seconds[1]:.1f} s with {groups}")


def _row(title: str, outcomes: list[Outcome]) -> str:
    named, merged, pages = np.array(outcomes).T
    shares = f"{named.mean():8.1%}{merged.mean():8.1%}{(pages == 1).mean():10.1%}"
    return f"{title:28}{len(outcomes):7}{shares}{pages.mean():7.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleets", type=int, default=200, help="of each family, for the search alone")
    parser.add_argument("--replays", type=int, default=67, help="of each family, for the whole pipeline")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--storm", type=int, default=11_112, help="series, of which nine in ten fail at once")
    given = parser.parse_args()

    print(f"{'':28}{'fleets':>7}{'named':>8}{'merged':>8}{'one page':>10}{'pages':>7}")
    for family in FAMILIES:
        fleets = [(fleet(family, seed), seed) for seed in range(given.first_seed, given.first_seed + given.fleets)]
        print(_row(f"{family}, search", [by_search(made) for made, _ in fleets]))
        if given.replays:
            print(_row(f"{family}, pipeline", [by_pipeline(*each) for each in fleets[: given.replays]]))
        print(f"{f'{family}, baseline':28}{len(fleets):7}{np.mean([by_baseline(made) for made, _ in fleets]):8.1%}")
        by_chance = np.mean([is_chance_grouped(*each) for each in fleets])
        print(f"{f'{family}, no outage':28}{len(fleets):7}{'':8}{by_chance:8.1%}")
    if given.storm:
        _storm(given.storm)


if __name__ == "__main__":
    main()
