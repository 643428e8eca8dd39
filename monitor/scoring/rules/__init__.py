"""The config's rules and lists: from a condition to the events that meet it."""
