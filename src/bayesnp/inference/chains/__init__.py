"""What runs, stores, judges and tests the chains of every sampler."""
