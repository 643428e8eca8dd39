"""What the monitor finds."""

from grafana_foundation_sdk.builders.dashboard import Dashboard, Row

from deploy.grafana.generate.parts import amounts, frame, look, number
from deploy.grafana.generate.promql import highest, in_range, per_minute, rate, share, total

_SCORED, _SCORES = 'monitor_events_total{outcome="scored"}', "monitor_score_count"
_FIRING = 'monitor_alerts_total{status="firing"}'
_CRITICAL = 'monitor_alerts_total{status="firing", severity="critical"}'


def fraud() -> Dashboard:
    flagged = in_range("monitor_flagged_total")
    numbers = [
        number("Events", "Scored in the time range.", in_range(_SCORED)),
        number("Flagged", "Events above the threshold in the time range.", flagged),
        number("Share flagged", "Of the events with a score.", f"{flagged} / ({in_range(_SCORES)} > 0)", "percentunit"),
        number("Alerts", "Incidents that opened or escalated in the time range.", in_range(_FIRING)).no_value("0"),
        number(
            "Critical alerts", "A thousand times rarer than the threshold.", in_range(_CRITICAL), red_from=0.5
        ).no_value("0"),
        number("Open incidents", "At the end of the time range.", total("monitor_open_incidents")),
    ]
    budget = {
        "flagged": share("monitor_flagged_total", _SCORES),
        "alerts.rate": f"10 ^ -{highest('monitor_score_threshold')}",
    }
    charts = [
        amounts("Events", "Scored, over all workers.", "suffix: /s", {"scored": rate(_SCORED)}),
        amounts(
            "Share flagged", "Chance alone gives up to alerts.rate; an attack goes above it.", "percentunit", budget
        ).override_by_name("alerts.rate", look("text", dashed=True)),
        amounts(
            "Alerts by severity", "Firing alerts.", "suffix: /min", {"{{severity}}": per_minute(_FIRING, "severity")}
        ),
        amounts(
            "Open incidents", "Firing now.", "short", {"{{severity}}": total("monitor_open_incidents", "severity")}
        ),
    ]
    leads = per_minute("monitor_detector_alerts_total", "detector")
    flags = share("monitor_detector_flags_total", _SCORES, "detector")
    tails = {f"above {score}": _above(score) for score in (2, 3, 4, 6)}
    causes = [
        amounts(
            "Alerts by detector",
            "The detector of the first reason.",
            "suffix: /min",
            {"{{detector}}": f"{leads} > 0"},
            8,
        ),
        amounts("Flags by detector", "What each would flag alone.", "percentunit", {"{{detector}}": flags}, 8),
        amounts("High scores", "Of normal events, 1% score above 2 and 0.1% above 3.", "percentunit", tails, 8),
    ]
    board = frame("fraud", "Fraud overview")
    for panel in (*numbers, *charts):
        board.with_panel(panel)
    board.with_row(Row("What raises them"))
    for panel in causes:
        board.with_panel(panel)
    return board


def _above(score: int) -> str:
    return "1 - " + share(f'monitor_score_bucket{{le="{score}.0"}}', _SCORES)
