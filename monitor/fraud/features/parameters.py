"""The fitted constants of the model of evidence. `python -m training.fraud.fit` derives them."""

from typing import NamedTuple


class Weight(NamedTuple):
    """A sign's evidence rises from where its surprise exceeds the allowance, at first by `slope`."""

    allowance: float
    slope: float


class Attack(NamedTuple):
    """One way in which an entity can be compromised."""

    onset: float
    """The chance that it begins at any one event of a key."""
    days: float
    """How long it lasts on average."""
    share: float
    """Of the entity's events meanwhile, that are fraud."""


class Parameters(NamedTuple):
    weights: dict[str, Weight]
    spree: Attack
    lingering: Attack
    entity_onset: float
    """How likely an attack on another entity is, beside one on a key."""
    no_sign: float
    """The likelihood ratio of an event that shows no sign."""
    max_evidence: float
    """The most that one event tells of its entity."""


FITTED = Parameters(
    weights={
        "detectors": Weight(allowance=0.95, slope=0.7),
        "amount": Weight(allowance=1.1, slope=0.65),
        "size": Weight(allowance=0.17, slope=0.32),
        "tiny": Weight(allowance=4.1, slope=0.37),
        "repeat": Weight(allowance=1.07, slope=0.15),
        "hour": Weight(allowance=0.27, slope=0.78),
        "novelty": Weight(allowance=0.47, slope=1.1),
        "travel": Weight(allowance=1.5, slope=1.5),
        "burst": Weight(allowance=1.3, slope=0.52),
        "run": Weight(allowance=2.2, slope=0.8),
        "count": Weight(allowance=0.19, slope=0.56),
        "counterparts": Weight(allowance=0.54, slope=1.6),
        "entity_count": Weight(allowance=2.5, slope=0.32),
        "entity_keys": Weight(allowance=2.0, slope=1.2),
        "hot_hour": Weight(allowance=0.05, slope=1.5),
        "hot_category": Weight(allowance=0.035, slope=1.0),
    },
    spree=Attack(onset=0.0018, days=1.3, share=0.95),
    lingering=Attack(onset=0.0023, days=23.0, share=0.4),
    entity_onset=0.023,
    no_sign=0.15,
    max_evidence=2.4,
)
