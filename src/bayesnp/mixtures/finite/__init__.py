"""Finite mixtures of Gaussians, by variational Bayes or by EM."""
