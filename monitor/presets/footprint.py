"""Lowers the default limits of a config whose state would not fit in 4 GB once they are all reached."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from monitor.config.schema import Config, Limits

# Of 4 GB, the process takes up to 0.8 with its batches and ids, and as much is left for arrays while they grow.
BUDGET_BYTES = 2_400_000_000


class Bytes(NamedTuple):
    """The most that each thing takes with default detectors. `python -m benchmarks.memory state` measures some."""

    slot: int = 100  # of a key or another text: its digest, its incident and the like
    series: int = 28_000  # a value of a series, with all three detectors and the calendar
    bucket_series: int = 15_000  # a measure of a bucket, with one detector and the calendar
    forecast: int = 34_000
    record_value: int = 15_000  # 8,200 in a z-score; all lie in one array, so this allows for its copy as it grows
    card: int = 150
    card_value: int = 100
    entity: int = 400  # with its part in each card's state
    window_event: int = 40
    distinct_event: int = 70  # more, in a window that counts distinct values


BYTES = Bytes()


def with_fitting_limits(
    config: Config, defaults: Limits, bytes_each: Mapping[str, int], given: Collection[str]
) -> Config:
    """Those that the user has not `given` all shrink by the same factor. `bytes_each` is by the name of the limit."""
    total = sum(getattr(defaults, name) * size for name, size in bytes_each.items())
    if total <= BUDGET_BYTES:
        return config
    lowered = {
        name: _rounded_down(getattr(defaults, name) * BUDGET_BYTES // total)
        for name, size in bytes_each.items()
        if size and name not in given
    }
    return config.model_copy(update={"limits": config.limits.model_copy(update=lowered)})


def _rounded_down(count: int) -> int:
    """To two digits."""
    unit: int = 10 ** max(len(str(count)) - 2, 0)
    return max(count - count % unit, 2)
