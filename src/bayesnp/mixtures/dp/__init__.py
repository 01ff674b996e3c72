"""Mixtures with no limit on their clusters, for any conjugate family."""
