"""What is taken out of a record before it becomes a dead letter: card numbers, and what may never be stored at all."""

import re
from collections.abc import Iterable

from monitor.common.masking import mask, may_be_a_card

HIDDEN = "***"

_AUTHENTICATION = (
    r"(?i:cvv2?|cvc2?|cav2|cvn2?|csc|pin|pin[_ -]?block|track[_ -]?(?:[12]|data|[12][_ -]?data)|security[_ -]?code"
    r"|verification[_ -]?(?:value|code))(?i:[_ -]?(?:code|number|value))?"
)
_WORD_STARTS = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"  # in snake case or camel case
# The quotes are escaped where the JSON stands in a string, and the last one is missing where it is cut off.
_JSON_MEMBER = re.compile(
    rf'(?P<before>,\s*)?(?<!\\)(?P<quote>\\*+")[\w. -]{{0,40}}?{_WORD_STARTS}{_AUTHENTICATION}(?P=quote)\s*:\s*'
    r'(?:(?P=quote)[^"]*+"?|[\w.+-]++)(?(before)|(?:\s*,\s*)?)'
)
_OTHER_MEMBER = re.compile(
    rf"""({_WORD_STARTS}{_AUTHENTICATION}\\*["']?\s*[=:>][\s\["']*)[\w^=;%/?]{{0,20}}\d[\w^=;%/?]*"""
)
_COLUMN = re.compile(rf"{_WORD_STARTS}{_AUTHENTICATION}$")
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_SHORT_CELL = re.compile(rb'(?:^|(?<=[,;|\t]))( *+"?)\d{3,6}(?="? *+(?:[,;|\t\r]|$))')
_EXPONENTIAL = re.compile(r"(?<![\d.])\d\.\d{11,18}[eE]\+?1[2-8]\b")
_WORD = re.compile(rb"[A-Za-z_]{4,}")


def holds_codes(field: str) -> bool:
    """Whether it is named like a security code, a PIN or track data.

    >>> holds_codes("card.cvv2"), holds_codes("cardPin"), holds_codes("cvv_result"), holds_codes("spin")
    (True, True, False, False)
    """
    return bool(_COLUMN.search(field))


def is_a_code(field: str, value: object) -> bool:
    """Such a field may instead hold the result of checking the code, as `M` or `match`."""
    return holds_codes(field) and any(map(str.isdigit, str(value)))


def mask_record(content: bytes, tag: str) -> bytes:
    """Where fields have no names, any short number beside a card may be its security code, and is masked too.

    >>> mask_record(b'{"cvv": "737", "card": 4111111111111111, "pin": 1234, "amount": 250', "r1")
    b'{"card": ****1111#r1, "amount": 250'
    >>> mask_record(b"2025-01-01,4111111111111111,737,12.50", "r1")
    b'2025-01-01,****1111#r1,***,12.50'
    """
    if _BINARY.search(content):  # any byte may be part of a number, so only the words are safe to show
        return b" ".join([f"[{len(content)} bytes]".encode(), *_WORD.findall(content)])
    text = content.decode(errors="surrogateescape")
    text = _OTHER_MEMBER.sub(r"\1***", _JSON_MEMBER.sub("", text))
    masked = mask(_EXPONENTIAL.sub(_without_card_figure, text), tag)
    content = masked.encode(errors="surrogateescape")
    is_json = text.lstrip("\ufeff \t\r\n").startswith(("{", "["))
    return content if is_json or masked == text else _SHORT_CELL.sub(rb"\1***", content)


def without_codes(line: bytes, columns: Iterable[str]) -> bytes:
    """A line of CSV whose cells are out of place. If any column holds codes, any short number may be one."""
    return _SHORT_CELL.sub(rb"\1***", line) if any(map(holds_codes, columns)) else line


def _without_card_figure(figure: re.Match[str]) -> str:
    return "****" if may_be_a_card(float(figure[0])) else figure[0]
