"""Probabilistic matrix factorisation of ratings."""
