"""Chargebacks and analysts' verdicts, as they are read."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from detectors.arrays import Array
from monitor.config.schema import Config
from monitor.decode import cells
from monitor.decode.verdicts import verdicts
from monitor.sources.batch import Batch, describe_position
from monitor.sources.files.source import FileSource
from monitor.stream.digests import ABSENT, digests
from monitor.stream.watermark import UNSET

log = logging.getLogger(__name__)

REPORT = np.dtype([("id", np.uint64), ("time", np.int64), ("fraud", np.bool_)])


class ReportDecoder:
    def __init__(self, config: Config) -> None:
        assert config.labels
        assert config.labels.reports
        self._fields, self._names = config.fields, config.labels.reports
        self._id = self._names.id or str(config.fields.id)
        self.columns = [name for name in (self._id, self._names.verdict, self._names.time) if name]

    def decode(self, batch: Batch) -> Array:
        """The usable reports. The others are logged."""
        table, names, fields = batch.records.table, self._names, self._fields
        reports = np.zeros(len(table), REPORT)
        reports["id"], reports["time"] = digests(cells.text(table[self._id])), UNSET
        verdict = verdicts(table[names.verdict]) if names.verdict else np.ones(len(table))
        reports["fraud"] = verdict == 1
        unusable = (reports["id"] == ABSENT) | ~(verdict >= 0)
        if names.time:
            reports["time"], faults = cells.times(table[names.time], fields.time_format, fields.time_zone)
            unusable |= faults > 0
        if unusable.any():
            first = int(unusable.argmax())
            place = describe_position(batch.locate(int(batch.origin[first]), int(batch.records.offset[first])))
            log.warning(
                "%d reports lack a usable %s; the first is %s", unusable.sum(), " or ".join(self.columns), place
            )
        return np.asarray(reports[~unusable])

    def read(self, path: Path) -> Array:
        return joined(map(self.decode, FileSource([path]).batches(self.columns)))


def filed_reports(config: Config) -> Array:
    """Those in the config's file, if it names one."""
    reports = config.labels.reports if config.labels else None
    return ReportDecoder(config).read(reports.file) if reports and reports.file else joined([])


def joined(parts: Iterable[Array]) -> Array:
    return np.concatenate([np.zeros(0, REPORT), *parts])
