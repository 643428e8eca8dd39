"""Chargebacks and analysts' verdicts, as they are read."""

import contextlib
import glob
import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from detectors.arrays import Array
from monitor.config.fields import Fields
from monitor.config.fraud import Reports
from monitor.config.schema import Config
from monitor.decode import cells
from monitor.decode.formats import FormatInference
from monitor.decode.verdicts import verdicts
from monitor.errors import InputError
from monitor.sources.batch import Batch, describe_position
from monitor.sources.files.source import FileSource
from monitor.sources.files.stored import data_files
from monitor.stream.digests import ABSENT, digests
from monitor.stream.watermark import UNSET

log = logging.getLogger(__name__)

REPORT = np.dtype([("id", np.uint64), ("time", np.int64), ("fraud", np.bool_)])


class ReportDecoder:
    def __init__(self, fields: Fields, source: Reports) -> None:
        self._fields = fields
        self._names = source
        self._id = source.id or str(fields.id)
        self.columns = [name for name in (self._id, self._names.verdict, self._names.time) if name]

    def decode(self, batch: Batch, formats: FormatInference | None = None) -> Array:
        """The usable reports. The others are logged."""
        table = batch.records.table
        names = self._names
        fields = self._fields
        reports = np.zeros(len(table), REPORT)
        reports["id"] = digests(cells.text(table[self._id]))
        reports["time"] = UNSET
        verdict = verdicts(table[names.verdict]) if names.verdict else np.ones(len(table))
        reports["fraud"] = verdict == 1
        unusable = (reports["id"] == ABSENT) | ~(verdict >= 0)
        if names.time:
            form = formats.time_format(names.time, table[names.time]) if formats else fields.time_format
            reports["time"], faults = cells.times(table[names.time], form, fields.time_zone)
            unusable |= faults > 0
        if unusable.any():
            first = int(unusable.argmax())
            place = describe_position(batch.locate(int(batch.origin[first]), int(batch.records.offset[first])))
            log.warning(
                "%d reports lack a usable %s; the first is %s", unusable.sum(), " or ".join(self.columns), place
            )
        return np.asarray(reports[~unusable])

    def read(self, path: Path) -> Array:
        source = FileSource([path])
        formats = FormatInference(source, self._fields.time_format)
        return joined(self.decode(batch, formats) for batch in source.batches(self.columns))


def report_sources(config: Config) -> tuple[Reports, ...]:
    return config.labels.reports if config.labels else ()


def report_files(source: Reports) -> list[Path]:
    """What its folders and patterns hold at present. A file that is named outright need not exist."""
    paths: list[Path] = []
    for path in source.file:
        is_pattern = any(mark in str(path) for mark in "*?[") and not path.exists()
        if is_pattern:
            paths += map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207, as it may be absolute
        else:
            paths.append(path)
    files = []
    for path in paths:
        with contextlib.suppress(InputError):  # a folder that has no reports yet
            files += data_files([path])
    return list(dict.fromkeys(files))


def all_report_files(config: Config) -> list[Path]:
    return [path for source in report_sources(config) for path in report_files(source)]


def filed_reports(config: Config) -> Array:
    """Those in all the files that the config names."""
    parts = []
    for source in report_sources(config):
        decoder = ReportDecoder(config.fields, source)
        paths = report_files(source)
        if source.file and not paths:
            log.warning("There is no file of reports in %s", ", ".join(map(str, source.file)))
        # A day without reports may leave an empty file.
        parts += [decoder.read(path) for path in paths if not path.is_file() or path.stat().st_size]
    return joined(parts)


def joined(parts: Iterable[Array]) -> Array:
    """Joining records is slow even where there are none, which is nearly always."""
    parts = [part for part in parts if len(part)]
    return np.concatenate(parts, dtype=REPORT) if parts else np.zeros(0, REPORT)
