"""How numbers, times and card numbers are written, for every other package."""
