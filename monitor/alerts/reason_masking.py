"""Takes card numbers and security codes out of an event's reasons."""

import re
from collections.abc import Iterable

from monitor.alerts.reasons import Reason
from monitor.common.masking import blurred, mask, may_be_a_card, with_figures_blurred
from monitor.common.record_masking import HIDDEN, is_a_code

_NAMING_ENTITIES = ("behaviour", "classifier", "rule")  # their reasons may hold the value of any entity
_FIGURE = re.compile(r"(?<!\w)\d(?:[\d.,]*\d)?")


def mask_reasons(reasons: list[Reason], values: Iterable[float], are_amounts: bool) -> None:
    """No amount is as large as a card number, nor any sum that one has entered. A count of bytes may be."""
    blurs = are_amounts or any(map(may_be_a_card, values))
    for reason in reasons:
        if are_amounts and is_a_code(reason["field"], reason["observed"]):
            _hide_figures(reason)
        names_a_text = reason["detector"] in _NAMING_ENTITIES or isinstance(reason["observed"], str)
        if blurs:
            reason["text"] = with_figures_blurred(reason["text"])
        if names_a_text:
            reason["text"] = mask(reason["text"])
        for side in ("observed", "expected"):
            figure = reason[side]
            if isinstance(figure, str):
                reason[side] = mask(figure)
            elif blurs:
                reason[side] = blurred(figure)


def _hide_figures(reason: Reason) -> None:
    """All of them, since a limit or a usual value tells of the code too."""
    reason["text"] = _FIGURE.sub(HIDDEN, reason["text"].replace(str(reason["observed"]), HIDDEN))
    reason["observed"] = HIDDEN
    reason["expected"] = "another value"
