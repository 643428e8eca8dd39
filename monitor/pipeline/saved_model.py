"""What a pipeline has learned, with the settings that it depends on, and what a changed config keeps of it."""

import json
import logging
from collections.abc import Callable, Collection, Iterator
from typing import Any

from detectors.state import State, sharing_arrays
from monitor.config.detector_specs import default_options
from monitor.config.schema import Config
from monitor.errors import InputError
from monitor.pipeline.new_default import seed_detector
from monitor.pipeline.pipeline import Pipeline
from monitor.presets.registry import preset_of
from monitor.state.migrations.paths import find

log = logging.getLogger(__name__)

Path = tuple[str, ...]
"""The names that lead to a part of the state."""

_EVENT_ENSEMBLE = ("scorer", "ensemble")
_BUCKETS = ("watches", "buckets")
_BUCKET_ENSEMBLE = (*_BUCKETS, "ensemble")
_SUPERVISED = ("scorer", "supervised")
_CLASSIFIER: list[Path] = [(*_SUPERVISED, "trainer"), (*_SUPERVISED, "trains_from")]
_PATHS: dict[str, list[Path]] = {
    "buckets": [_BUCKETS],
    "labels": [_SUPERVISED],
    "labels.classifier": _CLASSIFIER,
    "forecasts.horizon": [("watches", "series", "forecasts", "outlook"), (*_BUCKETS, "forecasts", "outlook")],
}


def export_model(pipeline: Pipeline) -> State:
    """Its arrays are the pipeline's own, so use it before the next event."""
    with sharing_arrays():
        return {"settings": _settings(pipeline.config), "learned": pipeline.state()}


def carry_over(previous: Pipeline, pipeline: Pipeline, keep: Callable[[], str] | None) -> None:
    """What a restart with the new config would keep. The two share their arrays, so only one of them may go on."""
    model = export_model(previous)
    pipeline.scorer.take_over(previous.scorer)
    restore_model(pipeline, model, "this process", keep)
    pipeline.validator.pending = previous.validator.pending


def restore_model(pipeline: Pipeline, model: State, origin: str, keep: Callable[[], str] | None) -> None:
    """Restore all that the config still allows. `keep` preserves the checkpoint if any of it is left behind.

    The pipeline takes the model's arrays for its own.
    """
    then = model["settings"]
    now = _settings(pipeline.config)
    learned = model["learned"]
    _refuse_other_inputs(then["inputs"], now["inputs"], origin)

    new_default = model.get("new_default")
    if new_default and new_default["detector"] in now["detectors"]:
        name = new_default["detector"]
        seed_detector(learned["scorer"]["ensemble"], name, new_default["rows"], pipeline.config)
        then["detectors"][name] = now["detectors"][name]

    detectors = {name: _with_present_options(each, pipeline.config) for name, each in then["detectors"].items()}
    if new_names := _reordered(detectors, now["detectors"]):
        _rename_detectors(learned, new_names)
        detectors = now["detectors"]
    changed_detectors = _changed(detectors, now["detectors"])
    changed_parts = _changed(then["parts"], now["parts"])
    had_labels = "labels" in then["parts"]  # else nothing of theirs was learned, and nothing is lost
    starting_over = changed_detectors + [name for name in changed_parts if had_labels or not name.startswith("labels")]

    blank = pipeline.state()
    stale = {path for name in changed_parts for path in _paths_of_part(name)}
    for name in changed_detectors:
        stale.update(_paths_of_detector(name, learned), _paths_of_detector(name, blank))
    with sharing_arrays():
        pipeline.restore(_carried_over(learned, blank, stale))

    if starting_over:
        log.warning(
            "The config has changed for %s. What was learned for that starts over, with the combined score's "
            "calibration and the classifier if they rest on it; all else carries on.%s",
            ", ".join(starting_over),
            f" The state as it was stays in {keep()}" if keep else "",
        )


