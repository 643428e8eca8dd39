"""Incidents that a state leaves behind when the config changes, or when it is learned anew. Each must still end."""

import json
from collections.abc import Iterable, Iterator

from detectors.state import State
from monitor.alerts.alert import Alert, RaisedAlert, resolved
from monitor.alerts.dispatch import Dispatch
from monitor.alerts.incidents import Incidents
from monitor.pipeline.pipeline import Pipeline
from monitor.state.migrations.paths import find


def firing_in(model: State) -> list[Alert]:
    """As `OpenIncidents.firing` with members, for a saved model, which need not fit the present config."""
    dispatch = Dispatch()
    if saved := find(model, "learned/watches/series/grouping/dispatch"):
        dispatch.restore(saved)
    return dispatch.firing(_open_alerts(model["learned"]), with_members=True)


def endings_of_dropped(fired: Iterable[Alert], pipeline: Pipeline, how: str) -> list[RaisedAlert]:
    """For those that are not open in the pipeline."""
    still_open = {alert["incident"] for alert in pipeline.incidents.firing(with_members=True)}
    dropped = [alert for alert in fired if alert["incident"] not in still_open]
    return [RaisedAlert(resolved(alert, "retired", how, alert["time"]), row=0, slot=0) for alert in dropped]


def _open_alerts(part: State) -> Iterator[Alert]:
    if part.keys() == set(Incidents.learned):
        yield from map(json.loads, part["open"].values())
        return
    for each in part.values():
        if isinstance(each, dict):
            yield from _open_alerts(each)
