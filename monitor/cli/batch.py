"""`monitor batch`. Each task hands its options, by name, to the function of the same name in `monitor.batch`."""

import contextlib
import re
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Context, Option

from monitor.cli import batch_options as o
from monitor.cli.options import Decimal, Encoding, Files, KeepCards, Report, Sheet, TimeFormat
from monitor.errors import InputError

app = typer.Typer(help="Analyse a static table.", no_args_is_help=True, rich_markup_mode=None)


def _methods(names: str) -> Any:
    return Option(metavar="M", help=f"One of: {names.replace(' ', ', ')}.")


@app.command()
def outliers(
    context: Context,
    files: Files,
    method: Annotated[
        str,
        _methods(
            "auto zscore iqr kmeans kmeans_distance half_space_trees isolation_forest arima gaussian_mixture dbscan "
            "lof one_class_svm autoencoder vote"
        ),
    ] = "auto",
    id: o.Id = None,
    columns: o.Columns = None,
    categories: o.Categories = None,
    time: o.Time = None,
    threshold: Annotated[float | None, Option(metavar="X", help="Flag the scores above this.")] = None,
    top: Annotated[int | None, Option(metavar="N", help="Flag the N highest-scoring rows.")] = None,
    share: Annotated[float | None, Option(metavar="X", help="Flag this share of the rows, such as 0.05.")] = None,
    deviations: Annotated[float | None, Option(metavar="X", help="Flag above the mean score + X deviations.")] = None,
    window: Annotated[int | None, Option(metavar="N", help="Score sliding windows of N rows.")] = None,
    labels: o.Labels = None,
    normal: Annotated[str | None, Option(metavar="TEXT", help="The label of normal rows, if it is not 0.")] = None,
    search: Annotated[bool, Option("--search", help="Choose the parameters with the best F1 on the labels.")] = False,
    k: Annotated[int | None, Option(metavar="N", help="The clusters of K-Means; 3 by default.")] = None,
    voters: Annotated[str | None, Option(metavar="M,M", help="The methods that vote.")] = None,
    trees: o.Trees = None,
    depth: o.Depth = None,
    order: o.Order = None,
    components: o.Components = None,
    eps: o.Eps = None,
    min_points: o.MinPoints = None,
    neighbours: o.Neighbours = None,
    gamma: o.Gamma = None,
    hidden: o.Hidden = None,
    scale: o.Scale = None,
    seed: o.Seed = 0,
    json: o.Json = False,
    output: o.Output = None,
    keep_cards: KeepCards = False,
    report: Report = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    time_format: TimeFormat = None,
    decimal: Decimal = None,
) -> None:
    """Rank the rows that stand out, with reasons."""
    _run(context)


@app.command()
def cluster(
    context: Context,
    files: Files,
    method: Annotated[str, _methods("kmeans hierarchical dbscan mean_shift spectral")] = "kmeans",
    k: Annotated[int | None, Option(metavar="N", help="How many clusters; by default the best silhouette.")] = None,
    id: o.Id = None,
    columns: o.Columns = None,
    categories: o.Categories = None,
    labels: o.Labels = None,
    distance: Annotated[str, Option(metavar="D", help="euclidean, manhattan or cosine.")] = "euclidean",
    linkage: Annotated[str | None, Option(metavar="L", help="ward, average, complete or single.")] = None,
    bandwidth: Annotated[float | None, Option(metavar="X", help="mean_shift: the radius of its kernel.")] = None,
    eps: o.Eps = None,
    min_points: o.MinPoints = None,
    neighbours: o.Neighbours = None,
    scale: o.Scale = None,
    seed: o.Seed = 0,
    json: o.Json = False,
    output: o.Output = None,
    keep_cards: KeepCards = False,
    report: Report = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    time_format: TimeFormat = None,
    decimal: Decimal = None,
) -> None:
    """Cluster the rows."""
    _run(context)


@app.command()
def series(
    context: Context,
    files: Files,
    method: Annotated[
        str, _methods("arima ar ma arma sarima moving_average smoothing trend decompose arch garch")
    ] = "arima",
    time: o.Time = None,
    value: Annotated[str | None, Option(metavar="C", help="The column to analyse.")] = None,
    horizon: Annotated[int, Option(metavar="N", help="How many steps to forecast.")] = 10,
    order: o.Order = None,
    criterion: Annotated[str | None, Option(metavar="NAME", help="What picks the order: bic (default) or aic.")] = None,
    drift: Annotated[bool | None, Option("--drift/--no-drift", help="Fit a constant; on by default.")] = None,
    on_levels: Annotated[bool | None, Option("--on-levels", help="Fit as statsmodels' ARIMA class does.")] = None,
    period: Annotated[int | None, Option(metavar="N", help="The points in a season.")] = None,
    seasonal: Annotated[str | None, Option(metavar="P,D,Q", help="sarima: the seasonal order.")] = None,
    window: Annotated[int | None, Option(metavar="N", help="moving_average: the points in each mean.")] = None,
    lags: Annotated[int | None, Option(metavar="N", help="arch, garch: the past errors in the variance.")] = None,
    degree: o.Degree = None,
    json: o.Json = False,
    output: o.Output = None,
    keep_cards: KeepCards = False,
    report: Report = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    time_format: TimeFormat = None,
    decimal: Decimal = None,
) -> None:
    """Model and forecast a time series, and find its anomalies."""
    _run(context)


