"""One run of a task: its method, its seed, and the notes that it leaves for the user."""

import contextlib
import inspect
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from detectors.arrays import Ints
from monitor.errors import InputError, did_you_mean

Output = TypeVar("Output")

_SHARES = {"share", "holdout"}
_POSITIVE = {"eps", "gamma", "bandwidth", "c"}
_RANGES = {
    "seed": (0, 2**32 - 1),
    "k": (1, 1000),
    "top": (1, math.inf),
    "window": (2, math.inf),
    "neighbours": (1, 1000),
    "min_points": (2, 1000),
    "components": (1, 1000),
    "hidden": (1, 1000),
    "trees": (1, 10_000),
    "depth": (1, 100),
    "folds": (2, 100),
    "degree": (1, 10),
    "alpha": (0, math.inf),
    "horizon": (1, 100_000),
    "period": (2, math.inf),
    "support": (1e-9, 1),
    "confidence": (0, 1),
    "longest": (1, math.inf),
    "longest_then": (1, math.inf),
    "threshold": (-math.inf, math.inf),
    "deviations": (0, math.inf),
    "lags": (1, 50),
}


@dataclass
class Run:
    seed: int = 0
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check(seed=self.seed)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def sample(self, rows: int, max_rows: int, what: str = "The model was fitted") -> Ints:
        """The positions of every row, or of `max_rows` at random, in order."""
        if rows <= max_rows:
            return np.arange(rows)
        self.note(f"{what} on a random sample of {max_rows:,} of the {rows:,} rows.")
        return np.sort(np.random.default_rng(self.seed).choice(rows, max_rows, replace=False))

    @contextlib.contextmanager
    def fitting(self, method: str) -> Iterator[None]:
        """A library's refusal of the data becomes an InputError, and its doubt of convergence a note."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                yield
            except InputError:
                raise
            except ValueError as error:
                raise InputError(f"{method} cannot be fitted to this data: {error}") from error
        if any(each.category.__name__ == "ConvergenceWarning" for each in caught):
            self.note(f"A fit of {method} stopped before it had converged.")


def choose(methods: Mapping[str, Callable[..., Output]], name: str, **given: Any) -> Callable[..., Output]:
    """A method with its options, which are its keyword-only parameters. None stands for the default."""
    if name not in methods:
        raise InputError(f"unknown method {name!r}{did_you_mean(name, methods)} The methods: {', '.join(methods)}")
    options = {key: value for key, value in given.items() if value is not None}
    known = options_of(methods[name])
    if unknown := sorted(options.keys() - known):
        offered = ", ".join(map(_as_flag, known)) or "none"
        raise InputError(f"{name} has no option {_as_flag(unknown[0])!r}; it has {offered}")
    check(**options)
    return partial(methods[name], **options)


def options_of(method: Callable[..., Any]) -> list[str]:
    return [name for name, each in inspect.signature(method).parameters.items() if each.kind is each.KEYWORD_ONLY]


def check(**options: Any) -> None:
    """An option's name has one meaning, and so one range, in every task."""
    for name, value in options.items():
        if value is None:
            continue
        number = float(value) if isinstance(value, Real) else math.nan
        if name in _SHARES and not 0 < number < 1:
            raise InputError(f"{name} must lie between 0 and 1, not {value!r}")
        if name in _POSITIVE and not number > 0:
            raise InputError(f"{name} must be above 0, not {value!r}")
        if name in _RANGES:
            low, high = _RANGES[name]
            if not low <= number <= high:
                raise InputError(f"{_as_flag(name)} must be from {low} to {high}, not {value!r}")


def one_of(name: str, value: str, *choices: str) -> str:
    if value not in choices:
        raise InputError(f"{name} must be {' or '.join(choices)}, not {value!r}")
    return value


def _as_flag(option: str) -> str:
    return option.replace("_", "-")
