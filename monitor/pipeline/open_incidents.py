"""A pipeline's incidents of every kind, for whatever lists or ends them between two batches."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from monitor.alerts.alert import Alert, Ending, RaisedAlert
from monitor.alerts.incidents import Incidents, LabelTest
from monitor.common import wording
from monitor.config.schema import Config
from monitor.stream.watermark import UNSET, Watermark
from monitor.timeseries.overrides import mutes
from monitor.timeseries.watch import Watch


class OpenIncidents:
    """It holds no state of its own."""

    def __init__(
        self,
        config: Config,
        watermark: Watermark,
        watches: Iterable[Watch],
        of_events: Iterable[Incidents],
        of_input: Sequence[Incidents],
        of_silence: Incidents,
    ) -> None:
        self._config = config
        self._watermark = watermark
        self._watches = list(watches)
        self._of_events = list(of_events)
        self._of_input = of_input
        self._of_silence = of_silence
        self.grouping = next((watch.grouping for watch in self._watches if watch.grouping), None)

    def of_each_kind(self) -> list[Incidents]:
        return [*self._of_events, *self._of_input, *self._of_watches(), self._of_silence]

    def firing(self, with_members: bool = False) -> list[Alert]:
        """The last alert of each open incident that has paged: of a group, or of one that stands alone."""
        alerts = self._last_alerts(self.of_each_kind())
        return self.grouping.dispatch.firing(alerts, with_members) if self.grouping else alerts

    def severities(self) -> Counter[str]:
        counts = sum((incidents.severities for incidents in self.of_each_kind()), Counter[str]())
        return self.grouping.dispatch.severities(counts) if self.grouping else counts

    def end_by_verdict(self, incident: str, accept_level: bool = True) -> list[RaisedAlert]:
        """Resolve it on someone's word. Nothing happens if it is not open.

        A group ends with all its members, and a series' present level may be accepted.
        """
        group = self.grouping.dispatch.groups.get(incident) if self.grouping else None
        ending = set(group.open) if group else {incident}
        ended = self._end(ending, "verdict", "closed by a verdict")
        if accept_level:
            for watch in self._watches:
                watch.accept([each.slot for each in ended if each.alert["kind"] == "event"])
        return self._with_groups(ended)

    def end_retired(self, is_gone: LabelTest) -> list[RaisedAlert]:
        return self._end_matching(self.of_each_kind(), is_gone, "the config has changed")

    def end_muted(self) -> list[RaisedAlert]:
        """End the incidents of the series that a changed config has muted."""
        is_muted = mutes(self._config)
        if not is_muted:
            return []
        return self._end_matching([*self._of_events, *self._of_watches()], is_muted, "the config now mutes it")

    def prune_groups(self) -> None:
        """A changed config may have dropped a watch, with its incidents."""
        if self.grouping:
            self.grouping.dispatch.keep_only({alert["incident"] for alert in self._last_alerts(self.of_each_kind())})

    def _end_matching(self, among: list[Incidents], matches: LabelTest, how: str) -> list[RaisedAlert]:
        ending = {alert["incident"] for alert in self._last_alerts(among) if matches(alert["labels"])}
        return self._with_groups(self._end(ending, "retired", how))

    def _end(self, ending: Collection[str], ended_by: Ending, how: str) -> list[RaisedAlert]:
        is_timed = self._config.fields.time and self._watermark.now != UNSET
        time = wording.timestamp(self._watermark.now) if is_timed else None
        return [each for incidents in self.of_each_kind() for each in incidents.end(ending, time, ended_by, how)]

    def _with_groups(self, ended: list[RaisedAlert]) -> list[RaisedAlert]:
        return self.grouping.ended(ended) if self.grouping else ended

    def _of_watches(self) -> list[Incidents]:
        return [incidents for watch in self._watches for incidents in watch.all_incidents()]

    @staticmethod
    def _last_alerts(among: list[Incidents]) -> list[Alert]:
        return [alert for incidents in among for alert in incidents.firing()]
