"""What a Kafka message can hold, turned into JSON so that one parser picks the fields of all formats."""
