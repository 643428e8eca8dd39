"""From cells of any type to typed events, with a reason for each cell that is unusable."""
