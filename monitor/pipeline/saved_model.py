"""What a pipeline has learned, with the settings that it depends on, and what a changed config keeps of it."""

import json
import logging
from collections.abc import Callable, Collection
from typing import Any

from detectors.state import State, copying_arrays_by
from monitor.config.schema import Config
from monitor.errors import InputError
from monitor.pipeline.pipeline import Pipeline
from monitor.state.spill import spilled_or_copied

log = logging.getLogger(__name__)

Path = tuple[str, ...]
"""The names that lead to a part of the state."""

_EVENTS, _BUCKETS, _TEACHER = ("scorer", "ensemble"), ("watches", "buckets"), ("scorer", "teacher")
_CLASSIFIER: list[Path] = [(*_TEACHER, "trainer"), (*_TEACHER, "trains_from")]


def export_model(pipeline: Pipeline) -> State:
    with copying_arrays_by(spilled_or_copied):
        return {"settings": _settings(pipeline.config), "learned": pipeline.state()}


def restore_model(pipeline: Pipeline, model: State, origin: str, keep: Callable[[], str]) -> None:
    """Restore all that the config still allows. `keep` preserves the checkpoint if any of it is left behind."""
    then, now = model["settings"], _settings(pipeline.config)
    if changed := _changed(then["inputs"], now["inputs"]):
        changes = "; ".join(f"{key} was {then['inputs'].get(key)}, and is {now['inputs'].get(key)}" for key in changed)
        raise InputError(
            f"nothing that was learned in {origin} fits this config: {changes}. "
            "Undo the change, use another state.dir, or start over with --reset-state"
        )
    changed = _changed(then["parts"], now["parts"])
    stale = {
        tuple(path) for name in changed for each in (then, now) for path in each["parts"].get(name, {}).get("paths", ())
    }
    pipeline.restore(_carried_over(model["learned"], pipeline.state(), stale))
    if changed:
        log.warning(
            "The config has changed for %s. What was learned for that starts over, with the combined score's "
            "calibration and the classifier if they rest on it; all else carries on. The state as it was stays in %s",
            ", ".join(changed),
            keep(),
        )


def _changed(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return sorted(name for name in then | now if then.get(name) != now.get(name))


def _carried_over(saved: Any, blank: Any, stale: Collection[Path]) -> Any:
    if not stale:
        return saved
    if () in stale or not (isinstance(saved, dict) and isinstance(blank, dict)):
        return blank
    return {
        name: _carried_over(saved.get(name), part, {path[1:] for path in stale if path[0] == name})
        for name, part in blank.items()
    }


def _settings(config: Config) -> Any:
    fields = config.fields.model_dump(exclude={"time_format", "time_zone", "decimal"})
    inputs = {"preset": config.preset} | {f"fields.{role}": named for role, named in fields.items()}
    return json.loads(json.dumps({"inputs": inputs, "parts": _parts(config)}, default=str))  # as a checkpoint has it


def _parts(config: Config) -> dict[str, Any]:
    """Each part that a config can change alone: its settings, and the paths of what it has learned."""
    parts: dict[str, tuple[Any, list[Path]]] = {}
    for name, spec in config.named_detectors.items():
        paths: list[Path] = [_BUCKETS] if name in config.bucket_detectors else []
        if name in config.event_detectors:
            paths += [(*_EVENTS, "detectors", name), (*_EVENTS, "calibrators", name), (*_EVENTS, "combined")]
            paths += [("scorer", "calibrator"), *_CLASSIFIER]
        parts[name] = spec.settings(**config.options_for(spec.kind)), paths
    for name, window in config.windows.items():
        parts[f"windows.{name}"] = window.model_dump(), [("scorer", "windows", name), *_CLASSIFIER]
    if config.buckets:
        parts["buckets"] = config.buckets.model_dump(), [_BUCKETS]
    if config.labels:
        parts["labels"] = True, [_TEACHER]
        parts["labels.classifier"] = (config.labels.classifier, config.labels.history), _CLASSIFIER
    forecasts = [("watches", "forecasts"), (*_BUCKETS, "forecasts")]
    parts["forecasts.horizon"] = config.forecasts.horizon, [(*path, "outlook") for path in forecasts]
    return {name: {"settings": settings, "paths": paths} for name, (settings, paths) in parts.items()}
