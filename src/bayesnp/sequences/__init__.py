"""Models of sequences, whose hidden state follows a Markov chain.

Each takes steps X, of shape (T, D), and the ``lengths`` of the sequences among them.
"""

from bayesnp.sequences.factorial.model import FactorialHMM
from bayesnp.sequences.hmm.model import FiniteHMM
from bayesnp.sequences.ihmm.block_model import BlockDiagonalHMM
from bayesnp.sequences.ihmm.model import InfiniteHMM
from bayesnp.sequences.lds.model import LinearDynamicalSystem

__all__ = [
    "BlockDiagonalHMM",
    "FactorialHMM",
    "FiniteHMM",
    "InfiniteHMM",
    "LinearDynamicalSystem",
]
