"""A generated card stream with fraud in it, and the score of the monitor against it."""
