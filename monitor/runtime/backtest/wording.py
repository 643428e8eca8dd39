"""What a backtest assumed, and what it recommends, in words."""

import numpy as np

from monitor.common.wording import SECOND, duration
from monitor.config.schema import Config
from monitor.fraud.labels.model import MIN_FRAUDS


def delay_notes(config: Config, reporting_delay: tuple[int, int] | None, has_classifier: bool) -> list[str]:
    """`reporting_delay` is as `Scorer.reporting_delay` gives it."""
    labels = config.labels
    assert labels
    delay = duration(labels.delay.total_seconds())
    notes = []
    if not config.fields.time:
        notes.append("There is no fields.time, so each label was assumed to be known by the next row.")
    elif labels.column:
        notes.append(
            f"Each label in {labels.column} was assumed to be known {delay} after its event (labels.delay). "
            "If your labels take longer, raise it, or these figures are optimistic."
        )
    if any(source.file and not source.time for source in labels.reports):
        notes.append(f"Reports with no time were assumed to come {delay} after their events (labels.delay).")
    if reporting_delay:
        half, most = (duration(each / SECOND) for each in reporting_delay)
        notes.append(f"Half of the frauds were reported within {half}, and nine in ten within {most}.")
    if not has_classifier:
        notes.append(
            f"No classifier was used: it needs {MIN_FRAUDS} frauds that are known in time, and to beat chance."
        )
    return notes


def rate_note(rate: float, rate_set: float, figures: dict[str, float]) -> str:
    if not figures["recall"]:
        return "No alerts.rate is recommended over another: none catches more than a trace of the labelled events."
    advice = f"Recommended: alerts.rate {np.format_float_positional(rate)}"
    if rate == rate_set:
        advice += ", as it is set"
    return (
        f"{advice}. It catches {figures['recall']:.0%} of the labelled events, at {figures['precision']:.0%} precision."
    )
