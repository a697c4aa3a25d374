"""What a model says about a batch of points."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from tinsley.arrays import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One row a point. A point with zero probability has −inf in place of what was skipped."""

    x: Floats  # (n, d)
    log_prior: Floats  # (n,), with cuts and factors but before their renormalisation
    log_likelihoods: Floats  # (n, likelihoods)
    derived: Floats  # (n, derived)
    limits: Mask  # (n, limits): which limits each point is past

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Indices | Mask | slice) -> "Evaluation":
        return Evaluation(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def log_likelihood(self) -> Floats:
        """ln L of all the data."""
        return self.log_likelihoods.sum(axis=1)

    @property
    def log_posterior(self) -> Floats:
        """ln (prior × likelihood)."""
        return self.log_prior + self.log_likelihood

    @staticmethod
    def join(parts: Sequence["Evaluation"]) -> "Evaluation":
        """The rows of several evaluations, in order."""
        if len(parts) == 1:
            return parts[0]
        names = [field.name for field in fields(Evaluation)]
        return Evaluation(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))
