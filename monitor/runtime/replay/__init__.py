"""Running history through the pipeline."""
