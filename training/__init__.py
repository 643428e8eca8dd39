"""Fits the series model and, in `fraud/`, the constants of the fraud model, and measures both on held-out data."""
