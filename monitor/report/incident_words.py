"""What the reports and the console call the kinds and the endings of incidents."""

from typing import NamedTuple

WHOLE_STREAM = "The whole stream"
KINDS = {
    "event": "unusual events",
    "bucket": "an unusual time bucket",
    "forecast": "a forecast that crosses a limit",
    "silence": "a silence",
    "input": "a fault in the input",
    "group": "a group with one cause",
}


class Ending(NamedTuple):
    word: str
    meaning: str


ENDINGS = {
    "recovered": Ending("recovered", "back to normal"),
    "new_level": Ending("new level", "steady at a new level, which now counts as usual"),
    "expired": Ending("expired", "nothing more was flagged"),
    "retired": Ending("retired", "what it was about has gone away"),
    "verdict": Ending("by verdict", "closed by someone's verdict"),
}
