"""Checkpoints: who may write them, and what a changed config keeps of them."""
