"""How unusual the hour is for this key."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel
from detectors.numerics.prefetch import prefetch_ahead
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common import zones
from monitor.common.wording import SECOND
from monitor.config.fields import Fields
from monitor.fraud.features.feature import Feature, Transactions

_HOUR = 3600 * SECOND
_BINS, _HOURS_A_BIN = 12, 2
_POPULATION_WEIGHT = 12  # the population's rhythm weighs as this many of a key's own events
_UNUSUAL = 0.3  # of rarity: half as common as the average hour
_MIN_HABIT = 12  # events, from which a key has a rhythm of its own
_MAX_OWN, _MAX_POPULATION = 255, 1_000_000  # a bin's count, at which all are halved
_FIRST_DAYS = 2  # until they have passed, an hour is new to the stream and not strange


class Hours(Stateful):
    learned = ("entities", "population", "days")

    def __init__(self, fields: Fields) -> None:
        self.key = str(fields.key)
        self.time_field = str(fields.time)
        self.zone = fields.time_zone
        self.entities: Array = np.zeros((0, _BINS), np.uint8)
        self.population = np.zeros(_BINS, np.int64)
        self.days = np.zeros(2, np.int64)  # how many there have been, and the last

    def extract(self, batch: Transactions) -> Feature:
        keys = batch.groups[self.key]
        hours = zones.wall_clock(batch.events.time, self.zone) // _HOUR
        self.entities = grown(self.entities, keys.slots)
        rarity, hour, weekday, usual, history = np.zeros((5, len(hours)))
        learned = self.entities, self.population, self.days
        _hour_rarity(hours, *keys, batch.ignored, *learned, rarity, hour, weekday, usual, history)

        def explain(row: int) -> Finding:
            field = f"hour of {self.time_field}"
            seen = f"{hour[row]:02.0f}:00"
            is_busiest = hour[row] // _HOURS_A_BIN == usual[row] // _HOURS_A_BIN
            if rarity[row] < _UNUSUAL or is_busiest:
                return Finding(field, seen, "any hour", f"the hour is {seen}")
            if history[row] < _MIN_HABIT:
                return Finding(field, seen, "a busier hour", f"{seen} is an unusual hour in the population")
            busiest = f"{usual[row]:02.0f}:00"
            text = f"{seen} is an unusual hour for this {self.key}, which is busiest around {busiest}"
            return Finding(field, seen, busiest, text)

        return Feature(self.key, explain, (rarity, hour, weekday)).showing("hour", rarity)


@kernel
def _hour_rarity(
    hours: Ints,
    slots: Ints,
    fresh: Bools,
    ignored: Bools,
    entities: Array,
    population: Ints,
    days: Ints,
    rarity: Floats,
    hour: Floats,
    weekday: Floats,
    usual: Floats,
    history: Floats,
) -> None:
    for row in range(len(hours)):
        prefetch_ahead(entities, slots, row)
        own = entities[slots[row]]
        day = hours[row] // 24
        of_day = hours[row] % 24
        place = of_day // _HOURS_A_BIN
        own_total = 0
        total = 0
        busiest = 0
        for each in range(_BINS):
            if fresh[row]:
                own[each] = 0
            own_total = own_total + own[each]
            total = total + population[each]
            busiest = each if own[each] > own[busiest] else busiest
        hour[row] = of_day
        weekday[row] = (day + 3) % 7
        usual[row] = busiest * _HOURS_A_BIN + 1
        history[row] = own_total
        if ignored[row]:
            continue
        if day > days[1]:
            days[0] = days[0] + 1
            days[1] = day
        if days[0] > _FIRST_DAYS:
            near = 0.6 * own[place] + 0.2 * own[place - 1] + 0.2 * own[(place + 1) % _BINS]
            common = (population[place] + 1) / (total + _BINS)
            rarity[row] = -np.log10(_BINS * (near + _POPULATION_WEIGHT * common) / (own_total + _POPULATION_WEIGHT))
        own[place] += 1
        population[place] += 1
        if own[place] == _MAX_OWN:
            for each in range(_BINS):
                own[each] //= 2
        if population[place] == _MAX_POPULATION:
            for each in range(_BINS):
                population[each] //= 2
