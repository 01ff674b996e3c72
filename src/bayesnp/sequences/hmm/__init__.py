"""The finite hidden Markov model, and what the infinite ones share with it."""
