"""Finding the modes of the hyperparameters, over kernels and likelihoods."""
