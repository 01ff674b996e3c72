"""Changepoints, as a product partition model: no state returns."""
