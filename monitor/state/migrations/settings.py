"""Format 1 kept, beside each setting, the paths of what had been learned under it."""

import re

from detectors.state import State

_NOT_DETECTORS = ("windows.", "buckets", "labels", "forecasts.")


def drop_paths(checkpoint: State) -> None:
    settings = checkpoint["model"]["settings"]
    detectors, parts = {}, {}
    for name, part in settings["parts"].items():
        if name.startswith(_NOT_DETECTORS):
            parts[name] = part["settings"]
        else:
            detectors[name] = {"kind": re.sub(r"_\d+$", "", name), "options": part["settings"]}
    settings["detectors"] = detectors
    settings["parts"] = parts
