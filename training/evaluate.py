"""Measures the series detector on each family, through the whole product, with a model that has not seen that family.

MONITOR_DATA=FOLDER python -m training.evaluate [--without PART ...] [--family NAME ...]

A part is a measure, a reference or a feature from `detectors.series.features.NAMES`, such as `drift` or `record`.
Leaving it out of the fit tells what it adds.
"""

import argparse

from benchmarks import series
from benchmarks.datasets import frames_of
from benchmarks.printing import show
from detectors import SeriesDetector
from detectors.series import features
from detectors.series.model import Model, shipped
from training import fit
from training.corpus import Corpus, load
from training.series import SEVERAL, SINGLE


def left_out(corpus: Corpus, family: str, parts: set[str]) -> dict[str, float]:
    """Single series do not use the networks of keys, so for them those stay as shipped."""
    rest = corpus.without(family)
    series_model = fit.fit_series(rest, parts)
    keys_model = shipped().keys if family in SINGLE else fit.fit_keys(rest, series_model.experts, parts)
    SeriesDetector.model = Model(series_model, keys_model)
    try:
        figures: dict[str, float] = series.nab() if family == "nab" else series.measure(frames_of(family))
    finally:
        SeriesDetector.model = None
    return figures


def main() -> None:
    known_parts = sorted({part for name in features.NAMES for part in name.split("/")})
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--without", nargs="+", default=[], choices=known_parts, metavar="PART")
    parser.add_argument("--family", nargs="+", default=SINGLE + SEVERAL, choices=SINGLE + SEVERAL, metavar="NAME")
    arguments = parser.parse_args()
    corpus = load()
    for family in arguments.family:
        show(f"{family}, left out", **left_out(corpus, family, set(arguments.without)))


if __name__ == "__main__":
    main()
