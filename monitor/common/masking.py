"""Keeps payment card numbers from leaving the process whole.

A masked name is the last four digits and a tag that says where the card was first met. The tag is no hash of the
number: with the issuer and the last four digits known, a hash is undone in a hundred thousand guesses.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

_DIGIT = "0-9\u0660-\u0669\uff10-\uff19"  # Arabic and full-width ones too
_GAP = " \t\u00a0\u2000-\u200b\u202f\u3000\u2010-\u2015._/-"
MAYBE_A_CARD = f"(?:[{_DIGIT}][{_GAP}]{{0,3}}){{12}}[{_DIGIT}]"
"""For Arrow, to find the cells that need a closer look."""

_SHORTEST = 13
_LONGEST = 19
_BETWEEN_GROUPS = rf"(?:[{_GAP}]|\\u(?:00[aA]0|20[012][0-9a-fA-F]|3000)|\\t){{1,3}}"  # as JSON escapes them too
_GROUP_OR_GAP = re.compile(rf"(\d+)|{_BETWEEN_GROUPS}")
_DIGITS = re.compile(
    rf"(?<!\d)(?:\d{{3,}}+(?:{_BETWEEN_GROUPS}\d{{3,}}+)++(?:{_BETWEEN_GROUPS}\d\d?+(?!\d))?|\d{{13,}}+)"
)
_MAX_GROUP = 8  # digits
_EXPIRY = re.compile(r"(?:0[1-9]|1[0-2])\d\d|\d\d(?:0[1-9]|1[0-2])")  # month and year, either way round
_LENGTHS_BEFORE_AN_EXPIRY = (16, 15, 14, 19, 13)
_DOUBLED = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)  # the sum of the digits of twice each digit

CARD_SIZED = (2e12, 1e19)
_KEPT_DIGITS = 6  # of a figure, which are no more than the issuer's
_LONG_FIGURE = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:,\d{3}){4,6}(?:\.\d+)?(?![\d,]\d)|\d\.\d{6,}e\+1[2-8]\b)")


class _Card(NamedTuple):
    start: int
    end: int
    number: str


def mask(text: str, tag: str = "") -> str:
    """Mask each run of 13 to 19 digits that starts like a card number and passes the Luhn check.

    It may be in groups, padded with zeros, or followed by its expiry date.

    >>> mask("card 4111 1111 1111 1111, order 4111111111111112", "52")
    'card ****1111#52, order 4111111111111112'
    >>> mask("411111_111111_1111"), mask("0004111111111111111"), mask("41111111111111111229")
    ('****1111', '****1111', '****1111')
    """
    return _masked(text, _cards_in(text), tag) if _DIGITS.search(text) else text


class CardTags:
    """Masks many texts, and tags each card by the order in which it was first met.

    >>> tags = CardTags()
    >>> tags.mask("4111111111111111"), tags.mask("4000000000061111, not 4111 1111 1111 1111")
    ('****1111#1', '****1111#2, not ****1111#1')
    """

    def __init__(self) -> None:
        self._tags: dict[str, str] = {}

    def mask(self, text: str) -> str:
        pieces: list[str] = []
        done = 0
        for card in _cards_in(text):
            tag = self._tags.setdefault(card.number, str(len(self._tags) + 1))
            pieces += text[done : card.start], mask(card.number, tag)
            done = card.end
        return "".join([*pieces, text[done:]])


def without_cards(event_id: str, cells: Iterable[str | None]) -> str:
    """One serial number in ten passes for a card's, so it loses only the cards in its own event's other cells."""
    numbers = [card.number for cell in cells for card in _cards_in(cell or "")]
    if not numbers:
        return event_id
    event_id = _masked(event_id, (card for card in _cards_in(event_id) if card.number in numbers), "")
    for number in numbers:
        event_id = event_id.replace(number, mask(number))
    return event_id


def is_serial_number(text: str) -> bool:
    """Whether it has digits enough for a card in a row, and yet no card."""
    return bool(re.search(rf"\d{{{_SHORTEST}}}", text)) and mask(text) == text


def may_be_a_card(value: float) -> bool:
    """Beyond 2^53 a number has lost its last digits, so that the Luhn check says nothing."""
    if not CARD_SIZED[0] <= abs(value) < CARD_SIZED[1]:
        return False
    return abs(value) > 2**53 or (abs(value) % 1 == 0 and _is_card(f"{abs(value):.0f}"))


def blurred(value: float) -> float:
    """
    >>> blurred(4111111111111111.0), blurred(1234567.89)
    (4111110000000000.0, 1234567.89)
    """
    return float(f"{value:.{_KEPT_DIGITS}g}") if CARD_SIZED[0] <= abs(value) < CARD_SIZED[1] else value


def with_figures_blurred(text: str) -> str:
    """
    >>> with_figures_blurred("378,282,246,310,005 is above 4.11111111111111e+15, 1,000")
    '3.78282e+14 is above 4.11111e+15, 1,000'
    """

    def shortened(figure: re.Match[str]) -> str:
        value = float(figure[0].replace(",", ""))
        return figure[0] if value < CARD_SIZED[0] else f"{value:.{_KEPT_DIGITS}g}"

    return _LONG_FIGURE.sub(shortened, text)


def _masked(text: str, cards: Iterable[_Card], tag: str) -> str:
    pieces: list[str] = []
    done = 0
    for earlier_cards, card in enumerate(cards):
        name = f"****{card.number[-4:]}"
        if tag:
            name += f"#{tag}-{earlier_cards}" if earlier_cards else f"#{tag}"
        pieces += text[done : card.start], name
        done = card.end
    return "".join([*pieces, text[done:]])


def _cards_in(text: str) -> Iterator[_Card]:
    for run in _DIGITS.finditer(text):
        groups = [each for each in _GROUP_OR_GAP.finditer(text, *run.span()) if each[1]]
        done = 0
        for first, group in enumerate(groups):
            if group.start() >= done and (
                card := _unbroken(group) or _in_groups(groups[first : first + _LONGEST // 2])
            ):
                yield card
                done = card.end


def _unbroken(group: re.Match[str]) -> _Card | None:
    if len(group[0]) < _SHORTEST:
        return None
    is_a_fraction = group.string[max(group.start() - 1, 0) : group.start()] == "."
    digits = _in_ascii(group[0])
    if not is_a_fraction:
        digits = digits.lstrip("0")
    before_expiries = (digits[:length] for length in _LENGTHS_BEFORE_AN_EXPIRY if _EXPIRY.match(digits, length))
    number = next(filter(_is_card, (digits, *before_expiries)), None)
    return _Card(*group.span(), number) if number else None


def _in_groups(groups: Sequence[re.Match[str]]) -> _Card | None:
    """The longest that starts with the first group."""
    groups = list(itertools.takewhile(lambda group: len(group[0]) <= _MAX_GROUP, groups))
    for last in reversed(range(1, len(groups))):
        number = _in_ascii("".join(group[0] for group in groups[: last + 1]))
        if _is_card(number):
            return _Card(groups[0].start(), groups[last].end(), number)
    return None


def _in_ascii(digits: str) -> str:
    return digits if digits.isascii() else "".join(str(int(digit)) for digit in digits)


def _is_card(digits: str) -> bool:
    if not _SHORTEST <= len(digits) <= _LONGEST or digits[0] in "07":
        return False
    if digits[0] == "1" and len(digits) != 15:  # at other lengths that is a time in milliseconds or finer
        return False
    backwards = [int(digit) for digit in reversed(digits)]
    return (sum(backwards[::2]) + sum(_DOUBLED[digit] for digit in backwards[1::2])) % 10 == 0
