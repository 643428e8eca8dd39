"""Checkpoints: their format, its migrations, and the stores that hold them."""
