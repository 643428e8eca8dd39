"""Brings what an earlier release stored up to the present format, one version at a time.

A step changes a state in place. It works on plain dicts and arrays and spells out the names that it needs, so that
it does the same however the classes change later. Until a format is released, steps are added to it.
"""

from collections.abc import Callable, Mapping, Sequence

from detectors.state import State
from monitor.state.format import VERSION, Stored
from monitor.state.migrations import (
    alerts,
    blocks,
    calendar,
    detector_names,
    evidence,
    flagged,
    groups,
    input_watch,
    labels,
    names,
    nearest_neighbours,
    published_series,
    series_detector,
    settings,
    short_windows,
    tail_curve,
    wander,
)

Step = Callable[[State], None]

# By the version that they start from, in order.
_CHECKPOINT_STEPS: dict[int, list[Step]] = {
    1: [
        settings.drop_paths,
        names.rename_pipeline,
        names.rename_positions,
        names.rename_scorer,
        names.group_watches,
        alerts.add_alert_keys,
        alerts.time_the_calm,
        detector_names.rename,
        short_windows.keep_the_newest_values,
        blocks.put_windows_in_blocks,
        tail_curve.space_knots_evenly,
        series_detector.seed_from_history,
        nearest_neighbours.offer_seed,
        wander.add_wander,
        evidence.add_input_alerts,
        evidence.replace_decayed_score,
        labels.name_report_sources,
        labels.upgrade_learning,
        flagged.mark_records_and_sample,
        published_series.give_places,
        groups.add_groups_and_controls,
        groups.add_births_of_buckets,
        input_watch.add_input_watch,
        input_watch.add_serial_ids,
        input_watch.doubt_watermarks,
        input_watch.extend_slots,
        calendar.add_calendars,
    ],
}
_BLOCK_STEPS: dict[int, list[Step]] = {
    1: [names.rename_records, labels.name_columns, flagged.mark_records],
}


def upgrade_checkpoint(stored: Stored) -> State:
    return _upgrade(stored, _CHECKPOINT_STEPS)


def upgrade_block(stored: Stored) -> State:
    """A label block is never written again, so an old one is upgraded each time that it is read."""
    return _upgrade(stored, _BLOCK_STEPS)


def _upgrade(stored: Stored, steps: Mapping[int, Sequence[Step]]) -> State:
    for version in range(stored.version, VERSION):
        for step in steps[version]:
            step(stored.state)
    return stored.state
