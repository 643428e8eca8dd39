"""Which events of a replay were fraud, in hindsight."""

import numpy as np

from detectors.arrays import Array, Bools, Floats
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.presets.registry import preset_of


class Truth:
    def __init__(self, config: Config, reports: Array) -> None:
        self._id_field = config.fields.id
        self.is_known = bool(config.labels and (config.labels.column or len(reports)))
        # Amounts in several currencies have no total, and other presets' values are no amounts.
        self.has_amounts = preset_of(config).has_payments and not config.fields.currency
        in_order = reports[np.argsort(reports["time"], kind="stable")]
        self._reported, last = np.unique(in_order["id"][::-1], return_index=True)
        self._verdicts = in_order["fraud"][::-1][last]

    def frauds(self, events: Events) -> Bools:
        """The last report on an event overrules its own label."""
        labelled: Bools = events.label == 1
        if not self._id_field or not len(self._reported):
            return labelled
        ids = events.digests[self._id_field]
        places = self._reported.searchsorted(ids).clip(max=len(self._reported) - 1)
        return np.where(self._reported[places] == ids, self._verdicts[places], labelled)


def amounts(events: Events) -> Floats:
    return np.asarray(np.abs(np.nan_to_num(events.values[:, 0])))
