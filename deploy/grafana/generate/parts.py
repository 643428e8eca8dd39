"""The frame and the kinds of panel that the dashboards share."""

from collections.abc import Mapping

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as model

SOURCE = styles.DataSourceRef("prometheus", "${datasource}")
_TAG = "anomaly-monitor"
_COLOURS = {"warning": "orange", "critical": "red"}


def frame(name: str, title: str) -> dashboard.Dashboard:
    # History has a sample a minute, and a rate needs two. Grafana's own rate interval knows only the scrape's.
    window = (
        dashboard.IntervalVariable("window")
        .label("Window")
        .description("Rates are averages over this long. Widen it for a history with sparse events.")
        .values("30s,1m,2m,5m,15m,1h,6h,1d,7d")
        .auto(True)
        .step_count(100)
        .min_interval("2m")
        .current(model.VariableOption(True, "auto", "$__auto_interval_window"))
    )
    others = dashboard.DashboardLink("Dashboards").type(model.DashboardLinkType.DASHBOARDS).tags([_TAG])
    return (
        dashboard.Dashboard(title)
        .uid(f"{_TAG}-{name}")
        .tags([_TAG])
        .time("now-30m", "now")
        .refresh("10s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others.include_vars(True).keep_time(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(choice("monitor", "label_values(monitor_info, monitor)"))
        .with_variable(window)
    )


def choice(name: str, query: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(SOURCE)
        .query(query)
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def number(title: str, meaning: str, query: str, unit: str = "short", red_from: float | None = None) -> stat.Panel:
    steps = [model.Threshold(None, "text"), *([model.Threshold(red_from, "red")] if red_from else [])]
    return (
        stat.Panel()
        .title(title)
        .description(meaning)
        .datasource(SOURCE)
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).instant())
        .unit(unit)
        .decimals(3 if unit == "percentunit" else 0)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(styles.BigValueGraphMode.NONE)
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.THRESHOLDS))
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .span(4)
        .height(4)
    )


def chart(title: str, meaning: str, unit: str, queries: Mapping[str, str], span: int = 12) -> timeseries.Panel:
    """`queries` are by their legends."""
    legend = common.VizLegendOptions().show_legend(True).display_mode(styles.LegendDisplayMode.LIST)
    panel = (
        timeseries.Panel()
        .title(title)
        .description(meaning)
        .datasource(SOURCE)
        .unit(unit)
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .legend(legend.placement(styles.LegendPlacement.BOTTOM))
        .tooltip(common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI))
        .line_width(2)
        .span(span)
        .height(8)
    )
    for index, (name, query) in enumerate(queries.items()):
        panel.with_target(prometheus.Dataquery().ref_id(chr(ord("A") + index)).expr(query).legend_format(name).range())
    if "{{severity}}" in queries:
        for severity, colour in _COLOURS.items():
            panel.override_by_name(severity, look(colour))
    return panel


def amounts(title: str, meaning: str, unit: str, queries: Mapping[str, str], span: int = 12) -> timeseries.Panel:
    """A chart of what cannot be negative."""
    return chart(title, meaning, unit, queries, span).min(0).fill_opacity(10)


def look(colour: str, dashed: bool = False, **custom: object) -> list[model.DynamicConfigValue]:
    """How one line is drawn."""
    custom |= {"lineStyle": {"fill": "dash", "dash": [8, 6]}, "fillOpacity": 0} if dashed else {}
    return [
        model.DynamicConfigValue("color", {"mode": "fixed", "fixedColor": colour}),
        *(model.DynamicConfigValue(f"custom.{name}", value) for name, value in custom.items()),
    ]
