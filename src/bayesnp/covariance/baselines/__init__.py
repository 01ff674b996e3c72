"""The simple covariances that any other model must beat."""
