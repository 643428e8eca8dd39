"""The metadata of a commit: the state that made it, and that state's open incidents, in case it is lost."""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence

from monitor.sources.kafka.port import Commit
from monitor.sources.source import KeptIncidents, OpenIncident

_STATE = "anomaly-monitor state "  # and the state's id
_MAX_NOTE = 4096  # a broker's default offset.metadata.max.bytes
_MAX_INCIDENTS = 256  # more never fit
_SHRINK = 0.95  # of the incidents, until they do


def note_of(state_id: str, incidents: Sequence[OpenIncident] = ()) -> str:
    """With as many of the first incidents as fit, and a count of the rest.

    They go in front, where release 0.1.0 does not misread them.
    """
    state = f"{_STATE}{state_id}"
    count = min(len(incidents), _MAX_INCIDENTS)
    while count:
        content = {"listed": incidents[:count], "unlisted": len(incidents) - count}
        packed = base64.b64encode(zlib.compress(json.dumps(content).encode())).decode()
        if len(packed) + len(state) <= _MAX_NOTE:
            return packed + state
        count = int(count * _SHRINK)
    return state


def states_of(commits: Mapping[int, Commit]) -> dict[int, str]:
    """The id of the state that made each commit."""
    return {each: commit.note.partition(_STATE)[2] for each, commit in commits.items() if _STATE in commit.note}


def open_incidents_of(commits: Mapping[int, Commit]) -> dict[int, KeptIncidents]:
    return {each: _unpacked(commit) for each, commit in commits.items()}


def _unpacked(commit: Commit) -> KeptIncidents:
    packed = commit.note.partition(_STATE)[0]
    try:
        content = json.loads(zlib.decompress(base64.b64decode(packed)))
        return KeptIncidents([OpenIncident(*each) for each in content["listed"]], int(content["unlisted"]))
    except (ValueError, TypeError, KeyError, zlib.error):  # it has none, or is another program's
        return KeptIncidents([], 0)
