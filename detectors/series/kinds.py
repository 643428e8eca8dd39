"""The symptoms, plainest first, and what it takes for each to count."""

import numpy as np

SYMPTOMS = 11
SPIKE, JUMP, FLAT, SURGE, SHIFT, RESTLESS, APART, SHAPE, DRIFT, REGIME, STAYS_APART = range(SYMPTOMS)

# span:   the points that it looks back on
# chance: about the most that plain noise reaches; for a spike, a shape and a regime, in the noise's deviations
# limit:  how many widths above its low peaks an anomaly lies
# width:  the least that a width is
SPANS, CHANCES, LIMITS, MIN_WIDTHS = np.array(
    [
        (1, 4.8, 1.9, 0.0),  # SPIKE
        (1, 4.3, 1.4, 0.3),  # JUMP
        (12, 1.15, 2.8, 0.25),  # FLAT
        (8, 1.3, 1.95, 0.2),  # SURGE
        (32, 0.62, 2.0, 0.15),  # SHIFT
        (32, 1.7, 2.25, 0.1),  # RESTLESS
        (1, 5.0, 2.2, 0.6),  # APART
        (4, 3.5, 1.65, 0.0),  # SHAPE
        (160, 0.24, 2.4, 0.1),  # DRIFT
        (16, 1.2, 1.9, 0.0),  # REGIME
        (16, 0.9, 2.2, 0.25),  # STAYS_APART
    ]
).T.copy()