def _settings(config: Config) -> Any:
    fields = config.fields.model_dump(exclude={"time_format", "time_zone", "decimal", "features", "key_columns"})
    fields["key"] = config.fields.key
    inputs = {"preset": config.preset} | {f"fields.{role}": named for role, named in fields.items()}
    detectors = {
        name: {
            "kind": spec.kind,
            "options": default_options(spec.kind) | preset_of(config).default_options(spec, config) | spec.options,
        }
        for name, spec in config.named_detectors.items()
    }
    parts: dict[str, Any] = {f"windows.{name}": window.model_dump() for name, window in config.windows.items()}
    parts["forecasts.horizon"] = config.forecasts.horizon
    if config.buckets:
        parts["buckets"] = config.buckets.model_dump()
    if config.labels:
        parts["labels"] = True
        parts["labels.classifier"] = [config.labels.classifier, config.labels.history]
    return _as_stored({"inputs": inputs, "detectors": detectors, "parts": parts})


def _as_stored(settings: Any) -> Any:
    return json.loads(json.dumps(settings, default=str))


def _default_options(kind: str, config: Config) -> Any:
    return _as_stored(default_options(kind) | dict(preset_of(config).detector_options.get(kind, {})))


def _with_present_options(detector: State, config: Config) -> State:
    """An option that a later release has added was at its default, and one that it has removed no longer matters."""
    defaults = _default_options(detector["kind"], config)
    return detector | {"options": {name: detector["options"].get(name, value) for name, value in defaults.items()}}


def _changed(then: State, now: State) -> list[str]:
    return sorted(name for name in then | now if then.get(name) != now.get(name))


def _refuse_other_inputs(then: State, now: State, origin: str) -> None:
    if changed := _changed(then, now):
        changes = "; ".join(f"{key} was {then.get(key)}, and is {now.get(key)}" for key in changed)
        raise InputError(
            f"nothing that was learned in {origin} fits this config: {changes}. "
            "Undo the change, use another state.dir, or start over with --reset-state"
        )


def _reordered(then: State, now: State) -> dict[str, str] | None:
    """Each detector's present name, if they are the same ones. Two of a kind swap names when they swap places."""
    if len(then) != len(now):
        return None
    unmatched, new_names = dict(now), {}
    for name, settings in then.items():
        twins = [other for other in unmatched if unmatched[other] == settings]
        if not twins:
            return None
        new_names[name] = twins[0]
        del unmatched[twins[0]]
    return new_names


def _rename_detectors(learned: State, new_names: dict[str, str]) -> None:
    for path in (_EVENT_ENSEMBLE, _BUCKET_ENSEMBLE):
        if ensemble := find(learned, "/".join(path)):
            for part in ("detectors", "calibrators"):
                ensemble[part] = {new_names[name]: state for name, state in ensemble[part].items()}


def _paths_of_part(name: str) -> list[Path]:
    if name.startswith("windows."):
        return [("scorer", "windows", name.removeprefix("windows.")), *_CLASSIFIER]
    return _PATHS[name]


def _paths_of_detector(name: str, state: State) -> Iterator[Path]:
    if name in _detectors_in(state, _BUCKET_ENSEMBLE):
        yield _BUCKETS
    if name in _detectors_in(state, _EVENT_ENSEMBLE):
        yield (*_EVENT_ENSEMBLE, "detectors", name)
        yield (*_EVENT_ENSEMBLE, "calibrators", name)
        yield (*_EVENT_ENSEMBLE, "combined")
        yield ("scorer", "calibrator")
        yield from _CLASSIFIER


def _detectors_in(state: State, ensemble: Path) -> State:
    return find(state, "/".join((*ensemble, "detectors")))


def _carried_over(saved: Any, blank: Any, stale: Collection[Path]) -> Any:
    if not stale:
        return saved
    if () in stale or not (isinstance(saved, dict) and isinstance(blank, dict)):
        return blank
    return {
        name: _carried_over(saved.get(name), part, {path[1:] for path in stale if path[0] == name})
        for name, part in blank.items()
    }
