"""Finds the state to go on from, and makes sure that it is the one that the source has been feeding."""

import logging
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from detectors.state import State
from monitor.alerts.alert import RaisedAlert
from monitor.config.schema import Config
from monitor.errors import InputError
from monitor.pipeline.dropped_incidents import endings_of_dropped, firing_in
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.saved_model import restore_model
from monitor.runtime.live.lost_incidents import ending_of_lost
from monitor.sources.source import Assignment
from monitor.state.checkpoints import Checkpoints
from monitor.state.key import state_key

log = logging.getLogger(__name__)


@dataclass
class Recovered:
    pipeline: Pipeline
    checkpoints: Checkpoints | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    replaces: list[str] = field(default_factory=list)
    """The states that the source may still name, until this one has acknowledged anything."""
    live: State = field(default_factory=dict)
    """Positions and outputs; empty for a state that has not run live."""
    must_relearn: bool = False
    """The source has been feeding a state that is lost."""
    endings: list[RaisedAlert] = field(default_factory=list)
    """Of the incidents that were open in the checkpoint, and that the pipeline does not have."""
    lost: set[str] = field(default_factory=set)
    """The states that the source names, and that this one does not descend from."""

    def end_lost(self, assignment: Assignment, partitions: Collection[int]) -> None:
        """End the incidents that the source knows to have been open in a lost state."""
        if not self.lost:
            return
        of_lost = [assignment.open_incidents[each] for each in partitions if assignment.states.get(each) in self.lost]
        incidents = {each.incident: each for kept in of_lost for each in kept.listed}
        known = [each.alert for each in self.endings] + self.pipeline.incidents.firing(with_members=True)
        for alert in known:
            incidents.pop(alert["incident"], None)
        self.endings += [ending_of_lost(each, self.pipeline.config.name) for each in incidents.values()]
        if unlisted := sum(kept.unlisted for kept in of_lost):
            log.warning(
                "Up to %d incidents of the lost state cannot be resolved, since the source had no room for their ids. "
                "Close them where their alerts were sent",
                unlisted,
            )


def recover(
    config: Config, shard: int | None, reset: bool, known_states: Collection[str], assignment: Assignment
) -> Recovered:
    """`known_states` has the ids of the states that last acknowledged the shard's partitions."""
    recovered = Recovered(Pipeline(config, shard, config.state_dir))
    if not config.state_dir:
        return recovered

    key = state_key(config.state, config.state_dir)
    origin = recovered.checkpoints = Checkpoints(config.state_dir, key, shard)
    saved = origin.load(key_may_be_lost=reset)
    is_a_copy = not saved and shard is not None and not reset
    if is_a_copy:
        origin = Checkpoints(config.state_dir, key)  # a new shard starts from the whole topic's state
        saved = origin.load()

    is_another = _is_another_state(set(known_states), saved)
    if is_another and not reset:
        _refuse_or_warn(config)
        recovered.must_relearn = True
    recovered.replaces = sorted(set(known_states))
    recovered.lost = set(known_states) - ({saved["id"], *saved.get("replaces", ())} if saved else set())
    if not saved:
        return recovered

    recovered.live = saved.get("live", {})
    if is_another and reset:
        recovered.live["positions"] = None  # that state has read on since, so the source's offsets are the newer
    if assignment.has_all_history and (reset or _has_read_another_stream(recovered.live, assignment)):
        reset = True
        recovered.live["positions"] = None
    fired = firing_in(saved["model"])
    if reset:
        recovered.endings = endings_of_dropped(fired, recovered.pipeline, "all is learned anew")
        log.warning("Learning anew. The state as it was stays in %s", origin.keep())
        origin.encrypt_old_files()
        return recovered

    restore_model(recovered.pipeline, saved["model"], origin.name, origin.keep)
    origin.encrypt_old_files()
    recovered.endings = endings_of_dropped(fired, recovered.pipeline, "the config has changed")
    if is_a_copy:
        for watch in recovered.pipeline.watches.values():
            watch.split()
    else:
        recovered.id = saved["id"]
    if is_a_copy and shard != 0:  # one heir is enough for what is open and undelivered
        recovered.pipeline.forget_incidents()
        recovered.endings = []
        recovered.live.get("outputs", {}).update(undelivered={}, hidden=[])
        recovered.live.pop("queue", None)
    log.info("Restored the state in %s", origin.name)
    return recovered


def check_key(config: Config) -> None:
    """At the start, so that a standby does not find out only when it takes over."""
    if config.state_dir:
        key = state_key(config.state, config.state_dir)
        Checkpoints(config.state_dir, key, 0 if config.source.is_sharded else None).check_key()


def check_state(config: Config, states: Mapping[int, str]) -> None:
    """Refuse a worker that cannot reach the state with which others of its group are at work."""
    assert config.state_dir
    key = state_key(config.state, config.state_dir)
    partition = min(states)  # one is enough to tell
    saved = Checkpoints(config.state_dir, key, partition).load() if config.source.is_sharded else None
    saved = saved or Checkpoints(config.state_dir, key).load()
    if _is_another_state({states[partition]}, saved):
        raise InputError(
            f"the consumer group's other workers use a state that is not in {config.state_dir}, so this one could "
            "not take over from them. All its workers must share one state.dir: a shared folder, or an object store"
        )


def _has_read_another_stream(live: State, assignment: Assignment) -> bool:
    """Such as at another step. A state that another kind of source has fed is left to the check of its fields."""
    stream = (live.get("positions") or {}).get("stream", [])
    if stream[:1] != assignment.stream[:1] or stream == assignment.stream:
        return False
    log.warning("What the source reads has changed since the last run")
    return True


def _is_another_state(known_states: set[str], saved: State | None) -> bool:
    if not saved:
        return bool(known_states)
    was_warmed_anew = "live" not in saved
    return not was_warmed_anew and not known_states <= {saved["id"], *saved["replaces"]}


def _refuse_or_warn(config: Config) -> None:
    problem = f"consumer group has been using a state other than the one in {config.state_dir}"
    if config.state.dir:
        raise InputError(
            f"the {problem}. All its workers must share one state.dir. If that state is lost or no longer wanted, "
            "go on from the group's offsets with --reset-state"
        )
    log.warning(
        "The %s. Learning again from what the topic retains, with no alert about what that state had read. "
        "Set state.dir to a place that lasts",
        problem,
    )
