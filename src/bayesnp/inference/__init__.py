"""Parts that know no model: approximations, Monte Carlo and the chain runner."""

from bayesnp.inference.approximate.belief_propagation import Beliefs, belief_propagation
from bayesnp.inference.approximate.ep import (
    assumed_density_filtering,
    expectation_propagation,
)
from bayesnp.inference.approximate.laplace import bic, laplace
from bayesnp.inference.approximate.quadrature import quadrature_factor
from bayesnp.inference.chains.checkpoint import load_draws
from bayesnp.inference.chains.estimator import SamplingMixin
from bayesnp.inference.chains.geweke import geweke
from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.inference.density import GaussianApproximation
from bayesnp.inference.mcmc.nuts.interface import NUTSChains, nuts
from bayesnp.inference.mcmc.samplers import (
    Chains,
    gibbs,
    hamiltonian_monte_carlo,
    metropolis,
)
from bayesnp.inference.mcmc.slice import elliptical_slice, slice_sample
from bayesnp.inference.montecarlo.cftp import ExactDraws, coupling_from_the_past
from bayesnp.inference.montecarlo.importance import (
    AcceptedDraws,
    annealed_importance_sampling,
    importance_sampling,
    rejection_sampling,
)
from bayesnp.inference.montecarlo.weighted import WeightedDraws

__all__ = [
    "AcceptedDraws",
    "Beliefs",
    "Chains",
    "ExactDraws",
    "GaussianApproximation",
    "NUTSChains",
    "Record",
    "Sampler",
    "SamplingMixin",
    "WeightedDraws",
    "annealed_importance_sampling",
    "assumed_density_filtering",
    "belief_propagation",
    "bic",
    "coupling_from_the_past",
    "elliptical_slice",
    "expectation_propagation",
    "geweke",
    "gibbs",
    "hamiltonian_monte_carlo",
    "importance_sampling",
    "laplace",
    "load_draws",
    "metropolis",
    "nuts",
    "quadrature_factor",
    "rejection_sampling",
    "slice_sample",
]
