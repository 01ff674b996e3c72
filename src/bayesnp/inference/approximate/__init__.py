"""Deterministic approximations, and the optimisers that they use."""
