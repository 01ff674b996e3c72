"""Independent draws: weighted, accepted or exact."""
