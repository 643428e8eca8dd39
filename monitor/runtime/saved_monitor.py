"""A `Monitor` in one file: its checkpoint, and the blocks of past events that wait for labels. All is encrypted."""

import dataclasses
import os
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from detectors.arrays import Array
from detectors.state import State
from monitor.alerts.alert import Alert
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.errors import InputError
from monitor.fraud.labels.columns import Matrix
from monitor.fraud.labels.event_store import EventStore
from monitor.fraud.labels.records import LabelledRecordScorer
from monitor.fraud.scorer import FraudScorer
from monitor.outputs.atomic import replacing
from monitor.pipeline.dropped_incidents import endings_of_dropped, firing_in
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.saved_model import export_model, restore_model
from monitor.sources.tables import locate_row
from monitor.state.encryption import read_state, write_state
from monitor.state.format import Damaged, Stored
from monitor.state.key import state_key
from monitor.state.migrations import upgrade_block, upgrade_checkpoint

_CHECKPOINT = "monitor.checkpoint"


class SavedMonitor(NamedTuple):
    pipeline: Pipeline
    rows: int
    """That it has been given."""
    filed_reports: Array
    """That it has read from files."""
    endings: list[Alert]
    """Of the incidents that a changed config has ended, until they are returned."""


def save_monitor(path: Path, monitor: SavedMonitor) -> None:
    pipeline = monitor.pipeline
    key = state_key(pipeline.config.state, str(path))
    pending = pipeline.validator.pending
    checkpoint = {
        "model": export_model(pipeline),
        "rows": monitor.rows,
        "filed_reports": monitor.filed_reports,
        "endings": monitor.endings,
        "pending": _as_state(pending) if pending else None,
    }
    with replacing(path, private=True) as partial, partial.open("wb") as file:
        with zipfile.ZipFile(file, "w") as archive:

            def write(name: str, state: State) -> None:
                with archive.open(name, "w", force_zip64=True) as entry:
                    write_state(key, state, entry)

            write(_CHECKPOINT, checkpoint)
            if store := _event_store(pipeline):
                for name in store.names:
                    write(name, store.blocks.get(name) or {})
        file.flush()
        os.fsync(file.fileno())


def load_monitor(path: Path, config: Config) -> SavedMonitor:
    try:
        with zipfile.ZipFile(path) as archive:
            return _load(archive, str(path), config)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (zipfile.BadZipFile, Damaged) as error:
        raise InputError(f"{path} is damaged, or was not written by Monitor.save: {error}") from None


def _load(archive: zipfile.ZipFile, origin: str, config: Config) -> SavedMonitor:
    key = state_key(config.state, origin)

    def read(name: str) -> Stored:
        if name not in archive.namelist():
            raise Damaged(f"it has no {name}")
        with archive.open(name) as entry:
            return read_state(key, entry, origin)

    checkpoint = upgrade_checkpoint(read(_CHECKPOINT))
    pipeline = Pipeline(config)
    fired = firing_in(checkpoint["model"])
    restore_model(pipeline, checkpoint["model"], origin, lambda: origin)
    ended = endings_of_dropped(fired, pipeline, "the config has changed") + pipeline.incidents.end_muted()
    endings = checkpoint["endings"] + [each.alert for each in ended]
    if store := _event_store(pipeline):
        for place, name in enumerate(store.names):
            if block := upgrade_block(read(name)):
                features = Matrix(block["features"], block["columns"])
                store.names[place] = store.blocks.put(block["first"], block["records"], features)
    if pending := checkpoint["pending"]:
        pipeline.validator.pending = _as_events(pending, config, origin)
    return SavedMonitor(pipeline, checkpoint["rows"], checkpoint["filed_reports"], endings)


def _event_store(pipeline: Pipeline) -> EventStore | None:
    scorer = pipeline.scorer
    if isinstance(scorer, FraudScorer | LabelledRecordScorer) and scorer.supervised:
        return scorer.supervised.event_store
    return None


def _as_state(events: Events) -> State:
    """A live monitor would read these again from its source."""
    state: dict[str, Any] = {field.name: getattr(events, field.name) for field in dataclasses.fields(events)}
    del state["locate"]
    state["texts"] = {name: texts.to_pylist() for name, texts in events.texts.items()}
    state["content"] = [None if each is None else each.hex() for each in events.content.to_pylist()]
    return state


def _as_events(state: State, config: Config, origin: str) -> Events:
    if set(state["texts"]) != {*config.fields.texts, *config.fields.untyped}:
        raise InputError(f"an event is pending in {origin}, so it loads only under a config that reads the same fields")
    texts = {name: pa.array(cells, pa.string()) for name, cells in state["texts"].items()}
    content = pa.array([None if each is None else bytes.fromhex(each) for each in state["content"]], pa.large_binary())
    state.update(texts=texts, content=content, locate=locate_row)
    return Events(**state)
