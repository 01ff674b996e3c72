"""Markov chain moves that need only a density, or its gradient."""
