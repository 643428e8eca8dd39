"""`monitor batch classify` and `monitor batch regress`."""
