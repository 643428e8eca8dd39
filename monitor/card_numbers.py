"""Keeps payment card numbers from leaving the process whole.

A masked name is the last four digits and a tag that says where the card was first met. The tag is no hash of the
number: with the issuer and the last four digits known, a hash is undone in a hundred thousand guesses.
"""

import itertools
import re

_GROUPED = r"\d{3}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5})"
_CANDIDATE = re.compile(rf"(?<!\d)[2-68](?:\d{{12,18}}|{_GROUPED})(?!\d)", re.ASCII)
_LONG_NUMBER = re.compile(rb"\d{13,}")
_DOUBLED = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)


def mask(text: str, tag: str = "") -> str:
    """Mask each run of 13 to 19 digits that starts like a card number and passes the Luhn check.

    >>> mask("card 4111 1111 1111 1111, order 4111111111111112", "52")
    'card ****1111#52, order 4111111111111112'
    """
    found = itertools.count()

    def masked(match: re.Match[str]) -> str:
        digits = re.sub(r"\D", "", match[0])
        if not _passes_luhn(digits):
            return match[0]
        earlier = next(found)
        return f"****{digits[-4:]}" + (f"#{tag}" + f"-{earlier}" * bool(earlier) if tag else "")

    return _CANDIDATE.sub(masked, text)


def without_card(event_id: str | None, key: str | None) -> str | None:
    """One long id in ten passes for a card number, so an id loses only the card that is its own event's key."""
    return event_id.replace(key, mask(key)) if event_id and key else event_id


def mask_record(content: bytes, tag: str) -> bytes:
    """In binary content a number has no clear ends, so there every long run of digits is masked."""
    try:
        if b"\0" not in content:
            return mask(content.decode(), tag).encode()
    except UnicodeDecodeError:
        pass
    return mask(_LONG_NUMBER.sub(b"****", content).decode("latin-1"), tag).encode("latin-1")


def _passes_luhn(digits: str) -> bool:
    backwards = [int(digit) for digit in reversed(digits)]
    return (sum(backwards[::2]) + sum(_DOUBLED[digit] for digit in backwards[1::2])) % 10 == 0
