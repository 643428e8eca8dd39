"""From events to what the detectors read, and from their verdicts back to the user's fields and units."""
