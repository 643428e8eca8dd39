"""`monitor batch cluster`."""
