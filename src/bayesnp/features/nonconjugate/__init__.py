"""One non-conjugate sampler for the buffet, and the likelihoods that it serves."""
