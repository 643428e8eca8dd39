"""From events to what the detectors read, and back to the user's own fields and units."""
