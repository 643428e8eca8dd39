"""Fits the model of evidence that scores transactions without labels."""
