"""The classifiers and regressors. Filling, scaling and selection are steps of the model, so each fold has its own."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn import ensemble, linear_model, neural_network, tree
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectFromModel
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

from monitor.batch.features import Features
from monitor.batch.learning.bayes import BayesNetwork
from monitor.batch.learning.entropy_tree import EntropyTree
from monitor.batch.learning.logistic import Logistic
from monitor.batch.learning.selection import Stability
from monitor.batch.run import one_of
from monitor.errors import InputError

_MAX_TERMS = 2000  # of a polynomial
_MAX_CELLS = 20_000_000  # that a linear model is fitted on
_FEW_ROWS = 1000  # for a network


class Learner(NamedTuple):
    model: Any
    max_rows: int
    coded: bool = False
    """It takes categories as codes, and missing cells as they are."""


def _steps(**steps: Any) -> Pipeline:
    filled = {"fill": SimpleImputer(strategy="median", keep_empty_features=True)} | steps
    return Pipeline([(name, step) for name, step in filled.items() if step is not None])


def logistic(
    data: Features, seed: int, *, c: float = 1.0, solver: str = "newton-cholesky", select: str | None = None
) -> Learner:
    def model() -> Any:
        return Logistic(C=c, solver=solver, max_iter=2000, random_state=seed)

    one_of("the solver", solver, "lbfgs", "liblinear", "newton-cholesky")
    selectors = {"stability": Stability(seed), "coefficients": SelectFromModel(model())}
    selector = selectors[one_of("select", select, *selectors)] if select else None
    return Learner(_steps(select=selector, model=model()), max_rows=200_000)


def id3(data: Features, seed: int, *, depth: int = 20, prune: bool = True) -> Learner:
    return Learner(EntropyTree(len(data.numbers), c45=False, depth=depth, prune=prune), max_rows=10_000, coded=True)


def c45(data: Features, seed: int, *, depth: int = 20, prune: bool = True) -> Learner:
    return Learner(EntropyTree(len(data.numbers), c45=True, depth=depth, prune=prune), max_rows=10_000, coded=True)


def cart(data: Features, seed: int, *, depth: int | None = None) -> Learner:
    return Learner(_steps(model=tree.DecisionTreeClassifier(max_depth=depth, random_state=seed)), max_rows=100_000)


def random_forest(data: Features, seed: int, *, trees: int = 100, depth: int | None = None) -> Learner:
    return Learner(
        _steps(model=ensemble.RandomForestClassifier(trees, max_depth=depth, random_state=seed)), max_rows=25_000
    )


def svm(data: Features, seed: int, *, c: float = 1.0, gamma: float | None = None) -> Learner:
    return Learner(
        _steps(scale=StandardScaler(), model=SVC(C=c, gamma=gamma or "scale", max_iter=10**6)), max_rows=10_000
    )


def naive_bayes(data: Features, seed: int) -> Learner:
    return Learner(BayesNetwork(len(data.numbers), tree=False), max_rows=1_000_000, coded=True)


def bayes_network(data: Features, seed: int) -> Learner:
    return Learner(BayesNetwork(len(data.numbers), tree=True), max_rows=100_000, coded=True)


def neural_classifier(data: Features, seed: int, *, hidden: int = 32) -> Learner:
    network = neural_network.MLPClassifier(**_network(data, seed, hidden))
    return Learner(_steps(scale=StandardScaler(), model=network), max_rows=25_000)


def linear(data: Features, seed: int) -> Learner:
    return _linear(data, linear_model.LinearRegression(tol=1e-12))


def polynomial(data: Features, seed: int, *, degree: int = 2) -> Learner:
    expand = PolynomialFeatures(degree, include_bias=False)
    terms = expand.fit(data.one_hot(1)[:1] > 0).n_output_features_
    if terms > _MAX_TERMS:
        raise InputError(f"degree {degree} makes {terms:,} terms; lower it, or name fewer inputs with --columns")
    model = _steps(expand=expand, scale=StandardScaler(), model=linear_model.LinearRegression(tol=1e-12))
    return Learner(model, _MAX_CELLS // terms)


def ridge(data: Features, seed: int, *, alpha: float | None = None) -> Learner:
    choices = [10.0**power for power in range(-3, 5)]
    return _linear(data, linear_model.RidgeCV(choices) if alpha is None else linear_model.Ridge(alpha))


def pcr(data: Features, seed: int, *, components: int | None = None) -> Learner:
    return _linear(data, linear_model.LinearRegression(), PCA(components or 0.95, svd_solver="full"))


def pls(data: Features, seed: int, *, components: int | None = None) -> Learner:
    max_components = min(len(data.names(first_level=1)), len(data) // 2)
    return _linear(data, PLSRegression(components or (max_components + 1) // 2, scale=False))


def regression_tree(data: Features, seed: int, *, depth: int | None = None) -> Learner:
    return Learner(_steps(model=tree.DecisionTreeRegressor(max_depth=depth, random_state=seed)), max_rows=100_000)


def forest(data: Features, seed: int, *, trees: int = 100, depth: int | None = None) -> Learner:
    model = ensemble.RandomForestRegressor(trees, max_depth=depth, max_features=0.5, random_state=seed)
    return Learner(_steps(model=model), max_rows=25_000)


def neural_regressor(data: Features, seed: int, *, hidden: int = 32) -> Learner:
    network = neural_network.MLPRegressor(**_network(data, seed, hidden))
    model = TransformedTargetRegressor(network, transformer=StandardScaler(), check_inverse=False)
    return Learner(_steps(scale=StandardScaler(), model=model), max_rows=25_000)


def _linear(data: Features, model: Any, reduce: Any = None) -> Learner:
    return Learner(_steps(scale=StandardScaler(), reduce=reduce, model=model), _MAX_CELLS // len(data.names()))


def _network(data: Features, seed: int, hidden: int) -> dict[str, Any]:
    """Few rows can spare none to stop early by, so a penalty holds the network back instead."""
    few = {"solver": "lbfgs", "alpha": 3.0, "tol": 1e-3}
    many = {"early_stopping": True, "learning_rate_init": 0.01}
    common = {"hidden_layer_sizes": [hidden], "max_iter": 500, "random_state": seed}
    return common | (few if len(data) <= _FEW_ROWS else many)


CLASSIFIERS: dict[str, Callable[..., Learner]] = {
    "logistic": logistic,
    "id3": id3,
    "c45": c45,
    "cart": cart,
    "forest": random_forest,
    "svm": svm,
    "naive_bayes": naive_bayes,
    "bayes_network": bayes_network,
    "neural": neural_classifier,
}
REGRESSORS: dict[str, Callable[..., Learner]] = {
    "linear": linear,
    "polynomial": polynomial,
    "ridge": ridge,
    "pcr": pcr,
    "pls": pls,
    "tree": regression_tree,
    "forest": forest,
    "neural": neural_regressor,
}
