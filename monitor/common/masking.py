"""Keeps payment card numbers from leaving the process whole.

A masked name is the last four digits and a tag that says where the card was first met. The tag is no hash of the
number: with the issuer and the last four digits known, a hash is undone in a hundred thousand guesses.
"""

import itertools
import re
from collections.abc import Iterable

MAYBE_A_CARD = r"\d[\d .-]{12}"
_GROUPED = r"\d{3}([ .-])(?:\d{4}\1\d{4}\1\d{4}(\1\d{3}(?!\d))?|\d{6}\1\d{4,5}|\d{5}\1\d{6})"
# Only 15-digit numbers start with 1; at other lengths that is a time in milliseconds or finer.
_CANDIDATE = re.compile(rf"(?<!\d)(?:[2-689]\d{{12,18}}|1\d{{14}}|[1-689]{_GROUPED})(?!\d)", re.ASCII)
_LONG_VARINT = re.compile(rb"[\x80-\xff]{6,8}[\x00-\x7f]")
_LONG_NUMBER = re.compile(rb"\d{13,}")
_DOUBLED = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)  # the sum of the digits of twice each digit


def mask(text: str, tag: str = "") -> str:
    """Mask each run of 13 to 19 digits that starts like a card number and passes the Luhn check.

    >>> mask("card 4111 1111 1111 1111, order 4111111111111112", "52")
    'card ****1111#52, order 4111111111111112'
    """
    found = itertools.count()

    def masked(match: re.Match[str]) -> str:
        digits = re.sub(r"\D", "", match[0])
        rest = ""
        if match[2] and not _passes_luhn(digits):  # three digits after sixteen may be no part of it
            digits = digits[:16]
            rest = match[2]
        if not _passes_luhn(digits):
            return match[0]
        name = f"****{digits[-4:]}"
        earlier_cards = next(found)
        if tag:
            name += f"#{tag}-{earlier_cards}" if earlier_cards else f"#{tag}"
        return name + rest

    return _CANDIDATE.sub(masked, text)


def without_cards(event_id: str | None, cells: Iterable[str | None]) -> str | None:
    """One long id in ten passes for a card number, so an id loses only the cards in its own event's other cells."""
    if not event_id:
        return event_id
    for cell in cells:
        for match in _CANDIDATE.finditer(cell or ""):
            for number in (match[0], re.sub(r"\D", "", match[0])):
                event_id = event_id.replace(number, mask(number))
    return event_id


def mask_record(content: bytes, tag: str) -> bytes:
    """In binary content a number has no clear ends, so there every long run of digits is masked."""
    try:
        if b"\0" not in content:
            return mask(content.decode(), tag).encode()
    except UnicodeDecodeError:
        pass
    content = _LONG_VARINT.sub(_without_avro_card, _LONG_NUMBER.sub(b"****", content))
    return mask(content.decode("latin-1"), tag).encode("latin-1")


def _without_avro_card(match: re.Match[bytes]) -> bytes:
    zigzag = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(match[0]))
    number = str(zigzag >> 1)
    return match[0] if mask(number) == number else b"****"


def _passes_luhn(digits: str) -> bool:
    backwards = [int(digit) for digit in reversed(digits)]
    return (sum(backwards[::2]) + sum(_DOUBLED[digit] for digit in backwards[1::2])) % 10 == 0
