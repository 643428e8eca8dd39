"""Format 1 had one source of reports."""

from detectors.state import State
from monitor.state.migrations.paths import find


def name_report_sources(checkpoint: State) -> None:
    """A file's position did not say which file. It is read again, and a repeated report does nothing."""
    live = find(checkpoint, "live")
    if old := live.get("reports"):
        topics = {old["topic"]: old} if "topic" in old else {}
        live["reports"] = {"topics": topics, "files": {}}
