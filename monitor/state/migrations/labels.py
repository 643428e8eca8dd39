"""Format 1 had one source of reports, and a classifier whose columns were half-precision and had no names."""

import numpy as np

from detectors.state import State
from monitor.state.migrations.paths import find, with_fields_added


def name_report_sources(checkpoint: State) -> None:
    """A file's position did not say which file. It is read again, and a repeated report does nothing."""
    live = find(checkpoint, "live")
    if old := live.get("reports"):
        topics = {old["topic"]: old} if "topic" in old else {}
        live["reports"] = {"topics": topics, "files": {}}


def name_columns(holder: State) -> None:
    """Of the event store, of one of its blocks, or of the sample."""
    holder["features"] = holder["features"].astype(np.float32)
    holder["columns"] = _numbered(holder["features"].shape[1])


def upgrade_learning(checkpoint: State) -> None:
    model = checkpoint["model"]
    supervised = find(model, "learned/scorer/supervised")
    if not supervised:
        if model["settings"]["inputs"]["preset"] == "records":  # its labels served only backtests: they are new now
            model["settings"]["parts"].pop("labels", None)
        return
    name_columns(supervised["event_store"])
    _upgrade_trainer(supervised["trainer"])

    # The frauds that are known already are no news.
    risks = supervised["risks"][model["settings"]["inputs"]["fields.key"]]["entities"]
    keys = np.zeros(len(risks), [("fraud_time", "i8"), ("until", "i8"), ("owner", "u4"), ("is_fresh", "?")])
    keys["owner"] = risks["owner"]
    keys["fraud_time"] = risks["last_fraud"]
    keys["is_fresh"] = True
    supervised["confirmed"] = {"keys": keys}


def _upgrade_trainer(trainer: State) -> None:
    sample = trainer["sample"]
    name_columns(sample)
    sample.update(added=[], added_rows=0)
    sample["rows"] = with_fields_added(sample["rows"], [("explicit", "?"), ("wait", "i8")])
    sample["rows"]["wait"] = -1  # how long its report took is not known

    typical = trainer["model"].pop("typical").astype(np.float32)
    trainer["model"]["encoder"] = {
        "columns": _numbered(len(typical)),
        "typical": typical,
        "levels": {},
        "log_ratios": {},
    }
    trainer["model"]["may_clear"] = True
    if trainer["training"]:
        features, fraud, weight, held_out = trainer["training"]
        columns = _numbered(features.shape[1])
        reported = np.ones(len(fraud))
        trainer["training"] = [features.astype(np.float32), fraud, weight, held_out, reported, columns, True]


def _numbered(count: int) -> list[str]:
    return [str(place) for place in range(count)]
