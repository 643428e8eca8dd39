"""Kafka, behind one narrow port with a client on each side of it."""
