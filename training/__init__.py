"""Fits the series detector's model, and measures it on families of data that it was not fitted to."""
