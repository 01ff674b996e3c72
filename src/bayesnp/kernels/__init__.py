"""Covariance functions, combined with ``+`` and ``*``, with analytic gradients."""

from bayesnp.kernels.base import Kernel, Product, Sum
from bayesnp.kernels.series import Growth, Season, Trend
from bayesnp.kernels.simple import Constant, Linear, White
from bayesnp.kernels.stationary import RBF, Matern, Periodic, RationalQuadratic

__all__ = [
    "RBF",
    "Constant",
    "Growth",
    "Kernel",
    "Linear",
    "Matern",
    "Periodic",
    "Product",
    "RationalQuadratic",
    "Season",
    "Sum",
    "Trend",
    "White",
]
