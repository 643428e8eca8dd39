"""Numbers as people write them. Only the likes of "1,234" and "1.234" need to be told the decimal mark."""

import re
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from monitor.decode import units

_INVISIBLE = "\ufeff\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060"  # marks that are copied with a text
BLANKS = " \t\n\v\f\r\0\xa0\u3000" + _INVISIBLE

_PLAIN = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}MARK\d{3}$"
_GROUPED = r"^[+-]?([1-9]\d{0,2}(GROUP\d{2,3})*GROUP\d{3}|\d*)(MARK\d+(e[+-]?\d+)?)?$"
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and the one between thousands
_ORNAMENTS = (
    ("\u2212", "-"),
    (r"^([-+(]?) ?[a-z]{0,2}\p{Sc} ?| ?[\p{Sc}%](\)?)$", r"\1\2"),
    (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),  # as accountants write a loss
    ("^true$", "1"),
    ("^false$", "0"),
)
_SPACED = r"^[+-]?[1-9]\d{0,2}([ '\x{2019}]\d{3})+([.,]\d+)?$"

_FEW = 256  # cells. Arrow compiles its patterns at each call, which takes longer than Python needs for so many
_BOOLEANS = {"true": 1.0, "false": 0.0}
_MAYBE_A_NUMBER = re.compile(r"[^ -~]|\$|inf|nan|true|false|\d[km]? [a-z]|^[^a-df-z\d]*\d[^a-df-z]*$")


def parse(text: pa.Array, decimal: str | None) -> pa.Array:
    """Null for what is no number. With no `decimal`, "1.234" is read as a program would, and "1,234" is none.

    >>> parse(pa.array(["$1,234.50", "1 234,5", "(7)", "1,234", "1.234", "1,2,3"]), None).to_pylist()
    [1234.5, 1234.5, -7.0, None, 1.234, None]
    """
    if (words := _of_words(text)) is not None:
        return words
    odd = pc.invert(_matches(text, _PLAIN))
    if decimal == "comma":
        odd = pc.or_(odd, _matches(text, _AMBIGUOUS, "point"))
    if odd.true_count:
        distinct = text.filter(odd).dictionary_encode()
        figures, factors = units.split(distinct.dictionary)
        plain = _as_plain_numbers(figures, decimal)
        scaled = pc.multiply(plain.cast(pa.float64()), factors).cast(pa.string())
        text = pc.replace_with_mask(text, odd, pc.coalesce(scaled, plain).take(distinct.indices))
    return text.cast(pa.float64())


def parse_counts(text: pa.Array) -> pa.Array:
    """Only plain numbers, with either mark: as times count seconds or days."""
    counts = pc.replace_substring(text, ",", ".")
    return pc.if_else(_matches(counts, _PLAIN), counts, None).cast(pa.float64())


def count_marks(text: pa.Array) -> Counter[str]:
    """How many cells can be read only with a decimal `point`, only with a `comma`, or in two ways; and are `whole`.

    >>> dict(+count_marks(pa.array(["1,5", "1.234,5", "1.234", "900"])))
    {'comma': 2, 'ambiguous point': 1, 'whole': 1}
    """
    bare = _bare(text)
    fits_point = _matches(bare, _GROUPED, "point")
    fits_comma = _matches(bare, _GROUPED, "comma")
    counts = {
        "point": pc.and_not(fits_point, fits_comma),
        "comma": pc.and_not(fits_comma, fits_point),
        "ambiguous point": _matches(bare, _AMBIGUOUS, "point"),
        "ambiguous comma": _matches(bare, _AMBIGUOUS, "comma"),
        "whole": _matches(bare, r"^[+-]?[1-9]\d{0,2}$"),
    }
    return Counter({name: cells.true_count for name, cells in counts.items()})


def first_ambiguous(text: pa.Array) -> int:
    """The place of the first cell that can be read in two ways, or -1."""
    return int(pc.index(_matches(text, r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,eE]*$"), True).as_py())


def _of_words(text: pa.Array) -> pa.Array | None:
    """The quick way for a few cells that are plainly words, or names such as `d17`. None for any others."""
    if len(text) > _FEW:
        return None
    cells = [(cell or "").lower() for cell in text.to_pylist()]
    if any(_MAYBE_A_NUMBER.search(cell) for cell in cells if cell not in _BOOLEANS):
        return None
    return pa.array([_BOOLEANS.get(cell) for cell in cells], pa.float64())


def _as_plain_numbers(text: pa.Array, decimal: str | None) -> pa.Array:
    bare = _bare(text)
    candidates = []
    preferred_first = ("comma", "point") if decimal == "comma" else ("point", "comma")
    for name in preferred_first:
        mark, group = _MARKS[name]
        plain = pc.replace_substring(pc.replace_substring(bare, group, ""), mark, ".")
        candidates.append(pc.if_else(_matches(bare, _GROUPED, name), plain, None))
    read = pc.coalesce(*candidates, bare)
    usable = _matches(read, _PLAIN)
    if not decimal:
        usable = pc.and_not(usable, _matches(bare, _AMBIGUOUS, "comma"))
    return pc.if_else(usable, read, None)


def _bare(text: pa.Array) -> pa.Array:
    """Without currency signs, brackets and spaces between thousands."""
    if not _matches(text, r"[^-\d.,]|.-").true_count:
        return text
    text = pc.ascii_lower(pc.utf8_normalize(text, "NFKC"))
    for pattern, replacement in _ORNAMENTS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return pc.if_else(_matches(text, _SPACED), pc.replace_substring_regex(text, r"[ '\x{2019}]", ""), text)


def _matches(text: pa.Array, pattern: str, decimal: str = "point") -> pa.Array:
    mark, group = _MARKS[decimal]
    pattern = pattern.replace("MARK", f"[{mark}]").replace("GROUP", f"[{group}]")
    return pc.match_substring_regex(text, pattern).fill_null(False)
