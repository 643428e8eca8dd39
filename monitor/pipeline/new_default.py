"""Seeds a detector that a release has added to a preset's defaults, from rows that a migration found in the state."""

from detectors.arrays import Floats
from detectors.contract import checked
from detectors.state import State
from monitor.config.schema import Config
from monitor.presets.registry import preset_of


def seed_detector(stored_ensemble: State, name: str, rows: Floats, config: Config) -> None:
    """Add the detector and its calibration to a stored ensemble, as they would be had they seen the rows.

    It is for a detector of whole rows that is not `pooled`, so the calibration of the pooled score still holds.
    """
    alone = preset_of(config).build_ensemble(config, [name])
    if len(rows):
        checked_rows, _ = checked(rows)
        alone.process(checked_rows, rows)
    seeded = alone.state()
    for part in ("detectors", "calibrators"):
        stored_ensemble[part][name] = seeded[part][name]
