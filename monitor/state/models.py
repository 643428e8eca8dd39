"""What a pipeline has learned, with the settings that it depends on, and what a changed config keeps of it."""

import json
import logging
from collections.abc import Callable
from typing import Any

from detectors.state import State
from monitor.config.schema import Config
from monitor.errors import InputError
from monitor.pipeline import Pipeline

log = logging.getLogger(__name__)


def export_model(pipeline: Pipeline) -> State:
    return {"settings": _settings(pipeline.config), "learned": pipeline.state()}


def restore_model(pipeline: Pipeline, model: State, origin: str, keep: Callable[[], str]) -> None:
    """Restore all that the config still allows. `keep` preserves the checkpoint if any of it is left behind."""
    then, now, saved = model["settings"], _settings(pipeline.config), model["learned"]
    changes = [f"{key} was {then['inputs'].get(key)}, and is {value}" for key, value in now["inputs"].items()
               if then["inputs"].get(key) != value]  # fmt: skip
    if changes:
        raise InputError(
            f"nothing that was learned in {origin} fits this config: {'; '.join(changes)}. "
            "Undo the change, use another state.dir, or start over with --reset-state"
        )
    changed = {
        name
        for name in then["detectors"] | now["detectors"]
        if then["detectors"].get(name) != now["detectors"].get(name)
    }
    blank = pipeline.state()
    state = saved | {"ensemble": _ensemble(saved["ensemble"], blank["ensemble"], changed)}
    watched = [set(each["volume"]["ensemble"]["detectors"]) if each["volume"] else set() for each in (saved, blank)]
    if then["bucket"] != now["bucket"]:
        changed |= watched[0]
    if changed & (watched[0] | watched[1]):
        state["volume"] = blank["volume"]
    pipeline.restore(state)
    if changed:
        log.warning(
            "The config has changed for %s. What was learned for that starts over, and so does the calibration of the "
            "combined score; all else carries on. The state as it was stays in %s", ", ".join(sorted(changed)), keep(),
        )  # fmt: skip


def _ensemble(saved: State, blank: State, changed: set[str]) -> State:
    state = {
        part: {name: fresh if name in changed else saved[part][name] for name, fresh in blank[part].items()}
        for part in ("detectors", "calibrators")
    }
    same = not changed & {*saved["detectors"], *blank["detectors"]}
    return state | {"combined": (saved if same else blank)["combined"]}


def _settings(config: Config) -> Any:
    fields = config.fields.model_dump(exclude={"time_format", "time_zone"})
    settings = {
        "inputs": {"preset": config.preset} | {f"fields.{role}": named for role, named in fields.items()},
        "detectors": {
            name: spec.settings(**config.options_for(spec.kind)) for name, spec in config.named_detectors.items()
        },
        "bucket": config.buckets.every.total_seconds(),
    }
    return json.loads(json.dumps(settings))  # as a checkpoint gives it back
