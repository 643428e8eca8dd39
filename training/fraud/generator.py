"""Seeded streams of payments: unlike populations, each under unlike attacks."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from detectors.arrays import Floats, Ints

DAY = 86_400
_START = pd.Timestamp("2025-01-06")
_CATEGORY_PRICES = np.array([1.0, 0.6, 1.4, 0.9, 4.0, 2.0])
_FAVOURITES = 8  # merchants of each user
_ONE_IN_REOPENS = 5
_FIRST_STRANGER = 10**7  # cards, devices and users from this number on are an attacker's

FIELDS = {
    "time": "ts",
    "key": "user",
    "entities": ["merchant", "card", "device"],
    "categories": ["category"],
    "status": "status",
    "values": ["amount"],
    "latitude": "lat",
    "longitude": "lon",
}


class Population(NamedTuple):
    users: int
    merchants: int
    days: int
    events: int
    activity_spread: float
    """Of the logarithm of the users' rates."""
    between: float
    """The spread of the users' usual log amounts."""
    within: float
    """The spread of one user's."""
    follow_ups: float
    """The share of payments that another follows within minutes."""
    fraud: float
    """The share of events."""


POPULATIONS = {
    "regulars": Population(500, 150, 60, 36_000, 0.6, 0.7, 0.5, 0.08, 0.01),
    "one_time_buyers": Population(60_000, 400, 45, 20_000, 1.0, 0.8, 0.5, 0.04, 0.02),
    "heavy_users": Population(40, 200, 180, 24_000, 0.8, 0.5, 0.9, 0.15, 0.01),
}


