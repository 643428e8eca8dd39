"""Writes scrapes as one OpenMetrics file, where each series' samples must stand together."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO

from prometheus_client.core import Metric

_MAX_WAITING = 200_000  # samples
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})

_Labels = tuple[tuple[str, str], ...]


class Spool:
    """Keeps each series in a file of its own under `folder`, so that memory does not grow with the history."""

    def __init__(self, folder: Path, labels: Mapping[str, str]) -> None:
        """Every sample gets these `labels`, as a scrape would give it its job and instance, unless it has its own."""
        self._folder = folder
        self._labels = dict(labels)
        self._headers: dict[str, str] = {}
        self._waiting: defaultdict[tuple[str, _Labels], list[str]] = defaultdict(list)
        self._places: dict[tuple[str, ...], tuple[str, list[str]]] = {}
        self._counting: set[tuple[str, ...]] = set()
        self._count = self._last_seconds = 0

    def add(self, families: Iterable[Metric], seconds: int) -> None:
        for family in families:
            name = family.name
            if name not in self._headers:
                self._headers[name] = f"# HELP {name} {family.documentation}\n# TYPE {name} {family.type}\n"
            # Most labelled counters stay at 0, so each begins with its last 0.
            sparse = family.type == "counter"
            for sample in family.samples:
                if sparse and sample.labels and not sample.value:
                    continue
                key = sample.name, *sample.labels, *sample.labels.values()
                if key not in self._places:
                    self._places[key] = self._place(name, sample.name, sample.labels)
                start, lines = self._places[key]
                if sparse and sample.labels and key not in self._counting:
                    self._counting.add(key)
                    lines.append(f"{start} 0 {self._last_seconds}\n")
                lines.append(f"{start} {sample.value} {seconds}\n")
            self._count += len(family.samples)
        self._last_seconds = seconds
        if self._count > _MAX_WAITING:
            self._flush()

    def write(self, file: IO[bytes]) -> None:
        self._flush()
        for name, header in self._headers.items():
            file.write(header.encode())
            for path in sorted((self._folder / name).glob("*")):
                with path.open("rb") as samples:
                    shutil.copyfileobj(samples, file)
        file.write(b"# EOF\n")

    def _place(self, family: str, name: str, labels: Mapping[str, str]) -> tuple[str, list[str]]:
        """How a sample's line starts, and where it goes. A histogram's buckets are one series."""
        text = ",".join(
            f'{label}="{value.translate(_ESCAPES)}"' for label, value in (self._labels | dict(labels)).items()
        )
        return f"{name}{{{text}}}", self._waiting[family, tuple(each for each in labels.items() if each[0] != "le")]

    def _flush(self) -> None:
        for (family, labels), lines in self._waiting.items():
            (self._folder / family).mkdir(exist_ok=True)
            with (self._folder / family / hashlib.sha256(repr(labels).encode()).hexdigest()).open("ab") as file:
                file.write("".join(lines).encode())
        self._waiting.clear()
        self._places.clear()
        self._count = 0
