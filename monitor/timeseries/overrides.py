"""Which alert settings each series has: those of the first override that matches its labels, or the config's own."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from detectors.arrays import Ints
from monitor.alerts.incidents import LabelTest
from monitor.alerts.policy import Policy
from monitor.config.match import matches
from monitor.config.overrides import SeriesAlerts
from monitor.config.schema import Alerts, Config
from monitor.stream.slot_memo import SlotMemo
from monitor.stream.slots import Keys
from monitor.timeseries.names import Names


class Settings(NamedTuple):
    alerts: Alerts
    policy: Policy
    is_muted: bool


class Overrides:
    """It is no part of the state, so a changed config holds for every series at once."""

    def __init__(self, config: Config) -> None:
        self._matches = [override.match for override in config.overrides]
        self.options = [_settings(config, override.alerts) for override in config.overrides]
        self.options.append(_settings(config, SeriesAlerts()))
        self._choices = SlotMemo()

    def of(self, labels: Mapping[str, str]) -> Settings:
        return self.options[self.choice(labels)]

    def choices(self, keys: Keys, names: Names) -> Ints:
        """Each row's place in `options`. Call it for each batch, once `names` has learned that."""
        if not (self._matches and names.field):
            return np.full(len(keys.slots), self.choice({}))

        def choice_at(row: int) -> int:
            return self.choice(names.subject(int(keys.slots[row]), row + 1, []).labels)

        return self._choices.of_rows(keys, choice_at)

    def choice(self, labels: Mapping[str, str]) -> int:
        return next((place for place, match in enumerate(self._matches) if matches(match, labels)), len(self._matches))


def mutes(config: Config) -> LabelTest | None:
    """None if no series is muted."""
    if not any(override.alerts.mute for override in config.overrides):
        return None
    overrides = Overrides(config)
    return lambda labels: overrides.of(labels).is_muted


def _settings(config: Config, override: SeriesAlerts) -> Settings:
    changes = {name: value for name, value in override if value is not None and name in Alerts.model_fields}
    alerts = config.alerts.model_copy(update=changes)
    policy = Policy.for_events(alerts, config.fields.values)._replace(severity=override.severity)
    return Settings(alerts, policy, override.mute)
