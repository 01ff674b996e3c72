"""Belief networks whose depth, widths and edges have a cascading buffet prior."""