@app.command()
def rules(
    context: Context,
    files: Files,
    support: Annotated[float, Option(metavar="X", help="The minimum share of baskets with an itemset.")] = 0.1,
    confidence: Annotated[float, Option(metavar="X", help="The minimum confidence of a rule.")] = 0.5,
    longest: Annotated[int | None, Option(metavar="N", help="The most items in an itemset.")] = None,
    longest_then: Annotated[int | None, Option(metavar="N", help="The most items in a consequent.")] = None,
    json: o.Json = False,
    output: o.Output = None,
    keep_cards: KeepCards = False,
    report: Report = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
) -> None:
    """Find association rules with Apriori. Each row is a basket, and there is no header."""
    _run(context)


@app.command()
def classify(
    context: Context,
    files: Files,
    target: o.Target,
    method: Annotated[str, _methods("logistic id3 c45 cart forest svm naive_bayes bayes_network neural")] = "logistic",
    id: o.Id = None,
    columns: o.Columns = None,
    categories: o.Categories = None,
    predict: o.Predict = None,
    folds: o.Folds = 5,
    holdout: o.Holdout = None,
    select: Annotated[str | None, Option(metavar="HOW", help="Feature selection: stability or coefficients.")] = None,
    c: Annotated[float | None, Option(metavar="X", help="logistic, svm: inverse penalty; inf for none.")] = None,
    solver: Annotated[str | None, Option(metavar="NAME", help="logistic: newton-cholesky, lbfgs or liblinear.")] = None,
    prune: Annotated[bool | None, Option("--prune/--no-prune", help="id3, c45: on by default.")] = None,
    depth: o.Depth = None,
    trees: o.Trees = None,
    gamma: o.Gamma = None,
    hidden: o.Hidden = None,
    seed: o.Seed = 0,
    json: o.Json = False,
    output: o.Output = None,
    keep_cards: KeepCards = False,
    report: Report = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    time_format: TimeFormat = None,
    decimal: Decimal = None,
) -> None:
    """Train and evaluate a classifier."""
    _run(context)


@app.command()
def regress(
    context: Context,
    files: Files,
    target: o.Target,
    method: Annotated[str, _methods("linear polynomial ridge pcr pls tree forest neural")] = "linear",
    id: o.Id = None,
    columns: o.Columns = None,
    categories: o.Categories = None,
    predict: o.Predict = None,
    folds: o.Folds = 5,
    holdout: o.Holdout = None,
    alpha: Annotated[float | None, Option(metavar="X", help="ridge: the penalty; tuned by default.")] = None,
    degree: o.Degree = None,
    components: o.Components = None,
    depth: o.Depth = None,
    trees: o.Trees = None,
    hidden: o.Hidden = None,
    seed: o.Seed = 0,
    json: o.Json = False,
    output: o.Output = None,
    keep_cards: KeepCards = False,
    report: Report = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    time_format: TimeFormat = None,
    decimal: Decimal = None,
) -> None:
    """Train and evaluate a regression model."""
    _run(context)


def _run(context: Context) -> None:
    from monitor import batch
    from monitor.cli import batch_output, compiling, console
    from monitor.outputs.masked_export import MaskedExport
    from monitor.outputs.tables import table_writer
    from monitor.report.batch_page import batch_page
    from monitor.report.render import report_file
    from monitor.sources.files.stored import data_files

    options = {name: value for name, value in context.params.items() if value is not None}
    files = [Path(file) for file in options.pop("files")]
    output = options.pop("output", None)
    report = options.pop("report", None)
    as_json = options.pop("json")
    keep_cards = options.pop("keep_cards")
    for name in ("order", "seasonal"):
        if name in options:
            options[name] = _parse_order(name, options[name])
    task = getattr(batch, str(context.info_name))
    compiling.announce_compiling()
    with contextlib.ExitStack() as stack:
        inputs = data_files(files)
        if "predict" in options:
            inputs += data_files([Path(options["predict"])])
        write = stack.enter_context(table_writer(Path(output), inputs)) if output else None
        write_report = stack.enter_context(report_file(Path(report), inputs)) if report else None
        result = task(files, **options)
        masked = MaskedExport(result.rows) if (write or as_json) and not keep_cards else None
        if write:
            write(masked.table() if masked else result.rows)
        if write_report:
            write_report(batch_page(result, files[0]))
    if as_json:
        batch_output.print_json(masked.plain(result.to_dict()) if masked else result.to_dict())
    else:
        batch_output.show(result, options.get("top"), output)
    if report:
        console.notes.print(f"Wrote a report to {report}.", style="dim")


def _parse_order(name: str, text: str) -> tuple[int, ...]:
    if not re.fullmatch(r" *\d{1,2} *, *[0-3] *, *\d{1,2} *", text, re.ASCII):
        raise InputError(f"--{name} takes three small whole numbers, such as 1,1,0, not {text!r}")
    return tuple(map(int, text.split(",")))
