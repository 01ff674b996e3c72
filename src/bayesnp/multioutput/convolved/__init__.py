"""The convolved multi-output Gaussian process."""
