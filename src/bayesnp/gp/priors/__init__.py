"""Gaussian priors on a function at the training rows: dense or sparse."""
