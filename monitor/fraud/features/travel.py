"""A key that turns up further away than anyone could have travelled."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.common.wording import SECOND
from monitor.fraud.features.feature import Feature, Transactions, is_stale

_EARTH_RADIUS_KM = 6371.0
_FASTEST_KM_A_SECOND = 1000 / 3600
_LEEWAY_KM = 300.0  # coordinates are often only those of a city or a head office
_FIRST_LEAPS = 1e-4  # as if so many had been seen before the first journey

_PLACE = np.dtype([("time", np.int64), ("latitude", np.float32), ("longitude", np.float32)])


class Travel(Stateful):
    """Where such leaps are common, as with online merchants' addresses, they count for little."""

    learned = ("entities", "tally")

    def __init__(self, key: str, field: str) -> None:
        self.key, self.field = key, field
        self.entities: Array = np.zeros(0, _PLACE)
        self.tally = np.zeros(2)  # journeys, and leaps among them

    def extract(self, batch: Transactions) -> Feature:
        keys, events = batch.groups[self.key], batch.events
        self.entities = grown(self.entities, keys.slots)
        rarity, km, seconds = np.zeros((3, len(events)))
        journeys = events.time, batch.watermark, events.place
        _travel_rarity(*journeys, *keys, batch.ignored, self.entities, self.tally, rarity, km, seconds)

        def explain(row: int) -> Finding | None:
            if not km[row]:
                return None
            reach = _LEEWAY_KM + _FASTEST_KM_A_SECOND * seconds[row]
            text = f"{km[row]:,.0f} km from where this {self.key} was {wording.duration(seconds[row])} before"
            if rarity[row]:
                text = f"impossible travel: {text}"
            return Finding(self.field, round(km[row]), round(reach), text)

        return Feature(self.key, explain, (rarity, km)).showing("travel", rarity)


@inline
def _distance_km(latitude: float, longitude: float, other_latitude: float, other_longitude: float) -> float:
    north = np.radians(other_latitude - latitude)
    east = np.radians(other_longitude - longitude)
    narrowing = np.cos(np.radians(latitude)) * np.cos(np.radians(other_latitude))
    haversine = np.sin(north / 2) ** 2 + narrowing * np.sin(east / 2) ** 2
    return float(2 * _EARTH_RADIUS_KM * np.arcsin(np.sqrt(min(haversine, 1.0))))


@kernel
def _travel_rarity(
    times: Ints,
    watermark: Ints,
    places: Floats,
    slots: Ints,
    fresh: Bools,
    ignored: Bools,
    entities: Array,
    tally: Floats,
    rarity: Floats,
    km: Floats,
    seconds: Floats,
) -> None:
    for row in range(len(times)):
        own = entities[slots[row]]
        latitude = places[row, 0]
        longitude = places[row, 1]
        if fresh[row]:
            own["time"] = 0
        # Many systems write 0, 0 where they have no place.
        if ignored[row] or not (abs(latitude) <= 90 and abs(longitude) <= 360) or latitude == longitude == 0:
            continue
        if is_stale(times[row], own["time"], watermark[row]):
            continue
        if own["time"]:
            km[row] = _distance_km(own["latitude"], own["longitude"], latitude, longitude)
            seconds[row] = abs(times[row] - own["time"]) / SECOND
            tally[0] += 1
            if km[row] > _LEEWAY_KM + _FASTEST_KM_A_SECOND * seconds[row]:
                rarity[row] = -np.log10((tally[1] + _FIRST_LEAPS) / tally[0])
                tally[1] += 1 if tally[1] >= 0.01 * tally[0] else 0.1  # a few frauds must not make it common
        own["time"] = times[row]
        own["latitude"] = latitude
        own["longitude"] = longitude
