"""Format 2 has standard names for what detectors learn, and keeps the counts of every background fit alike."""

from detectors.state import State
from monitor.state.migrations.paths import parts_with

# For each class: names that tell its state from any other, and its new names by their old ones.
_RENAMED = {
    "ZScore": ({"windows", "tallies", "population"}, {"tallies": "counts"}),
    "KMeans": ({"centres", "clusters", "patience"}, {"patience": "outlier_budget"}),
    "Arima": ({"columns", "series", "tally"}, {"tally": "counts"}),
    "River": ({"recent", "scaler", "taught"}, {"taught": "rows_learned"}),
    "Drift": ({"usual", "spread", "unfinished"}, {"usual": "median"}),
    "ScaledModel": ({"scaler", "usual", "spread"}, {"usual": "median"}),
    "OneClassSvmModel": ({"support", "log_weights", "sharpness"}, {"sharpness": "fitted_gamma"}),
    "Calibrator": ({"knots", "slope", "far"}, {"far": "outlier_limit"}),
}


def rename(checkpoint: State) -> None:
    learned = checkpoint["model"]["learned"]
    for telling_names, new_names in _RENAMED.values():
        for part in parts_with(learned, telling_names):
            for old, new in new_names.items():
                part[new] = part.pop(old)
    for calibrator in parts_with(learned, {"knots", "slope", "guard"}):
        calibrator["outlier_budget"], calibrator["surprise_ewma"] = calibrator.pop("guard").tolist()
        calibrator["is_sparse"] = False  # until its next fit
    for refit in parts_with(learned, {"has_model", "lag", "tally"}):
        refit["drifts"] = refit["tally"]["drifted"]
        _move_fit_counts(refit)
    for trainer in parts_with(learned, {"frauds_to_go", "takeover", "tally"}):
        _move_fit_counts(trainer)


def _move_fit_counts(owner: State) -> None:
    """Format 1 counted too few rows as a failure too, so it cannot tell whether a model's fits were failing."""
    tally = owner.pop("tally")
    counts = {"done": tally["done"], "skipped": 0, "failed": tally["failed"], "consecutive_failures": 0}
    owner["fits"] = {"counts": counts}
