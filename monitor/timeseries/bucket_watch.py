"""Alerts about the counts and totals of time buckets. They take no part in any event's score."""

from functools import partial
from typing import NamedTuple

import numpy as np

from detectors.arrays import Bools, Floats, Ints
from detectors.contract import Times, Verdict
from detectors.state import Stateful
from monitor.alerts.alert import Alert, Subject
from monitor.alerts.incidents import Incidents, Policy, Scored
from monitor.common.wording import DAY
from monitor.common.zones import from_wall_clock, wall_clock
from monitor.config.schema import Config
from monitor.config.section import microseconds
from monitor.decode.events import Events
from monitor.scoring.inputs import Inputs, as_given
from monitor.scoring.reasons import detector_reasons
from monitor.stream.slots import Keys, Slots
from monitor.stream.watermark import UNSET
from monitor.timeseries.buckets import Buckets, Closed
from monitor.timeseries.forecast_watch import ForecastWatch
from monitor.timeseries.measures import measured, steadied, unsteadied
from monitor.timeseries.names import Names
from monitor.timeseries.snapshot import Points, spread_of
from monitor.timeseries.symptoms import diagnose

_MARGIN = 2.0  # a bucket of transactions speaks for everyone, so it must be a hundred times rarer than a flagged event
_RESOLVE_AFTER = 10
_DROP, _SURPRISE_A_DOUBLING = 2.7, 3.5  # a count that falls by twice so many deviations scores this at least


class Watched(NamedTuple):
    surprises: dict[str, Floats]
    """For each event, each detector's surprise at the last bucket that had ended."""
    alerts: list[tuple[int, Alert]]
    buckets: list[Points]


class BucketWatch(Stateful):
    learned = ("groups", "names", "buckets", "ensemble", "incidents", "forecasts", "latest", "resolution")

    def __init__(self, config: Config, tag_prefix: str) -> None:
        settings = config.buckets
        assert settings
        ensemble = config.build_detectors(config.bucket_detectors)
        self.zone, self.measures, self.columns = config.fields.time_zone, settings.measures, config.bucket_columns
        self.values = len(config.fields.values) * (self.columns != ("events",))
        self.of_transactions, self.ensemble = config.preset == "transactions", ensemble
        self.groups, self.names = Slots(config.limits.series), Names(settings.by, config.mask_cards, tag_prefix)
        self.buckets = Buckets(microseconds(settings.every), microseconds(settings.grace), self.values)
        policy = Policy(config.alerts.threshold + _MARGIN * self.of_transactions, _RESOLVE_AFTER, 0)
        self.incidents = Incidents(config.name, "bucket", policy)
        self.forecasts = ForecastWatch(config, self.columns, self.names)
        self.latest = np.full(len(ensemble.detectors), np.nan)
        self.resolution = 0  # of the times, in buckets
        # Days follow the wall clock, and so have 23 or 25 hours at its changes. Shorter buckets are all as long.
        self._on_the_wall = not self.buckets.width % DAY

    def watch(self, events: Events, clock: Ints) -> Watched:
        field = self.names.field
        keys = self.groups.assign(events.digests_of(field))
        self.names.learn(keys, events.texts.__getitem__)
        times = events.time
        if self._on_the_wall:
            times = wall_clock(times, self.zone)
            clock = np.where(clock == UNSET, UNSET, wall_clock(clock * (clock != UNSET), self.zone))
        values = np.ascontiguousarray(events.values[:, : self.values])
        watched, surprises = Watched({}, [], []), [self.latest[:, None]]
        surprises += [self._judge(closed, watched) for closed in self.buckets.add(times, clock, keys, values)]
        if watched.buckets:
            starts = np.concatenate([[0], *(points.row for points in watched.buckets), [len(events)]])
            by_event = np.concatenate(surprises, axis=1).repeat(np.diff(starts), axis=1)
            self.latest = by_event[:, -1].copy()
        else:
            by_event = surprises[0].repeat(len(events), axis=1)
        watched.surprises.update(zip(self.ensemble.detectors, by_event, strict=True))
        return watched

    def _judge(self, closed: Closed, watched: Watched) -> Floats:
        """Add to `watched`, and return each detector's surprises."""
        starts, keys = closed.number * self.buckets.width, Keys(closed.slot, closed.fresh)
        times = (
            Times(from_wall_clock(starts, self.zone), starts)
            if self._on_the_wall
            else Times(starts, wall_clock(starts, self.zone))
        )
        values = measured(closed, self.measures)
        if self.of_transactions:
            values[self._between_times(closed)] = np.nan
            view = steadied(closed, values, self.columns, self.buckets.width)
            inputs = Inputs(view, view, times)
        else:
            view = as_given(values, self.columns)
            inputs = Inputs(view, view, times, partial(diagnose, self.columns, values))
        output = inputs.scored_by(self.ensemble, keys)

        def describe(bucket: int) -> Subject:
            why = detector_reasons(bucket, self.ensemble, output, inputs)
            return self.names.subject(int(closed.slot[bucket]), int(closed.row[bucket]), why)

        verdict = next(iter(output.verdicts.values()))
        score, expected, spread = output.surprise, verdict.expected, spread_of(verdict, view.values)
        if self.of_transactions:
            score = np.maximum(score, self._of_collapses(verdict))
            expected, spread = unsteadied(expected, self.columns), unsteadied(expected + spread, self.columns)
            spread = spread - expected
        # An outage is not over while it lasts.
        undecided = self.of_transactions & (closed.events == 0) & (score <= self.incidents.policy.threshold)
        found = self.incidents.follow(Scored(np.where(undecided, np.nan, score), keys, times.utc, times.utc, describe))
        watched.buckets.append(Points(closed.row, times.utc, keys, values, score, expected, spread))
        watched.alerts.extend((int(closed.row[bucket]), alert) for bucket, alert in found)
        watched.alerts.extend(self.forecasts.watch(watched.buckets[-1]))
        return np.array(list(output.surprises.values()))

    def _between_times(self, closed: Closed) -> Bools:
        """Where events are dated by the hour or the day, the buckets in between are no drop in volume."""
        resolutions = np.gcd.accumulate(np.append(self.resolution, closed.number * (closed.events > 0)))[1:]
        self.resolution = int(resolutions[-1])
        return np.asarray((resolutions != 1) & (closed.events == 0))

    def _of_collapses(self, verdict: Verdict) -> Floats:
        """A collapse of the count needs no history to be strange."""
        drops = -verdict.deviation[:, 0] * (self.columns[0] == "events")
        return np.asarray(_SURPRISE_A_DOUBLING * np.log2(np.maximum(drops / _DROP, 1)))
