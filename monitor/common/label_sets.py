"""A series' labels as one text, such as `{job="api",zone="a"}`, from which they can always be had back."""

import re
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

QUERY = "query"
"""The label that holds the name of a series' Prometheus query."""

_BARE_NAME = r"[a-zA-Z_][a-zA-Z0-9_]*"
_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_PAIR = re.compile(rf"(?:({_BARE_NAME})|{_QUOTED})={_QUOTED}", re.DOTALL)
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)


def label_text(labels: Mapping[str, str]) -> str:
    """
    >>> label_text({"job": "api", "mount point": 'a "b"'})
    '{job="api","mount point"="a \\\\"b\\\\""}'
    """
    return "{" + ",".join(f"{_name(name)}={_quoted(value)}" for name, value in labels.items()) + "}"


def parse_labels(text: str) -> dict[str, str]:
    """The reverse of `label_text`."""
    return {bare or _unescaped(quoted): _unescaped(value) for bare, quoted, value in _PAIR.findall(text)}


def label_texts(columns: Mapping[str, pa.Array]) -> pa.Array:
    """`label_text` of each row. A null is no label, and a row with no label is null."""
    pairs = []
    for name, column in columns.items():
        escaped = pc.replace_substring(pc.replace_substring(column, "\\", "\\\\"), '"', '\\"')
        pairs.append(pc.binary_join_element_wise(f',{_name(name)}="', escaped, '"', "").fill_null(""))
    joined = pc.binary_join_element_wise(*pairs, "")
    texts = pc.binary_join_element_wise("{", pc.utf8_slice_codeunits(joined, 1), "}", "")
    return pc.if_else(pc.equal(joined, ""), None, texts)


def _name(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _quoted(name)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _unescaped(text: str) -> str:
    return _ESCAPED.sub(r"\1", text) if "\\" in text else text