class Payments:
    """`attack` names the attack of each fraud, and is empty for a genuine payment."""

    def __init__(self, population: Population, seed: int = 0) -> None:
        random = self.random = np.random.default_rng(seed)
        users = population.users
        self.population = population
        self.activity = _shares(random.lognormal(0, population.activity_spread, users))
        self.level = random.normal(3.5, population.between, users)
        self.spread = population.within * random.uniform(0.6, 1.4, users)
        self.busiest_hour = random.normal(14.5, 2, users)
        self.home = random.uniform((35, -10), (60, 30), (users, 2))
        self.popularity = _shares(random.lognormal(0, 1.2, population.merchants))
        self.favourites = random.choice(population.merchants, (users, _FAVOURITES), p=self.popularity)
        self.category = random.integers(len(_CATEGORY_PRICES), size=population.merchants)
        # A merchant that reopens under another name is new, and busy at once.
        self.reopens = random.uniform(0, _ONE_IN_REOPENS * population.days * DAY, population.merchants)
        self.strangers = _FIRST_STRANGER

    def generate(self) -> pd.DataFrame:
        """Each kind of attack has about the same number of events."""
        attacks = (
            self.lone,
            self.takeover,
            self.rush,
            self.card_testing,
            self.skimmed_terminal,
            self.bust_out,
            self.ring,
        )
        parts = [self.genuine().assign(attack="")]
        for attack in attacks:
            remaining = self.population.fraud * self.population.events / len(attacks)
            while remaining > 0:
                start = self.random.uniform(0.05, 0.95) * self.population.days * DAY
                parts.append(attack(start).assign(attack=attack.__name__))
                remaining -= len(parts[-1])
        frame = pd.concat(parts).sort_values("ts", kind="stable", ignore_index=True)
        frame.loc[frame["ts"] > self.reopens[frame["merchant"]], "merchant"] += self.population.merchants
        frame = frame[frame["ts"] < self.population.days * DAY]
        return frame.assign(
            ts=_START + pd.to_timedelta(frame["ts"].round(), unit="s"),
            amount=frame["amount"].round(2).clip(lower=0.01),
            fraud=(frame["attack"] != "").astype(int),
        )

    def genuine(self) -> pd.DataFrame:
        random, population = self.random, self.population
        users = self._users(population.events)
        hours = random.normal(self.busiest_hour[users], 3.5) % 24
        first = self._payments(users, random.integers(population.days, size=len(users)) * DAY + hours * 3600)
        followed = first[random.random(len(first)) < population.follow_ups]
        second = self._payments(followed["user"].to_numpy(), followed["ts"] + random.exponential(400, len(followed)))
        retried = first[(first["status"] == "declined") & (random.random(len(first)) < 0.5)]
        again = retried.assign(ts=retried["ts"] + 40, status=self._statuses(len(retried), 0.3))
        return pd.concat([first, second, again])

    def lone(self, start: float) -> pd.DataFrame:
        """One large charge."""
        frame = self._stolen(self._users(1), np.array([start]))
        return frame.assign(amount=frame["amount"] * self.random.uniform(6, 40))

    def takeover(self, start: float) -> pd.DataFrame:
        """A spree of moderately large charges, often of like amounts, often from another device and place."""
        random = self.random
        count = random.integers(4, 12)
        frame = self._stolen(
            self._users(1).repeat(count), self._times(start, count, random.choice([300, 3600, 10_000]))
        )
        frame["amount"] *= random.uniform(2, 7)
        if random.random() < 0.5:
            frame["amount"] = frame["amount"].median() * random.uniform(0.95, 1.05, count)
        if random.random() < 0.6:
            frame["device"] = self._new(1)[0]
        if random.random() < 0.4:
            frame["lon"] -= 80
        return frame

    def rush(self, start: float) -> pd.DataFrame:
        """Ordinary charges, seconds apart."""
        count = self.random.integers(6, 12)
        return self._payments(self._users(1).repeat(count), self._times(start, count, 40))

    def card_testing(self, start: float) -> pd.DataFrame:
        """Small charges on many cards at one merchant, most of them declined."""
        random = self.random
        count = random.integers(10, 25)
        users = self._users(count) if random.random() < 0.5 else self._users(1).repeat(count)
        frame = self._payments(
            users, self._times(start, count, random.choice([10, 120])), self._merchants(1).repeat(count)
        )
        return frame.assign(
            card=self._new(count), amount=random.uniform(0.5, 3, count), status=self._statuses(count, 0.7)
        )

    def skimmed_terminal(self, start: float) -> pd.DataFrame:
        """Copies of the cards that one merchant saw are used now and then, for two weeks."""
        random = self.random
        customers = np.flatnonzero((self.favourites == self._merchants(1)).any(axis=1))
        users = random.choice(customers if len(customers) else self._users(3), 3).repeat(5)
        frame = self._stolen(users, start + random.uniform(0, 14 * DAY, len(users)))
        return frame.assign(amount=frame["amount"] * random.uniform(2, 6))

    def bust_out(self, start: float) -> pd.DataFrame:
        """The owner spends more and more, for some days."""
        count = self.random.integers(8, 16)
        frame = self._payments(self._users(1).repeat(count), self._times(start, count, DAY / 4))
        return frame.assign(amount=frame["amount"] * np.geomspace(2, 10, count))

    def ring(self, start: float) -> pd.DataFrame:
        """New accounts with stolen cards share a device."""
        random = self.random
        count = random.integers(8, 20)
        frame = self._stolen(self._users(1).repeat(count), self._times(start, count, DAY / 6))
        accounts = random.choice(self._new(count // 2), count)
        return frame.assign(user=accounts, card=self._new(count), device=self._new(1)[0], amount=frame["amount"] * 2)

    def _payments(self, users: Ints, seconds: Any, merchants: Ints | None = None) -> pd.DataFrame:
        random, count = self.random, len(users)
        if merchants is None:
            favourite = self.favourites[users, random.integers(_FAVOURITES, size=count)]
            merchants = np.where(random.random(count) < 0.85, favourite, self._merchants(count))
        noise = random.standard_t(8, count) * self.spread[users]
        place = self.home[users] + random.normal(0, 0.2, (count, 2))
        return pd.DataFrame(
            {
                "ts": np.asarray(seconds),
                "user": users,
                "merchant": merchants,
                "card": 2 * users + (random.random(count) < 0.1),
                "device": users // 2 * 3 + random.choice(3, count, p=[0.8, 0.15, 0.05]),  # two users are a household
                "category": self.category[merchants],
                "status": self._statuses(count, 0.04),
                "amount": np.exp(self.level[users] + noise) * _CATEGORY_PRICES[self.category[merchants]],
                "lat": place[:, 0],
                "lon": place[:, 1],
            }
        )

    def _stolen(self, users: Ints, seconds: Floats) -> pd.DataFrame:
        """A thief does not know where the owner shops."""
        frame = self._payments(users, seconds, self._merchants(len(users)))
        return frame.assign(status=self._statuses(len(users), 0.15))

    def _users(self, count: int) -> Ints:
        return self.random.choice(len(self.activity), count, p=self.activity)

    def _merchants(self, count: int) -> Ints:
        return self.random.choice(len(self.popularity), count, p=self.popularity)

    def _new(self, count: int) -> Ints:
        self.strangers += count
        return np.arange(self.strangers - count, self.strangers)

    def _times(self, start: float, count: int, mean_gap: float) -> Floats:
        return start + np.cumsum(self.random.exponential(mean_gap, count))

    def _statuses(self, count: int, declined: float) -> Any:
        return np.where(self.random.random(count) < declined, "declined", "approved")


def _shares(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum())
