"""An inferred config as YAML."""

import io
from typing import Any

from ruamel.yaml import YAML

from monitor.common.wording import printable
from monitor.decode.inference.guess import Inferred
from monitor.presets.registry import PRESETS

_ROLES = {
    "time": "when the event happened",
    "time_of_day": "the clock time that goes with that date",
    "time_format": "how that column is written",
    "id": "a repeated id is a duplicate, and counts once",
    "key": "the entity or the series; each has its own history and incidents",
    "entities": "further entities with a history of their own",
    "values": "the numbers to watch",
    "categories": "what kind of event it is",
    "features": "for the classifier, once there are labels",
    "currency": "amounts are compared only within one currency",
    "status": "approved, declined and the like",
    "latitude": "where the event took place",
    "decimal": "the decimal mark",
}
_COMMENT_COLUMN = 36

_FOR_RUN = """
# The rest is for `monitor run`, which reads standard input unless a source is given.
# source:
#   kafka:
#     bootstrap_servers: 127.0.0.1:9092
#     topic: events
#     group: monitor
# state:
#   dir: state
# metrics:
#   listen: 127.0.0.1:9464
"""


def plain_config(inferred: Inferred) -> str:
    """The preset, the fields and the label."""
    preset = inferred.config["preset"]
    lines = [commented(f"preset: {preset}", f"compares {PRESETS[preset].purpose}"), "fields:"]
    for role, named in inferred.config["fields"].items():
        lines.append(commented(f"  {role}: {inline(named)}", _ROLES.get(role, "")))
    if inferred.unused:
        lines.append(f"  # not read: {printable(', '.join(inferred.unused))}")
    if labels := inferred.config.get("labels"):
        lines += [
            "labels:",
            commented(f"  column: {inline(labels['column'])}", "fraud or not; used only after labels.delay"),
        ]
    return "\n".join(lines) + "\n"


def commented_config(inferred: Inferred, name: str) -> str:
    rate = PRESETS[inferred.config["preset"]].rate
    alerts = [
        "alerts:",
        commented(f"  rate: {rate:.10f}".rstrip("0"), "the share of normal events that may be flagged"),
        "  to:",
        "    - terminal",
        "    # - file: alerts.jsonl",
    ]
    return f"name: {inline(name or 'monitor')}\n" + plain_config(inferred) + "\n".join(alerts) + "\n" + _FOR_RUN


def commented(line: str, comment: str) -> str:
    return f"{line:<{_COMMENT_COLUMN - 2}}  # {comment}" if comment else line


def inline(value: Any) -> str:
    """On one line, and quoted where YAML needs it."""
    yaml = YAML(typ="safe", pure=True)
    text = io.StringIO()
    yaml.default_flow_style = True
    yaml.width = 1_000_000
    yaml.dump([value], text)
    return text.getvalue().strip()[1:-1]
