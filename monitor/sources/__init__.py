"""Where records come from: live sources, and the files and tables of a replay. Each yields Arrow batches."""
