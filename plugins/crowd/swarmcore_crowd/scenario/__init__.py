"""What a scenario file can say, and how its journeys and people are built from that."""
