"""Files that a command writes."""
