"""The watched series, against what was expected of them and what is to come."""

from grafana_foundation_sdk.builders import timeseries
from grafana_foundation_sdk.builders.dashboard import AnnotationQuery, Dashboard, QueryVariable, Row, TextBoxVariable
from grafana_foundation_sdk.models.dashboard import VariableOption

from deploy.grafana.generate.parts import SOURCE, amounts, chart, choice, frame, look, number
from deploy.grafana.generate.promql import chosen, latest

# These metrics carry the user's own job and instance, so they name their monitor themselves.
_CHOSEN = '{monitor="$monitor", ${labels:raw}}'
_SERIES = '{monitor="$monitor", series="$series"}'
_ONE = '{monitor="$monitor", series="$series", value=~"$value"}'


def series() -> Dashboard:
    scores = {
        "{{series}}": f"topk(5, max by (series) (max_over_time(monitor_series_score{_CHOSEN}[$window])))",
        "threshold": latest("monitor_score_threshold"),
    }
    strangest = amounts("Strangest series", "The five highest scores. 4 is one in ten thousand.", "short", scores, 20)
    horizon = _latest(f"monitor_forecast_horizon_seconds{_SERIES}")
    every_value = VariableOption(True, "All", "$__all")
    return (
        frame("series", "Series and forecasts")
        .with_variable(
            TextBoxVariable("labels")
            .label("Labels")
            .description('Keeps the series that match, as in PromQL: zone="a", job=~"api|web"')
            .default_value("")
        )
        .with_variable(_label("series", f"monitor_series_observed{_CHOSEN}"))
        .with_variable(
            _label("value", f"monitor_series_observed{_SERIES}").multi(True).include_all(True).current(every_value)
        )
        .annotation(_alerts())
        .with_panel(strangest.override_by_name("threshold", look("red", dashed=True)))
        .with_panel(
            number("Horizon", "How far ahead the forecast looks, in event time.", horizon, "s").decimals(1).height(8)
        )
        .with_row(Row("$series: $value").repeat("value"))
        .with_panel(
            _banded("Observed and expected", "The band holds 95% of normal points.", "expected", "expected", "")
        )
        .with_panel(
            _banded(
                "Forecast", "For one horizon later, drawn at the time when it was made.", "forecast", "ahead", "ahead_"
            )
        )
    )


def _label(name: str, metric: str) -> QueryVariable:
    return choice(name, f"label_values({metric}, {name})")


def _latest(metric: str) -> str:
    """A series has one worker at a time, so just after a hand-over it must not be added up."""
    return f"max(last_over_time({metric}[$window]))"


def _banded(title: str, meaning: str, legend: str, middle: str, edges: str) -> timeseries.Panel:
    queries = {
        "upper": _latest(f"monitor_forecast_{edges}upper{_ONE}"),
        "lower": _latest(f"monitor_forecast_{edges}lower{_ONE}"),
        legend: _latest(f"monitor_forecast_{middle}{_ONE}"),
        "observed": _latest(f"monitor_series_observed{_ONE}"),
    }
    edge = {"lineWidth": 0, "showPoints": "never", "hideFrom": {"legend": True, "tooltip": False, "viz": False}}
    return (
        chart(title, meaning, "short", queries)
        .height(10)
        .override_by_name("upper", look("blue", False, fillBelowTo="lower", fillOpacity=20, **edge))
        .override_by_name("lower", look("blue", False, **edge))
        .override_by_name(legend, look("blue", dashed=True))
        .override_by_name("observed", look("text"))
    )


def _alerts() -> AnnotationQuery:
    """An alert about one event is about a series only under the preset `metrics`."""
    of_series = chosen('increase(monitor_alerts_total{status="firing", kind!="event"}[$window])')
    of_points = chosen(
        'increase(monitor_alerts_total{status="firing", kind="event"}[$window])',
        info='monitor_info{monitor="$monitor", preset="metrics"}',
    )
    return (
        AnnotationQuery()
        .name("Alerts")
        .datasource(SOURCE)
        .enable(True)
        .icon_color("red")
        .expr(f"sum by (kind, severity) (({of_series}) or ({of_points})) > 0")
        .step("$window")
        .title_format("{{severity}} {{kind}} alert")
        .tag_keys("kind,severity")
    )
