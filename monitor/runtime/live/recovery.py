"""Finds the state to go on from, and makes sure that it is the one that the consumer group has been using."""

import logging
import uuid
from collections.abc import Collection
from dataclasses import dataclass, field

from detectors.state import State
from monitor.config.schema import Config
from monitor.errors import InputError
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.saved_model import restore_model
from monitor.state.checkpoints import Checkpoints

log = logging.getLogger(__name__)

NOTE_PREFIX = "anomaly-monitor state "  # and the state's id, in the metadata of each commit


@dataclass
class Recovered:
    pipeline: Pipeline
    checkpoints: Checkpoints | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    replaces: list[str] = field(default_factory=list)
    """The states that the group's commits may still name, until this one has made its own."""
    live: State = field(default_factory=dict)
    """Positions and outputs; empty for a state that has not run live."""


def recover(config: Config, shard: int | None, reset: bool, notes: Collection[str] = ()) -> Recovered:
    """`notes` is the metadata of the group's commits."""
    recovered = Recovered(Pipeline(config, shard, config.state_dir))
    if not config.state_dir:
        return recovered
    source = recovered.checkpoints = Checkpoints(config.state_dir, shard)
    saved = source.load()
    if not saved and shard is not None and not reset:
        source = Checkpoints(config.state_dir)  # a new shard starts as a copy of the whole topic's state
        saved = source.load()
    named = {note.removeprefix(NOTE_PREFIX) for note in notes if note.startswith(NOTE_PREFIX)}
    is_another = _is_another_state(named, saved)
    if is_another and not reset:
        _refuse_or_warn(config)
    recovered.replaces = sorted(named)
    if not saved:
        return recovered
    # Where another state has read on since, the group's offsets are the newer.
    recovered.live = saved.get("live", {}) | ({"positions": None} if is_another else {})
    if reset:
        log.warning("Learning anew. The state as it was stays in %s", source.keep())
        return recovered
    restore_model(recovered.pipeline, saved["model"], source.name, source.keep)
    if source is recovered.checkpoints:
        recovered.id = saved["id"]
    elif shard != 0:  # one heir is enough for what is open and undelivered
        recovered.pipeline.forget_incidents()
        recovered.live = recovered.live | {
            "outputs": recovered.live.get("outputs", {}) | {"undelivered": {}, "hidden": []}
        }
    log.info("Restored the state in %s", source.name)
    return recovered


def _is_another_state(named: set[str], saved: State | None) -> bool:
    warmed_anew = saved and "live" not in saved
    return not warmed_anew and not named <= ({saved["id"], *saved["replaces"]} if saved else set())


def _refuse_or_warn(config: Config) -> None:
    problem = f"consumer group has been using a state other than the one in {config.state_dir}"
    if config.state.dir:
        raise InputError(
            f"the {problem}. All its workers must share one state.dir. If that state is lost or no longer wanted, "
            "go on from the group's offsets with --reset-state"
        )
    log.warning("The %s, so what that one learned is not known here. Set state.dir to a place that lasts", problem)
