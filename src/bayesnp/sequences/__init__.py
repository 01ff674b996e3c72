"""Models of sequences, whose hidden state follows a Markov chain.

Each takes steps X, of shape (T, D), and the ``lengths`` of the sequences among them.
A column or an index of dates is the time axis, and not an observation.
"""

from bayesnp.sequences.changepoints.model import BayesianChangepoints
from bayesnp.sequences.factorial.model import FactorialHMM
from bayesnp.sequences.hmm.model import FiniteHMM
from bayesnp.sequences.ihmm.block_model import BlockDiagonalHMM
from bayesnp.sequences.ihmm.model import InfiniteHMM
from bayesnp.sequences.lds.model import LinearDynamicalSystem

__all__ = [
    "BayesianChangepoints",
    "BlockDiagonalHMM",
    "FactorialHMM",
    "FiniteHMM",
    "InfiniteHMM",
    "LinearDynamicalSystem",
]
