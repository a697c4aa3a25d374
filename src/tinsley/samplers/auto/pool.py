"""The points seen so far, weighted as draws from the sum of the proposals that made them."""

from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats, Indices, Mask
from tinsley.stats.weights import normalised, nth_largest, tamed_size


@dataclass(frozen=True, eq=False)
class Pool:
    """Allowed points only. `log_coverage` is ln Σ (draws × density) over the proposals.

    A point in a region that later proposals forgot keeps a small coverage, and so a large weight
    that leads the next fit back to it (Cornuet et al. 2012).
    """

    x: Floats  # (d, n)
    log_base: Floats  # ln of the prior without its cuts and factors
    log_prior: Floats
    log_likelihood: Floats
    log_coverage: Floats
    groups: Indices  # the component of the newest proposal that each point belongs to

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: Mask | Indices) -> "Pool":
        return Pool(*(array[..., rows] for array in vars(self).values()))

    def __add__(self, other: "Pool") -> "Pool":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Pool(*(np.concatenate(pair, axis=-1) for pair in pairs))

    def log_weights(self, beta: float) -> Floats:
        """For prior × likelihood^β. Their sum estimates its integral."""
        return self.log_prior + beta * self.log_likelihood - self.log_coverage

    def support(self, beta: float) -> float:
        """The effective number of points at β, were a few outliers among the weights tamed."""
        return tamed_size(self.log_weights(beta))

    def next_beta(self, beta: float, needed: float) -> float:
        """The highest β that leaves this much support."""
        if self.support(1.0) >= needed:
            return 1.0
        if self.support(beta) <= needed:
            return beta
        # Bisect the logarithm of the step, which at first can be as small as 1 / max χ².
        low = np.log(max(1e-3 / (np.ptp(self.log_likelihood) + 1), 1e-3 * beta))
        high = np.log(1 - beta)
        while high - low > 0.1:
            middle = (low + high) / 2
            enough = self.support(beta + np.exp(middle)) >= needed
            low, high = (middle, high) if enough else (low, middle)
        return min(beta + float(np.exp(low)), 1.0)

    def kurtosis(self) -> float:
        """The largest of any parameter, at β = 1."""
        weights = normalised(self.log_weights(1.0))
        squares = (self.x - (self.x @ weights)[:, None]) ** 2
        return float(((squares / (squares @ weights + 1e-300)[:, None]) ** 2 @ weights).max())

    def pruned(self, beta: float) -> "Pool":
        """Without the points that weigh nothing, now or at any higher β."""
        now, last = self.log_weights(beta), self.log_weights(1.0)
        return self[(now > nth_largest(now, len(now) // 100 + 1) - 12) | (last > last.max() - 12)]
