"""The `transactions` preset: what is known of each card, merchant and device, and the score that follows from it."""
