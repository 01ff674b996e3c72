"""The linear dynamical system."""
