"""Bayesian inference for cosmology: posterior, evidence and best fit, with nothing to tune."""

from tinsley.checks.comparison import Comparison, compare
from tinsley.checks.forecast import delta_chi2, fisher
from tinsley.config.input_file import read_input
from tinsley.config.standard import cosmological_model
from tinsley.datasets.bao import bao_dataset
from tinsley.datasets.catalogue import dataset
from tinsley.datasets.tables import table_dataset
from tinsley.errors import DownloadError, EvaluationError, InputError, TinsleyError, Unphysical
from tinsley.inference.fit import Fit, fit
from tinsley.inference.optimum import maximise
from tinsley.model.components import Likelihood, Node
from tinsley.model.dataset import Dataset
from tinsley.model.functions import Function
from tinsley.model.keys import At, Limit
from tinsley.model.likelihoods import LogLikelihood
from tinsley.model.mocks import mock
from tinsley.model.model import Model, Theory
from tinsley.model.nodes import PriorFactor
from tinsley.output.references import bibtex
from tinsley.output.run_folder import load, save
from tinsley.output.triangle import triangle
from tinsley.posterior.posterior import Posterior
from tinsley.stats.marginalisation import Linear
from tinsley.stats.noise import Gaussian
from tinsley.stats.priors import (
    LogUniform,
    MultivariateNormal,
    Normal,
    Periodic,
    Prior,
    TruncatedNormal,
    Uniform,
)
from tinsley.version import __version__

__all__ = [
    "At",
    "Comparison",
    "Dataset",
    "DownloadError",
    "EvaluationError",
    "Fit",
    "Function",
    "Gaussian",
    "InputError",
    "Likelihood",
    "Limit",
    "Linear",
    "LogLikelihood",
    "LogUniform",
    "Model",
    "MultivariateNormal",
    "Node",
    "Normal",
    "Periodic",
    "Posterior",
    "Prior",
    "PriorFactor",
    "Theory",
    "TinsleyError",
    "TruncatedNormal",
    "Uniform",
    "Unphysical",
    "__version__",
    "bao_dataset",
    "bibtex",
    "compare",
    "cosmological_model",
    "dataset",
    "delta_chi2",
    "fisher",
    "fit",
    "load",
    "maximise",
    "mock",
    "read_input",
    "save",
    "table_dataset",
    "triangle",
]
