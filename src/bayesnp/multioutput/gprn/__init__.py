"""The Gaussian process regression network (Wilson, Knowles and Ghahramani 2012)."""
