"""How a label or a measurement depends on a latent function. Internal.

A regression's likelihood is an :class:`.observation.Observation`.

One for two classes is a module here that defines ``LIKELIHOOD``, an instance of
:class:`.base.Likelihood`. It goes by that module's name in the Gaussian process
classifiers, under EP, Laplace's approximation and MCMC.
"""

import sys

from bayesnp.base.options import modules_with

__all__: list[str] = []

_MODULES = modules_with(sys.modules[__name__], "LIKELIHOOD")
LIKELIHOODS = {name: module.LIKELIHOOD for name, module in _MODULES.items()}
