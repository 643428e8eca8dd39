"""Alerts about a series or the whole stream: time buckets, silence, and limits that a forecast crosses."""
