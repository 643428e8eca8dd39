"""Forecasts of the series in a table."""
