"""Guesses a config from a sample, and writes it out."""
