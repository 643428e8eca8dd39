"""How numbers, times and card numbers are written and plots are thinned, for every other package."""
