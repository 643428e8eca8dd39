"""The units that Grafana writes into a cell. It picks one for each cell, so `900 ms` may be followed by `1.2 s`."""

import pyarrow as pa
import pyarrow.compute as pc

_SECONDS = {"ns": 1e-9, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1}
_LONGER = {"min": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_BINARY = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "Pi": 2**50}
_DECIMAL = {"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_SHORT = {"K": 1e3, "Mil": 1e6, "Bil": 1e9, "Tri": 1e12}
_RATES = ("req/s", "ops/s", "io/s", "c/s", "rd/s", "wr/s")

_FACTORS = {
    **{f" {unit}": factor for unit, factor in (_SECONDS | _SHORT).items()},
    **{f" {unit}{plural}": factor for unit, factor in _LONGER.items() for plural in ("", "s")},
    **{f" {prefix}{unit}": factor for prefix, factor in (_BINARY | _DECIMAL).items() for unit in ("B", "B/s", "b/s")},
    **{f"{prefix} {rate}": factor for prefix, factor in {"": 1, "K": 1e3, "M": 1e6}.items() for rate in _RATES},
}
"""By what follows the digits: to seconds, bytes, bits or a plain count."""

_WITH_A_UNIT = rf"^(?P<number>[-+]?\d[\d.,]*)(?P<unit>{'|'.join(_FACTORS)})$"


def split(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each cell without its unit; and the unit's factor, or null if it has none.

    >>> [each.to_pylist() for each in split(pa.array(["12 ms", "2 KiB", "12 kg"]))]
    [['12', '2', '12 kg'], [0.001, 1024.0, None]]
    """
    parts = pc.extract_regex(text, _WITH_A_UNIT)
    places = pc.index_in(pc.struct_field(parts, "unit"), pa.array(list(_FACTORS)))
    factors = pa.array(list(_FACTORS.values()), pa.float64()).take(places)
    return pc.coalesce(pc.struct_field(parts, "number"), text), factors
