"""Outliers, and the three kinds of anomaly."""

from examples.book import generated
from examples.book.figures import Figure, ids
from monitor.batch import cluster, outliers, series


def relative_distance(folder):
    ten = outliers(folder / "consumption_data.xls", "kmeans", id="Id", top=10)["outliers"]
    yield Figure("the ten furthest", [935, 339, 525, 484, 30, 226, 39, 670, 252, 654], [each["id"] for each in ten])
    distances = [8.369, 7.490, 6.765, 6.178, 3.097, 3.014, 2.849, 2.585, 2.107, 1.873]
    yield Figure("their distances", distances, [each["score"] for each in ten], 1e-3)
    nine = ids(outliers(folder / "consumption_data.xls", "kmeans", id="Id"))
    yield Figure("above 2", [30, 39, 226, 252, 339, 484, 525, 670, 935], nine)


def summaries(folder):
    sales = outliers(folder / "catering_sale.xls", "iqr")
    summary = [sales["summary"][0][key] for key in ("count", "mean", "std", "25%", "50%", "75%")]
    yield Figure(
        "count, mean, deviation, quartiles", [200, 2755.2147, 751.0298, 2451.975, 2655.85, 3026.125], summary, 1e-4
    )
    outside = sorted(sales.rows["销量"][ids(sales)])
    yield Figure("outside 1.5 IQR", [22, 51, 60, 865, 4060.3, 4065.2, 6607.4, 9106.44], outside, 1e-9)
    value, bedrooms = outliers(folder / "housing.csv", "iqr", columns="median_house_value,total_bedrooms")["summary"]
    yield Figure(
        "housing: mean value, bedroom counts", [206855.816909, 20433], [value["mean"], bedrooms["count"]], 1e-6
    )


def sales_outliers():
    sales = generated.sales_38()
    spiked = outliers(generated.sales_38(spiked=True), "zscore")

    def flagged(method, **options):
        return list(sales["sales"][ids(outliers(sales, method, **options))])

    yield Figure("3 sigma, with two spikes: rows", [17, 33], ids(spiked))
    yield Figure("their z", [3.2152, 3.2049], [each["score"] for each in spiked["outliers"]], 1e-4)
    yield Figure("without them", [], flagged("zscore"))
    yield Figure("Gaussian mixture", [4039, 4210], flagged("gaussian_mixture", share=0.05))
    yield Figure("DBSCAN", [4210], flagged("dbscan", eps=0.5))
    yield Figure("K-Means, mean + 1.5 deviations", [4039, 4210], flagged("kmeans_distance", deviations=1.5))
    yield Figure("its inertia, by the population deviation", 3.7441, cluster(sales, k=3)["inertia"] * 38 / 37, 1e-4)


def three_kinds():
    def found(method, **options):
        return _counts(outliers(generated.blob_with_anomalies(), method, labels="label", **options))

    forest = found("isolation_forest", share=0.05, seed=42)
    lof = found("lof", share=0.05, scale=False)
    yield Figure(
        "forest: flagged, anomalies, points", [54, 54, 18], [forest[key] for key in ("flagged", "all", "point")]
    )
    yield Figure("LOF: flagged, anomalies, points", [54, 39, 19], [lof[key] for key in ("flagged", "all", "point")])
    dbscan = found("dbscan", eps=0.5, min_points=10, scale=False)
    yield Figure("DBSCAN: flagged, contextual", [61, 20], [dbscan["flagged"], dbscan["contextual"]])
    collective = found("autoencoder", hidden=2, share=0.05)["collective"]
    yield Figure("autoencoder: collective (23 to 30 by start)", 26.5, collective, 3.5)


def sine():
    bumpy, flat = generated.sines()
    # The notes leave out the last window, and their z-score divides by the population deviation.
    sliding = outliers(flat, "zscore", window=30, threshold=3 * (29 / 30) ** 0.5)
    svm = outliers(bumpy[:-1], "one_class_svm", window=10, share=0.05, gamma=0.1, labels="label")
    yield Figure("SVM on windows: flagged, anomalous", {"flagged": 21, "all": 18}, _counts(svm))
    yield Figure("anomalous windows", 48, svm["by_kind"][0]["anomalies"])
    yield Figure("flagged among the notes' labels", 4, len(set(ids(svm)) & set(range(190, 200))))
    yield Figure("sliding z-score: rows", [253, 255, 348, 379, 380], ids(sliding))
    yield Figure("our `outliers`: the flat stretch", list(range(200, 220)), ids(outliers(flat)))
    spells = [[each["start"], each["end"]] for each in series(flat, order=(1, 0, 0))["anomalies"]]
    yield Figure("our `series`: the flat stretch", [[200, 219]], spells)


def shop():
    def found(method, **options):
        counts = _counts(outliers(generated.shop(), method, labels="label", **options))
        return [counts[key] for key in ("flagged", "point", "contextual", "collective")]

    notes = {
        "isolation_forest": [100, 20, 20, 11],
        "one_class_svm": [105, 20, 20, 1],
        "lof": [100, 20, 0, 2],
        "vote": [94, 20, 20, 2],
    }
    for method, counts in notes.items():
        yield Figure(f"{method}: flagged, point, contextual, collective", counts, found(method, share=0.1, seed=42))
    yield Figure("our default: all 60 in its top 100", [100, 20, 20, 20], found("auto", top=100))


def _counts(result) -> dict:
    return {"flagged": len(result["outliers"])} | {each["kind"]: each["found"] for each in result["by_kind"]}


EXAMPLES = [relative_distance, summaries, sales_outliers, three_kinds, sine, shop]
