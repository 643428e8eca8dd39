"""A state that was learned from history, for `run` to go on from."""

import contextlib
import uuid
from collections.abc import Callable, Iterator

from monitor.config.connections import State
from monitor.errors import InputError
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.saved_model import export_model
from monitor.state.checkpoints import Checkpoints
from monitor.state.key import state_key
from monitor.state.stores import reserved


@contextlib.contextmanager
def warming(location: str, settings: State) -> Iterator[Callable[[Pipeline], None]]:
    """Gives the function that saves the pipeline. A state that has run live is refused at once, and left alone."""
    with reserved(location, user=""):
        key = state_key(settings, location)
        checkpoints = Checkpoints(location, key)
        if "live" in (checkpoints.load() or {}) or Checkpoints(location, key, shard=0).load():
            raise InputError(f"the state in {location} has run live, and a replay would replace it; name a new one")

        def save(pipeline: Pipeline) -> None:
            pipeline.end_history()
            pipeline.scorer.flush()
            checkpoints.encrypt_old_files()
            checkpoints.save({"id": uuid.uuid4().hex, "model": export_model(pipeline)})

        yield save
