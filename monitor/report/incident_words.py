"""What the reports and the console call the kinds and the endings of incidents."""

WHOLE_STREAM = "The whole stream"
KINDS = {
    "event": "unusual events",
    "bucket": "an unusual time bucket",
    "forecast": "a forecast that crosses a limit",
    "silence": "a silence",
    "input": "a fault in the input",
    "group": "a group with one cause",
}
ENDINGS = {
    "recovered": "recovered",
    "new_level": "new level",
    "expired": "expired",
    "retired": "retired",
    "verdict": "by verdict",
}
