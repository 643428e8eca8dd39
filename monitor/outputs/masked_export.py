"""A user's own table, and the figures drawn from it, as they may be exported: with no card number whole."""

from typing import Any

import pandas as pd

from monitor.common.masking import CARD_SIZED, MAYBE_A_CARD, CardTags, blurred, is_serial_number, may_be_a_card

_SAMPLE = 200  # distinct cells
_MIN_SERIALS = 3
_MIN_SERIAL_SHARE = 0.75  # one serial number in ten passes for a card's


class MaskedExport:
    """A card has one name throughout, and a column of long serial numbers stays whole."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._table = table
        self._tags = CardTags()
        self._serials: set[str] = set()
        cards: set[str] = set()
        for _, column in table.items():
            suspects = _suspects(column)
            if suspects and _holds_serial_numbers(column):
                self._serials.update(suspects)
            else:
                cards.update(text for text in suspects if self._tags.mask(text) != text)
        self._serials -= cards

    def table(self) -> pd.DataFrame:
        masked = self._table.copy(deep=False)
        for place, (_, column) in enumerate(self._table.items()):
            masked.isetitem(place, self._column(column).array)
        return masked.rename(columns=self.plain)

    def plain(self, value: Any) -> Any:
        """Of data as JSON has it."""
        if isinstance(value, dict):
            return {self.plain(key): self.plain(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.plain(each) for each in value]
        if isinstance(value, float):
            return blurred(value) if may_be_a_card(value) else value
        if isinstance(value, str | int):
            masked = self._text(str(value))
            return value if masked == str(value) else masked
        return value

    def _column(self, column: "pd.Series[Any]") -> "pd.Series[Any]":
        if column.dtype.kind == "f":
            return column.map(self.plain) if column.abs().between(*CARD_SIZED).any() else column
        names = {text: masked for text in _suspects(column) if (masked := self._text(text)) != text}
        if not names:
            return column
        texts = column.astype("str")
        return texts.map(names).fillna(texts)

    def _text(self, text: str) -> str:
        return text if text in self._serials else self._tags.mask(text)


def _suspects(column: "pd.Series[Any]") -> list[str]:
    """The distinct cells with digits enough for a card, in order."""
    if column.dtype.kind in "bfmM":
        return []
    texts = column.astype("str")
    return list(texts[texts.str.contains(MAYBE_A_CARD)].unique())


def _holds_serial_numbers(column: "pd.Series[Any]") -> bool:
    sample = column.dropna().astype("str").unique()[:_SAMPLE]
    serials = sum(map(is_serial_number, sample))
    return serials >= max(_MIN_SERIALS, _MIN_SERIAL_SHARE * len(sample))
