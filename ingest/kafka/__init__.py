"""Reviews as Kafka messages."""
