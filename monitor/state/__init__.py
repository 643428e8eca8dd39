"""Checkpoints: their format, their store, and what a changed config keeps of them."""
