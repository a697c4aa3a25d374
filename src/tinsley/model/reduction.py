"""A Gaussian data set with a separable prediction, as an equivalent one of a few numbers."""

from collections.abc import Mapping, Sequence

import numpy as np

from tinsley.arrays import Array, Floats, Mask, namespace
from tinsley.model.components import Series
from tinsley.model.keys import Key, Values
from tinsley.model.separation import Term
from tinsley.stats.marginalisation import Linear, Marginalised, solve, template_of
from tinsley.stats.noise import Gaussian, Noise, sum_of_squares

# How far the finest detail of a series may move the prediction, in σ. The error in χ² is then
# about ten times this at most.
_TOLERANCE = 5e-4


class Reduction:
    """One rotation of the whitened observations leaves all that varies in the first few."""

    def __init__(
        self,
        observed: Floats,
        terms: Sequence[Term],
        noise: Gaussian,
        linear: Mapping[str, Linear],
        series: Sequence[Series],
    ) -> None:
        self._terms = terms
        self._coarse = {part.nodes: part.coarse for part in series if part.coarse}
        templates = [template_of(*entry, len(observed)) for entry in linear.items()]
        rows = np.vstack([*(term.vectors for term in terms), *templates, observed])
        *vectors, self._observed = np.transpose(np.linalg.qr(noise.whiten(rows).T, mode="r"))
        self.size = len(rows)
        edges = np.cumsum([len(term.vectors) for term in terms])
        *self._vectors, small = np.split(np.array(vectors), edges)
        unit = Gaussian(sigma=np.ones(self.size))
        self._constant = noise.log_normalisation - unit.log_normalisation
        reduced = {n: Linear(t, linear[n].prior) for n, t in zip(linear, small, strict=True)}
        self._noise: Noise = Marginalised(unit, reduced, self.size) if linear else unit

    def _predict(self, values: Values) -> Array:
        parts = [
            term.coefficients(values) @ vectors
            for term, vectors in zip(self._terms, self._vectors, strict=True)
        ]
        # The fixed parts first, so that each costs one row.
        first, *rest = sorted(parts, key=len)
        return sum(rest, first)

    def solve(self, values: Values) -> tuple[Array, Array, Mask]:
        """ln L, the amplitudes, and the points at which only the whole data set will do."""
        predicted = self._predict(values)
        result, amplitudes = solve(self._noise, self._observed, predicted)
        if namespace(result) is not np:
            return result + self._constant, amplitudes, np.zeros(1, dtype=bool)
        doubtful = ~np.isfinite(result)
        if self._coarse:
            plainer: dict[Key, Array] = {at: f(values[at]) for at, f in self._coarse.items()}
            change = predicted - self._predict({**values, **plainer})
            doubtful |= sum_of_squares(change) > _TOLERANCE**2
        return result + self._constant, amplitudes, doubtful
