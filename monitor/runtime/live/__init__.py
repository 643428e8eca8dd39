"""Running the pipeline on a stream that does not end."""
