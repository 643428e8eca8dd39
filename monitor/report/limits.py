"""The limits that the config sets on one value of a series."""

from collections.abc import Mapping
from typing import NamedTuple

from monitor.config.match import matches
from monitor.config.schema import Config


class Level(NamedTuple):
    side: str
    height: float

    @property
    def text(self) -> str:
        return f"{self.side} {self.height:,.15g}"


def limits_on(config: Config, value: str, labels: Mapping[str, str]) -> list[Level]:
    """Of forecasts, and of rules that are no more than a limit."""
    of_forecasts = [each for each in config.forecasts.limits if each.value == value and matches(each.match, labels)]
    of_rules = [each for each in config.rules if each.field == value and each.effect != "allow" and not each.shadow]
    sides = [(each.above, each.below) for each in of_forecasts] + [(each.above, each.below) for each in of_rules]
    found = (
        Level(side, at) for pair in sides for side, at in zip(("above", "below"), pair, strict=True) if at is not None
    )
    return list(dict.fromkeys(found))
