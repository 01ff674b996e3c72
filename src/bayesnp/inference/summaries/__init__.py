"""Summaries of draws that survive relabelling."""
