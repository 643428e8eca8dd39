"""A quick check of the ranking without labels, beside baselines of one line."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from monitor import replay
from monitor.fraud.features.parameters import FITTED
from training.fraud import fit
from training.fraud.generator import FIELDS, POPULATIONS, Payments
from training.fraud.streams import Stream, signs_of

PLAIN = {"time": "ts", "values": ["amount"]}
UNSEEN_SEED = 7


def scored(frame, fields):
    config = {
        "preset": "transactions",
        "fields": fields,
        "detectors": ["zscore", "kmeans", "half_space_trees", "isolation_forest"],
    }
    return replay(frame.drop(columns="fraud"), config).scores["score"].to_numpy()


def precision(frame, score, start):
    return average_precision_score(frame["fraud"][start:], score[start:])


@pytest.mark.parametrize("population", POPULATIONS)
def test_it_beats_the_amount_on_each_population_and_sees_each_attack(population):
    frame = Payments(POPULATIONS[population], UNSEEN_SEED).generate()
    score = scored(frame, FIELDS)
    assert precision(frame, score, 2000) > max(0.25, 2 * precision(frame, frame["amount"].to_numpy(), 2000))
    for attack in set(frame["attack"]) - {""}:
        rows = frame["attack"].isin(["", attack])
        assert roc_auc_score(frame["fraud"][rows], score[rows]) > 0.7, attack


def test_the_fit_weighs_the_evidence_as_the_scorer_does():
    frame = Payments(POPULATIONS["one_time_buyers"], UNSEEN_SEED).generate()[:5000]
    evidence = fit.evidence_of(signs_of(Stream("buyers", frame, FIELDS, 0.0)), FITTED)
    assert np.corrcoef(np.minimum(evidence, 3)[2000:], np.minimum(scored(frame, FIELDS), 4)[2000:])[0, 1] > 0.95


def test_sparkov_and_one_more_true_field_does_no_harm(public_data):
    frame = pd.read_parquet(public_data / "fraud/sparkov.parquet")[:120_000]
    fields = PLAIN | {"key": "card", "entities": ["merchant"]}
    without, with_category = (
        precision(frame, scored(frame, each), 20_000) for each in (fields, fields | {"categories": ["category"]})
    )
    assert with_category > 0.55
    assert with_category > without - 0.03


def test_cloudwalk_and_its_user_with_the_most_cards(public_data):
    frame = pd.read_parquet(public_data / "fraud/cloudwalk.parquet")
    score = scored(frame, PLAIN | {"key": "user", "entities": ["card", "merchant", "device"]})
    assert precision(frame, score, int(0.7 * len(frame))) > 0.7
    assert score[frame["user"] == frame.groupby("user")["card"].nunique().idxmax()].max() > 3
