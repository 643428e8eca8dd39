"""`monitor batch outliers`."""
