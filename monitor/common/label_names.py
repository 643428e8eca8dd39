"""The user's labels under names that Prometheus and Alertmanager accept."""

import re
from collections.abc import Collection, Mapping

_CLASH_PREFIX = "exported_"  # as Prometheus renames a scraped label that clashes with one of its own


def exported_labels(labels: Mapping[str, str], reserved: Collection[str]) -> dict[str, str]:
    """A name that is valid and not `reserved` stays as it is. No two end up the same.

    >>> exported_labels({"card.number": "1", "card_number": "2", "kind": "pod", "5g": "on"}, reserved=["kind"])
    {'card_number': '2', '_5g': 'on', 'exported_card_number': '1', 'exported_kind': 'pod'}
    """

    def is_reserved(name: str) -> bool:
        return name in reserved or name.startswith("__")

    exported = {name: value for name, value in labels.items() if name == _valid(name) and not is_reserved(name)}
    for name in sorted(labels.keys() - exported.keys()):
        new_name = _valid(name)
        while new_name in exported or is_reserved(new_name):
            new_name = _CLASH_PREFIX + new_name
        exported[new_name] = labels[name]
    return exported


def _valid(name: str) -> str:
    """A letter of another script becomes its code point, since underscores would make such names all alike."""
    in_ascii = re.sub(r"[^\x00-\x7f]", lambda letter: f"u{ord(letter[0]):04x}", name)
    return re.sub(r"\W|^(?=\d)|^$", "_", in_ascii)
