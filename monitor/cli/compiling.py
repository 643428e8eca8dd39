"""The first run, in which Numba compiles the kernels: its progress, and other processes that take a share of it."""

import atexit
import os
import subprocess
import sys
import threading
import time
from functools import cache
from typing import Any

from numba.core import event

from monitor.cli.console import notes
from monitor.config.schema import Config

_SECONDS_BETWEEN_NOTES = 5.0
_KERNELS_OF_A_FIRST_RUN = 3  # one or two may be missing from a warm cache too, for a type that is new to them


class _Compilations(event.Listener):  # type: ignore[misc]
    """Numba compiles one kernel at a time. The functions that a kernel calls are compiled within it."""

    def __init__(self) -> None:
        self.parts_to_share: list[str] = []
        self._kernels = 0
        self._depth = 0
        self._noted_at = 0.0

    def on_start(self, _: Any) -> None:
        if not self._kernels and not self._depth:
            self._note("Compiling the detectors. Only the first run waits for this.")
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self._kernels += 1
        if self._kernels == _KERNELS_OF_A_FIRST_RUN:
            while self.parts_to_share:
                _compile_elsewhere(self.parts_to_share.pop())
        if time.monotonic() > self._noted_at + _SECONDS_BETWEEN_NOTES:
            self._note(f"Still compiling. Kernels done: {self._kernels}.")

    def _note(self, text: str) -> None:
        notes.print(text, style="dim")
        self._noted_at = time.monotonic()


@cache
def announce_compiling() -> _Compilations:
    """Show progress, if kernels turn out not to be in the cache."""
    compilations = _Compilations()
    event.register("numba:compile", compilations)
    return compilations


def share_compiling(config: Config) -> None:
    """If this turns out to be the first run, other cores compile the two slowest kernels into the cache meanwhile."""
    if (os.cpu_count() or 1) == 1:
        return
    kinds = {spec.kind for spec in config.named_detectors.values()}
    parts = announce_compiling().parts_to_share = []
    if "arima" in kinds:
        parts.append("arima")
    if kinds & {"arima", "series"}:
        parts.append("calendar")


def _compile_elsewhere(part: str) -> None:
    """If it fails or is late, this process compiles the part itself."""
    command = [sys.executable, "-P", "-m", "monitor.cli.precompile", part]  # -P: nothing from the working folder
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay a zombie while the monitor runs
    atexit.register(process.terminate)
