"""Decisions for callers who wait: `source: http`."""
