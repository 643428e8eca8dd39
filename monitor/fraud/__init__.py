"""The scorer of the `transactions` preset: features, then labels, then rules."""
