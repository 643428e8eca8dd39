"""What `classify` and `regress` share: reading the tables, training, and the form of the result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from detectors.arrays import Array
from monitor.batch.dataset import Dataset, Names
from monitor.batch.features import encode
from monitor.batch.learning.insight import Insight
from monitor.batch.learning.methods import Learner
from monitor.batch.learning.training import Trained, train
from monitor.batch.result import Result
from monitor.batch.run import Run, check, choose
from monitor.sources.opening import Source
from monitor.sources.options import ReadOptions


@dataclass
class Task:
    """Its fields are the arguments of those two functions."""

    methods: Mapping[str, Callable[..., Learner]]
    source: Source
    target: str
    method: str
    id: str | None
    predict: Source | None
    seed: int
    options: dict[str, Any]

    def __post_init__(self) -> None:
        read_options = ReadOptions.pop_from(self.options)
        self._build = choose(self.methods, self.method, **self.options)
        self.run = Run(self.seed)
        self.table = Dataset(self.source, read_options, self.run)
        self._other = None if self.predict is None else Dataset(self.predict, read_options, self.run)

    def train(self, answers: Array, columns: Names, categories: Names, folds: int, holdout: float | None) -> Trained:
        """`answers` are the target's class codes or numbers. Call it within `run.fitting`."""
        check(folds=folds, holdout=holdout)
        data = encode(self.table, self.run, columns, categories, self.id, self.target)
        return train(self._build(data, self.seed), data, answers, folds, holdout, self.run)

    def result(self, trained: Trained, tested: Insight, model: Insight, decode: Callable[[Array], Array]) -> Result:
        """What the test has shown comes before what the model shows of itself. `decode` names its predictions."""
        predictions, make_rows = trained.outputs(self.table, self._other, self.id, self.run, decode)
        figures = {"method": self.method, "columns": trained.data.columns}
        return Result(
            f"{self.target} in {self.table.name}, by {self.method}",
            tested.findings + model.findings,
            self.run.notes,
            tested.tables | model.tables | {name.capitalize(): each for name, each in predictions.items()},
            figures | tested.figures | model.figures | predictions,
            make_rows,
            lambda: tested.plots + model.plots,
            model.texts,
        )
