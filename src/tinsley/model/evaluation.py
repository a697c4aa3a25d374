"""What a model says about a batch of points."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from tinsley.arrays import Floats, Indices, Mask
from tinsley.model.keys import Limit


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One row a point. A point with zero probability has −inf in place of what was skipped."""

    x: Floats  # (n, d)
    log_prior: Floats  # (n,), with cuts and factors but before their renormalisation
    log_likelihoods: Floats  # (n, likelihoods)
    derived: Floats  # (n, derived)
    limits: Mask  # (n, limits): which limits each point is past
    kept: Floats  # (n, 0), or the nodes' outputs if they are to be reused

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Indices | Mask | slice) -> "Evaluation":
        return Evaluation(*(array[rows] for array in vars(self).values()))

    def where(self, chosen: Mask, other: "Evaluation") -> "Evaluation":
        """These rows where `chosen`, and the other's elsewhere."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Evaluation(*(np.where(chosen, mine.T, theirs.T).T for mine, theirs in pairs))

    def without_kept(self) -> "Evaluation":
        """For the record, which has no use for the nodes' outputs."""
        return replace(self, kept=self.kept[:, :0])

    @property
    def log_likelihood(self) -> Floats:
        """ln L of all the data."""
        return self.log_likelihoods.sum(axis=1)

    @property
    def log_posterior(self) -> Floats:
        """ln (prior × likelihood)."""
        return self.log_prior + self.log_likelihood

    def unphysical(self, limits: Sequence[Limit]) -> Mask:
        """Which points a node has ruled out; `limits` are the target's."""
        return np.logical_or.reduce(self.limits[:, [limit.unphysical for limit in limits]], axis=1)

    def packed(self) -> Floats:
        """All of it as one row of numbers."""
        tables = [array if array.ndim == 2 else array[:, None] for array in vars(self).values()]
        sizes = [len(self), *(table.shape[1] for table in tables)]
        return np.concatenate([sizes, *(table.T.ravel() for table in tables)])

    @staticmethod
    def unpacked(numbers: Floats, x: Floats) -> "Evaluation":
        """The evaluation of x that gave these."""
        count, *widths = numbers[:7].astype(int)
        rows = np.split(numbers[7:].reshape(-1, count).copy(), np.cumsum(widths)[:-1])
        return Evaluation(x, rows[1][0], rows[2].T, rows[3].T, rows[4].T > 0, rows[5].T)

    @staticmethod
    def join(parts: Sequence["Evaluation"]) -> "Evaluation":
        """The rows of several evaluations, in order."""
        if len(parts) == 1:
            return parts[0]
        names = [field.name for field in fields(Evaluation)]
        return Evaluation(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))
