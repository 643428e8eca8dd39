"""Where alerts, set-aside records and scores go."""
