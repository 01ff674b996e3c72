"""Multivariate GARCH in the BEKK form."""
