"""Puts one part's kernels in Numba's cache, by running it on a row: `python -m monitor.cli.precompile PART`."""

import sys

from detectors import Arima
from detectors.calendar.days import Calendar
from detectors.calendar.screen import Screen
from detectors.contract import checked

if __name__ == "__main__":
    rows, usable = checked([1.0], times=[0])
    if sys.argv[1] == "arima":
        Arima().detect(rows, usable)
    else:
        Screen(Calendar()).process(rows)
