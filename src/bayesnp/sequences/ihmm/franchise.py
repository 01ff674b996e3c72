"""A path from the sticky HDP-HMM's prior, by the Chinese restaurant franchise."""

from collections import defaultdict

import numpy as np

from bayesnp.numerics.arrays import Indices, Rng
from bayesnp.sequences.ihmm.hdp import Hyperpriors


def simulate_franchise(rng: Rng, priors: Hyperpriors, n: int) -> Indices:
    """Draw α, γ and ρ, and then n states, numbered in order of first visit.

    A state repeats one of its own earlier moves or, with weight α, makes a fresh one.
    That stays put with probability ρ, and otherwise repeats any state's fresh move or,
    with weight γ, goes to a new state (Fox et al. 2011).
    """
    alpha, gamma = (rng.gamma(a) / b if a else start for start, a, b in priors[:2])
    start, a, b = priors.stickiness
    rho = rng.beta(a, b) if a else start
    path, shared, n_states = [0], [0], 1
    moves: dict[int, list[int]] = defaultdict(list)
    for _ in range(n - 1):
        own = moves[state := path[-1]]
        if (u := rng.random() * (len(own) + alpha)) < len(own):
            state = own[int(u)]
        elif rng.random() >= rho:
            u = rng.random() * (len(shared) + gamma)
            shared.append(state := shared[int(u)] if u < len(shared) else n_states)
            n_states += state == n_states
        own.append(state)
        path.append(state)
    return np.array(path)
