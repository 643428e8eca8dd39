"""Puts each change to a list in the audit log, whether it came through the API or was made to the file."""

import logging
import time
from collections.abc import Iterable

from monitor.common.masking import mask
from monitor.config.schema import Config
from monitor.errors import RunError
from monitor.pipeline.pipeline import Pipeline
from monitor.runtime.live.audit import audit
from monitor.runtime.live.inbox import ListEdit
from monitor.scoring.rules.lists import Entries, WatchedList, watched_lists
from monitor.state.key import state_key

log = logging.getLogger(__name__)

_LOOK_SECONDS = 1.0  # between looks at the files while no event comes
_MAX_SHOWN = 1000  # of the entries that a change to a file adds, and of those that it removes
_FINGERPRINT_DIGITS = 16


class ListAudit:
    def __init__(self) -> None:
        self._logged: dict[str, Entries] = {}
        self._look_at = 0.0

    def tend(self, pipeline: Pipeline) -> None:
        """Call after each batch, which may have read a list again."""
        lists = watched_lists(pipeline.scorer.lists).values()
        if time.monotonic() >= self._look_at:
            self._look_at = time.monotonic() + _LOOK_SECONDS
            for watched in lists:
                watched.refresh()
        for watched in lists:
            try:
                self._log_file(watched, pipeline.config)
            except RunError as error:
                log.error("%s", error)

    def edit(self, watched: WatchedList, edit: ListEdit, config: Config) -> None:
        watched.refresh()
        self._log_file(watched, config)  # or that change would pass for a part of this one
        watched.edit(edit.add, edit.remove)
        self._logged[watched.name] = watched.entries
        changes = {"add": _shown(edit.add, config), "remove": _shown(edit.remove, config)}
        audit(config, "list_edit", **_content(watched, config), **changes, by=edit.by)

    def _log_file(self, watched: WatchedList, config: Config) -> None:
        before = self._logged.get(watched.name)
        now = watched.entries
        if before is now:
            return
        self._logged[watched.name] = now
        if before is None:
            audit(config, "list_read", **_content(watched, config))
            return
        added = now.without(before)
        removed = before.without(now)
        if len(added) or len(removed):
            add, remove = (_shown(each[:_MAX_SHOWN].to_pylist(), config) for each in (added, removed))
            changes = {"added": len(added), "removed": len(removed), "add": add, "remove": remove}
            audit(config, "list_file_changed", **_content(watched, config), **changes)


def _content(watched: WatchedList, config: Config) -> dict[str, object]:
    """The fingerprint is keyed, since a plain hash of a few card numbers would give them away."""
    fingerprint = state_key(config.state, config.state_dir).hash(watched.entries.sorted_digests.tobytes())
    return {"list": watched.name, "entries": len(watched), "fingerprint": fingerprint[:_FINGERPRINT_DIGITS]}


def _shown(entries: Iterable[str], config: Config) -> list[str]:
    return [mask(entry) if config.mask_cards else entry for entry in entries]
