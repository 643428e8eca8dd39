"""`monitor batch series`."""
