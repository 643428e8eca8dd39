"""The HTTP API: decisions, incidents, verdicts and lists."""
