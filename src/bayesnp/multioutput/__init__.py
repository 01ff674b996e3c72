"""Regression on several outputs that inform one another."""

from bayesnp.multioutput.convolved.model import ConvolvedGP, SparseConvolvedGP
from bayesnp.multioutput.gprn.model import GPRegressionNetwork
from bayesnp.multioutput.independent import IndependentGPs
from bayesnp.multioutput.lmc.model import CoKriging, CoregionalGP

__all__ = [
    "CoKriging",
    "ConvolvedGP",
    "CoregionalGP",
    "GPRegressionNetwork",
    "IndependentGPs",
    "SparseConvolvedGP",
]
