"""Incidents and their explanations."""
