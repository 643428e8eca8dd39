"""Files, standard input and Kafka. Each yields Arrow batches with their positions."""
