"""Each commit names the state that made it, so a worker can tell whether it could take over from the others."""

import math
import time
from collections.abc import Callable, Collection, Mapping

from monitor.errors import InputError
from monitor.sources.kafka.commit_notes import states_of
from monitor.sources.kafka.port import SESSION_MS, Reader

# Within this time a dead member leaves the group, and a new owner writes its first checkpoint and commits.
_DOUBT_SECONDS = 1.5 * SESSION_MS / 1000


class StateCheck:
    """It is repeated for as long as the worker runs, since workers that start together find no commit at first."""

    def __init__(self, check_state: Callable[[Mapping[int, str]], None]) -> None:
        self._check_state = check_state
        self._reached: set[str] = set()
        self._refuse_at = math.inf

    def passes(self, reader: Reader, partitions: Collection[int]) -> bool:
        """Whether the state of these partitions is within reach. Raises InputError once it has long not been."""
        states = states_of(reader.committed(partitions)) if partitions else {}
        if states:
            partition = min(states)  # one is enough to tell
            if not self._can_reach(partition, states[partition]):
                return False
        self._refuse_at = math.inf
        return True

    def _can_reach(self, partition: int, state: str) -> bool:
        if state in self._reached:
            return True
        try:
            self._check_state({partition: state})
        except OSError:  # the store is away, or the checkpoint was replaced just then
            return False
        except InputError:
            self._refuse_at = min(self._refuse_at, time.monotonic() + _DOUBT_SECONDS)
            if time.monotonic() >= self._refuse_at:
                raise
            return False
        self._reached.add(state)
        return True
