"""What a cluster or a hidden state emits, with a conjugate prior. Internal.

A family is one module here, and goes by that module's name in every hidden Markov model
and infinite mixture. The module defines:

``PRIORS``
    The names of the classes in ``conjugate`` that a user may give as its prior.
``IS_COLLAPSIBLE``
    Whether it is conjugate, with rows in no order, as the mixtures need.
``for_data(X, prior, options)``
    Returns a :class:`.base.Family` for these training rows.
"""

__all__: list[str] = []
