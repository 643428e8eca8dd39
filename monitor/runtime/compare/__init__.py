"""What another config would have done with the same history."""
