"""What is taken out of a record before it becomes a dead letter: card numbers, and what may never be stored at all."""

import re

from monitor.common.masking import mask, may_be_a_card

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
_OTHER_MEMBER = re.compile(rf"""({_WORD_STARTS}{_AUTHENTICATION}\\*["']?\s*[=:>][\s\["']*)[\w^=;%/?]*\d[\w^=;%/?]*""")
_SHORT_CELL = re.compile(r'(?:^|(?<=[,;|\t]))(\s*"?)\d{3,6}(?="?\s*(?:[,;|\t]|$))')
_EXPONENTIAL = re.compile(r"(?<![\d.])\d\.\d{11,18}[eE]\+?1[2-8]\b")
_LONG_VARINT = re.compile(rb"[\x80-\xff]{6,8}[\x00-\x7f]")
_ANY_NUMBER = re.compile(rb"\d{3,}")


def mask_record(content: bytes, tag: str) -> bytes:
    """Where fields have no names, any short number may be a security code, and is masked too.

    >>> mask_record(b'{"cvv": "737", "card": 4111111111111111, "pin": 1234, "amount": 250', "r1")
    b'{"card": ****1111#r1, "amount": 250'
    >>> mask_record(b"2025-01-01,4111111111111111,737,12.50", "r1")
    b'2025-01-01,****1111#r1,***,12.50'
    """
    if b"\0" in content:
        return _mask_binary(content)
    text = content.decode(errors="surrogateescape")
    is_json = text.lstrip("\ufeff \t\r\n").startswith(("{", "["))
    if not is_json and text.encode(errors="ignore") != content:
        return _mask_binary(content)
    text = _OTHER_MEMBER.sub(r"\1***", _JSON_MEMBER.sub("", text))
    text = mask(_EXPONENTIAL.sub(_without_card_figure, text), tag)
    if not is_json:
        text = _SHORT_CELL.sub(r"\1***", text)
    return text.encode(errors="surrogateescape")


def _without_card_figure(figure: re.Match[str]) -> str:
    return "****" if may_be_a_card(float(figure[0])) else figure[0]


def _mask_binary(content: bytes) -> bytes:
    """There a number has no clear ends."""
    return _LONG_VARINT.sub(_without_varint_card, _ANY_NUMBER.sub(b"****", content))


def _without_varint_card(match: re.Match[bytes]) -> bytes:
    """Protobuf writes a number as it is, and Avro writes twice the number."""
    number = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(match[0]))
    return b"****" if any(mask(str(each)) != str(each) for each in (number, number >> 1)) else match[0]
