"""The samplers of the infinite hidden Markov model, and of its block-diagonal form."""
