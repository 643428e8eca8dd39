"""The options that several batch tasks take. A method's own options default to None, which leaves it its default."""

from pathlib import Path
from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Output = Annotated[Path | None, Option(metavar="F", help="Write each row's result: .csv, .xlsx or .parquet.")]
Seed = Annotated[int, Option(metavar="N", help="The random seed.")]
Id = Annotated[str | None, Option(metavar="C", help="The column that identifies rows; by default, row numbers.")]
Columns = Annotated[str | None, Option(metavar="A,B", help="The inputs; by default all but ids, times and labels.")]
Categories = Annotated[str | None, Option(metavar="A,B", help="Inputs whose numbers are codes, not quantities.")]
Time = Annotated[str | None, Option(metavar="C", help="The column that orders a series.")]
Labels = Annotated[str | None, Option(metavar="C", help="The column of true labels, to evaluate the result.")]
Scale = Annotated[bool | None, Option("--scale/--no-scale", help="Turn numbers into z-scores first; on by default.")]
Eps = Annotated[float | None, Option(metavar="X", help="dbscan: the radius of a neighbourhood.")]
MinPoints = Annotated[int | None, Option(metavar="N", help="dbscan: the rows that make a neighbourhood dense.")]
Neighbours = Annotated[int | None, Option(metavar="N", help="The rows in a neighbourhood.")]
Trees = Annotated[int | None, Option(metavar="N", help="The trees of a forest.")]
Depth = Annotated[int | None, Option(metavar="N", help="The greatest depth of a tree.")]
Hidden = Annotated[int | None, Option(metavar="N", help="The units in a network's hidden layer.")]
Gamma = Annotated[float | None, Option(metavar="X", help="How closely an SVM follows the rows.")]
Components = Annotated[int | None, Option(metavar="N", help="The components of a mixture, of pcr or of pls.")]
Degree = Annotated[int | None, Option(metavar="N", help="The degree of a polynomial.")]
Order = Annotated[str | None, Option(metavar="p,d,q", help="The order of an ARIMA model.")]
Target = Annotated[str, Option(metavar="C", help="The column to predict.")]
Folds = Annotated[int, Option(metavar="N", help="The folds of the cross-validation.")]
Holdout = Annotated[
    float | None, Option(metavar="SHARE", help="Test on this share of the rows, and train on the rest.")
]
Predict = Annotated[Path | None, Option(metavar="FILE", help="Predict the rows of a second file.")]
