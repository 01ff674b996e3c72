"""Pictures of fitted models, in one colour-blind-safe style."""

from bayesnp.plot.checks import predictive_check
from bayesnp.plot.covariances import covariance
from bayesnp.plot.features import assignments, features, overlap
from bayesnp.plot.mixtures import mixture
from bayesnp.plot.networks import network
from bayesnp.plot.predictions import decision_surface, prediction_errors, regression
from bayesnp.plot.sequences import segmentation
from bayesnp.plot.series import parts
from bayesnp.plot.style import COLOURS, use_style
from bayesnp.plot.summaries import relevance, trace
from bayesnp.plot.trees import dendrogram, diffusion, tree

__all__ = [
    "COLOURS",
    "assignments",
    "covariance",
    "decision_surface",
    "dendrogram",
    "diffusion",
    "features",
    "mixture",
    "network",
    "overlap",
    "parts",
    "prediction_errors",
    "predictive_check",
    "regression",
    "relevance",
    "segmentation",
    "trace",
    "tree",
    "use_style",
]
