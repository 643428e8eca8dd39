"""Whether the monitor itself is well."""

from grafana_foundation_sdk.builders import stat, timeseries
from grafana_foundation_sdk.builders.dashboard import Dashboard, Row

from deploy.grafana.generate.parts import amounts, chart, frame, number
from deploy.grafana.generate.promql import INFO, highest, in_range, per_minute, quantile, rate, total

_SET_ASIDE = 'monitor_events_total{outcome!="scored"}'
_LAG, _CHECKPOINT_AGE = total("monitor_consumer_lag_messages"), highest("monitor_checkpoint_age_seconds")
_A_MINUTE = "suffix: /min"


def health() -> Dashboard:
    board = frame("health", "Monitor health")
    for panel in _numbers():
        board.with_panel(panel)
    for title, panels in (("Input", _input()), ("Models", _models()), ("State and sinks", _outputs())):
        board.with_row(Row(title))
        for each in panels:
            board.with_panel(each.span(8))
    return board


def _numbers() -> list[stat.Panel]:
    return [
        number("Workers", "That answer, including those that stand by.", f"count({INFO})").no_value("0"),
        number("Warming up", "Workers whose events get no score yet.", total("monitor_warming_up")),
        number("Lag", "Messages that are not scored yet.", _LAG, red_from=100_000),
        number("Set aside", "Records in the time range that were not scored.", in_range(_SET_ASIDE)).no_value("0"),
        number(
            "Missed",
            "Removed by retention before they were read.",
            in_range("monitor_missed_messages_total"),
            red_from=0.5,
        ),
        number("Checkpoint age", "The oldest. An idle monitor writes none.", _CHECKPOINT_AGE, "s"),
    ]


def _input() -> list[timeseries.Panel]:
    problems = {
        "set aside": per_minute(_SET_ASIDE),
        "set aside: {{outcome}}": f"{per_minute(_SET_ASIDE, 'outcome')} > 0",
        "bad values": per_minute("monitor_bad_values_total"),
        "late for their bucket": per_minute("monitor_late_events_total"),
    }
    latency = {"median": quantile(0.5, "monitor_batch_seconds"), "99%": quantile(0.99, "monitor_batch_seconds")}
    return [
        amounts(
            "Records by worker",
            "Whatever their outcome.",
            "suffix: /s",
            {"{{instance}}": rate("monitor_events_total", "instance")},
        ),
        amounts("Consumer lag", "Messages that are not scored yet.", "short", {"lag": _LAG}),
        chart(
            "Event-time delay",
            "The last event's age when it was scored.",
            "s",
            {"slowest worker": highest("monitor_event_delay_seconds")},
        ),
        amounts("Faults in the input", "A record with a bad value is scored on its others.", _A_MINUTE, problems),
        amounts("Time to score a batch", "Over all workers.", "s", latency),
        amounts(
            "Load",
            "The share of the time that is spent scoring.",
            "percentunit",
            {"{{instance}}": rate("monitor_batch_seconds_sum", "instance")},
        ),
    ]


def _models() -> list[timeseries.Panel]:
    refits = {
        "done": per_minute("monitor_refits_total"),
        "failed": per_minute("monitor_refit_failures_total"),
        "waited for": per_minute("monitor_refit_stalls_total"),
    }
    return [
        amounts("Refits", "After a failure the last good model carries on.", _A_MINUTE, refits),
        amounts(
            "Model age",
            "Since the last refit.",
            "s",
            {"{{detector}}": highest("monitor_model_age_seconds", "detector")},
        ),
        amounts(
            "Drift",
            "Each brings a refit forward.",
            _A_MINUTE,
            {"{{detector}}": per_minute("monitor_drifts_total", "detector")},
        ),
        amounts("Keys", "In memory, over all workers.", "short", {"{{field}}": total("monitor_keys", "field")}),
        amounts(
            "Evictions",
            "Keys forgotten to stay within limits.keys.",
            _A_MINUTE,
            {"{{field}}": per_minute("monitor_evictions_total", "field")},
        ),
        amounts(
            "States by worker", "0 while it stands by.", "short", {"{{instance}}": total("monitor_shards", "instance")}
        ),
    ]


def _outputs() -> list[timeseries.Panel]:
    failures = {
        "checkpoint": per_minute("monitor_checkpoint_failures_total"),
        "commit": per_minute("monitor_commit_failures_total"),
        "{{sink}}": per_minute("monitor_sink_failures_total", "sink"),
    }
    return [
        amounts("Checkpoint age", "The oldest. An idle monitor writes none.", "s", {"age": _CHECKPOINT_AGE}),
        amounts(
            "Sink backlog",
            "Items that wait for a destination.",
            "short",
            {"{{sink}}": total("monitor_sink_backlog", "sink")},
        ),
        amounts("Failures", "Each is tried again.", _A_MINUTE, failures),
    ]
