"""Producers, for the topics that the monitor writes to."""
