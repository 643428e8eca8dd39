"""Reads the queries page after page, and waits out whatever goes wrong. No step is passed over in silence."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Iterator

import tenacity

from monitor.common.wording import SECOND, timestamp
from monitor.sources.prometheus.client import (
    Client,
    Rejected,
    TooLarge,
    Unanswerable,
    Unavailable,
    Unreachable,
    quoted,
)
from monitor.sources.prometheus.pages import Page, page_of
from monitor.sources.prometheus.replies import Matrix, parse_matrix
from monitor.sources.prometheus.settings import PrometheusSettings, Query

log = logging.getLogger(__name__)

MAX_STEPS = 11_000  # that Prometheus gives in one reply
PAGE_SAMPLES = 1_000_000  # which bounds the memory, here and at the server

_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=15)
_WARNED_RETRIES = 4
_MAX_GRACE_SECONDS = 30
_ANNOTATIONS = ("PromQL info", "PromQL warning")  # which are about the query, and not about missing data
_WHOLE_OR_NOTHING = {"partial_response": "false", "deny_partial_response": "1"}  # for Thanos and VictoriaMetrics


class Reader:
    """Times are seconds since 1970, and steps are the multiples of `step`, so that every run reads the same ones."""

    def __init__(self, settings: PrometheusSettings, patience_seconds: float = math.inf) -> None:
        """It gives up on a request that has failed for `patience_seconds`."""
        self.stop = threading.Event()
        self.trouble: str | None = None
        """What went wrong with the last request, or with a query at its last step."""
        self.series = 0
        """In the last page, of all shards."""
        self.unanswered = 0
        """Steps at which a query had no answer."""
        self.client = Client(settings)
        self._settings = settings
        self._step = settings.step_seconds
        self._patience_seconds = patience_seconds
        self._max_steps = MAX_STEPS
        self._warned: Counter[str] = Counter()  # by query, the replies in a row that may have been partial
        self._failing: dict[str, str] = {}  # the queries that had no answer at their last step, and why
        self._has_begun = False
        self._troubled_since = 0.0
        self._logged: dict[str, str] = {}

    @property
    def fault(self) -> str | None:
        """Trouble that has lasted. A moment's, such as one 429, is worth no page."""
        has_lasted = time.monotonic() - self._troubled_since >= min(self._step, _MAX_GRACE_SECONDS)
        return self.trouble if has_lasted else None

    def newest_step(self) -> int:
        """The last one whose late samples have had their time."""
        return int(self.client.now() - self._settings.delay_seconds) // self._step * self._step

    def try_step(self, step: int, is_proven: bool = False) -> None:
        self._replies(step, step)
        if self._failing and not is_proven:
            raise Rejected(next(iter(self._failing.values())))

    def pages(self, start: int, end: float = math.inf, is_proven: bool = False) -> Iterator[Page]:
        """Both ends count. Without an end it follows the clock, until `stop`.

        Unless the queries have been proven by an earlier run, one that has no answer at the last step is refused.
        """
        step = self._step
        first = -(-start // step) * step
        final = None if end == math.inf else int(end) // step * step

        # A look at the last step finds a wrong query at once, and shows how many steps fit in a page.
        self.try_step(self.newest_step() if final is None else final, is_proven)
        at_the_end = self.series
        self._has_begun = True
        self._failing = {}
        self.unanswered = 0

        while (final is None or first <= final) and not self.stop.is_set():
            last = self.newest_step() if final is None else min(final, int(self.client.now()) // step * step)
            if last < first and final is not None:
                return
            if last < first:
                self.stop.wait(first + self._settings.delay_seconds - self.client.now())
                continue
            steps = min(self._max_steps, max(PAGE_SAMPLES // max(self.series, at_the_end, 1), 1))
            last = min(last, first + (steps - 1) * step)
            try:
                replies = self._replies(first, last)
            except TooLarge as error:
                self._note_trouble(str(error), "Asking for fewer steps")
                self._max_steps = ((last - first) // step + 1) // 2
                continue
            self._max_steps = min(self._max_steps + self._max_steps // 8 + 1, MAX_STEPS)
            page = page_of(replies, first, last, self._settings)
            del replies  # which would stay in memory while the page is scored
            yield page
            first = last + step

    def _replies(self, first: int, last: int) -> list[tuple[Query, Matrix]]:
        replies = [(query, each) for query in self._settings.queries for each in self._answers(query, first, last)]
        self.series = sum(len(matrix.labels) for _, matrix in replies)
        return replies

    def _answers(self, query: Query, first: int, last: int) -> list[Matrix]:
        """One step without an answer fails a whole request, so the steps around it are found by halving."""
        try:
            matrix = self._patiently(query, first, last)
        except Unanswerable as error:
            if first < last:
                middle = first + (last - first) // self._step // 2 * self._step
                return self._answers(query, first, middle) + self._answers(query, middle + self._step, last)
            if query.name not in self._failing and self._has_begun:
                self._note_trouble(
                    str(error), f"It is left out from {timestamp(first * SECOND)} until it has an answer"
                )
            self._failing.setdefault(query.name, str(error))
            self.unanswered += 1
            return []
        self._failing.pop(query.name, None)
        if self.trouble and not self._failing:
            log.info("%s answers again", self.client.name)
        self.trouble = next(iter(self._failing.values()), None)
        return [matrix]

    def _patiently(self, query: Query, first: int, last: int) -> Matrix:
        def may_pass(error: BaseException) -> bool:
            if isinstance(error, TooLarge):
                return first == last
            if isinstance(error, Rejected):  # what has worked before is the server's fault
                return self._patience_seconds == math.inf and query.name in self._warned
            if isinstance(error, Unreachable):
                return self._patience_seconds == math.inf or self.client.has_answered
            return isinstance(error, Unavailable)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(may_pass),
            wait=_wait,
            stop=tenacity.stop_after_delay(self._patience_seconds) | tenacity.stop_when_event_set(self.stop),
            sleep=tenacity.sleep_using_event(self.stop),
            before_sleep=self._note_failure,
            reraise=True,
        )
        return retrying(self._ask, query, first, last)

    def _ask(self, query: Query, first: int, last: int) -> Matrix:
        subject = f"the query {query.name!r}"
        answers = f"{self.client.name} answers {subject}"
        parameters = {"query": query.expr, "start": first, "end": last, "step": self._step}
        body = self.client.get("query_range", parameters | _WHOLE_OR_NOTHING, subject)
        try:
            matrix = parse_matrix(body)
        except ValueError:
            if body.lstrip().startswith(b"{"):
                raise Unavailable(f"{answers} with a reply that is cut short, or holds no range of samples") from None
            raise Rejected(f"{answers} with something other than JSON, such as a login page") from None
        if matrix.has_histograms:
            raise Rejected(f"{answers} with native histograms; take histogram_quantile or histogram_count of them")
        if matrix.is_partial:
            raise Unavailable(f"{answers} in part only")

        # Any other warning may mean that a store was down. One that stays is better than seeing nothing.
        doubts = [each for each in matrix.warnings if not each.startswith(_ANNOTATIONS)]
        self._warned[query.name] = self._warned[query.name] + 1 if doubts else 0
        if 0 < self._warned[query.name] <= _WARNED_RETRIES:
            raise Unavailable(f"{answers} with a warning: {quoted(doubts[0])}")
        if matrix.warnings:
            self._log_once(query, f"{answers} with a warning, and is taken at its word: {quoted(min(matrix.warnings))}")
        return matrix

    def _note_failure(self, attempt: tenacity.RetryCallState) -> None:
        assert attempt.outcome
        self._note_trouble(str(attempt.outcome.exception()), "Trying again")

    def _note_trouble(self, words: str, remedy: str) -> None:
        if not self.trouble:
            self._troubled_since = time.monotonic()
        if words != self.trouble:
            log.warning("%s. %s", words, remedy)
        self.trouble = words

    def _log_once(self, query: Query, message: str) -> None:
        if self._logged.get(query.name) != message:
            log.warning("%s", message)
        self._logged[query.name] = message


def _wait(attempt: tenacity.RetryCallState) -> float:
    assert attempt.outcome
    asked_for: float = getattr(attempt.outcome.exception(), "retry_after", 0.0)
    return max(_BACKOFF(attempt), asked_for)
