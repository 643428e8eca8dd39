"""A seeded stream of card transactions, with a daily rhythm, cards with habits, and three kinds of fraud."""

import numpy as np
import pandas as pd

from detectors.arrays import Floats, Ints

CONFIG = {
    "name": "demo",
    "preset": "transactions",
    "fields": {
        "time": "time",
        "id": "id",
        "key": "card",
        "entities": ["merchant"],
        "values": ["amount"],
        "categories": ["category"],
    },
}

FRAUD_KINDS = {
    "point": "one charge far above anything that any card spends",
    "contextual": "an amount that other cards spend, but not this one",
    "collective": "a burst of charges, each ordinary by itself",
}

_START = pd.Timestamp("2026-03-02")
_DAY = 86_400
_CATEGORIES = np.array(["grocery", "dining", "fuel", "online", "travel"])
_CATEGORY_SHARES = (0.38, 0.25, 0.15, 0.17, 0.05)
_CATEGORY_PRICES = np.array([1.0, 0.7, 1.3, 1.1, 5.0])
_FAVOURITES = 8  # merchants of each card
_LOYALTY = 0.8  # the share of its purchases that go to those
_EVENTS_A_CARD = 90  # in the stream that a caller asks for: about a month's
_QUIET_DAYS = 4
_ATTACKS_AN_EVENT = 0.0002  # of each kind


class CardStream:
    """Beside the config's fields, `fraud` has each event's kind of fraud or "", and `attack` numbers the attacks."""

    def __init__(self, events: int, seed: int = 0) -> None:
        random = self._random = np.random.default_rng(seed)
        cards = int(np.clip(events / _EVENTS_A_CARD, 20, 50_000))
        merchants = max(cards // 8, 10)
        self._daily_events = random.gamma(4, 0.75, cards)
        self._usual_amount = random.lognormal(3.2, 0.7, cards)
        self._amount_spread = random.uniform(0.25, 0.5, cards)
        self._busiest_hour = random.normal(14.5, 2.0, cards)
        self._favourites = random.integers(merchants, size=(cards, _FAVOURITES))
        self._category = random.choice(len(_CATEGORIES), merchants, p=_CATEGORY_SHARES)
        self._days = self._events = self._attacks = 0
        self._coming: list[pd.DataFrame] = []

    def take(self, events: int) -> pd.DataFrame:
        """The next so many."""
        while sum(map(len, self._coming)) < events:
            self._coming.append(self._next_day())
        frame = pd.concat(self._coming, ignore_index=True)
        self._coming = [frame[events:]]
        return frame[:events]

    def _next_day(self) -> pd.DataFrame:
        day = self._days
        self._days += 1
        parts = [self._genuine(weekend=day % 7 >= 5)]
        attacks = max(_ATTACKS_AN_EVENT * len(parts[0]), 0.15) if day >= _QUIET_DAYS else 0
        parts += [self._attack(kind) for kind in FRAUD_KINDS for _ in range(self._random.poisson(attacks))]
        frame = pd.concat(parts).sort_values("time", kind="stable", ignore_index=True)
        frame["time"] = _START + pd.to_timedelta((frame["time"] + day * _DAY).round().astype(int), unit="s")
        frame.insert(0, "id", frame.index + self._events)
        self._events += len(frame)
        return frame

    def _genuine(self, weekend: bool) -> pd.DataFrame:
        counts = self._random.poisson(self._daily_events * (1.2 if weekend else 1.0))
        cards = np.repeat(np.arange(len(counts)), counts)
        return self._purchases(cards, self._random.normal(self._busiest_hour[cards], 3.5) % 24 * 3600)

    def _purchases(self, cards: Ints, seconds: Floats) -> pd.DataFrame:
        random = self._random
        count = len(cards)
        favourite = self._favourites[cards, random.integers(_FAVOURITES, size=count)]
        merchants = np.where(
            random.random(count) < _LOYALTY, favourite, random.integers(len(self._category), size=count)
        )
        category = self._category[merchants]
        usual = self._usual_amount[cards] * _CATEGORY_PRICES[category]
        return pd.DataFrame(
            {
                "time": seconds,
                "card": np.char.add("c", cards.astype(str)),
                "merchant": np.char.add("m", merchants.astype(str)),
                "category": _CATEGORIES[category],
                "amount": (usual * random.lognormal(0, self._amount_spread[cards])).round(2),
                "fraud": "",
                "attack": 0,
            }
        )

    def _attack(self, kind: str) -> pd.DataFrame:
        random = self._random
        modest = self._usual_amount < np.quantile(self._usual_amount, 0.3)
        card = random.choice(np.flatnonzero(modest) if kind == "contextual" else len(modest))
        count = int(random.integers(6, 11)) if kind == "collective" else 1
        seconds = random.uniform(0, _DAY - 3600) + np.cumsum(random.exponential(40, count))
        frame = self._purchases(np.full(count, card), seconds)
        if kind == "point":
            frame["amount"] = round(random.uniform(5_000, 15_000), 2)
        elif kind == "contextual":
            frame["amount"] = (frame["amount"] * random.uniform(8, 16)).round(2)
        self._attacks += 1
        return frame.assign(fraud=kind, attack=self._attacks)
