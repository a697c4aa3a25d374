"""One slow function's emulator: its coordinates, its regression, and where it may be trusted."""

import math
from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats, Mask
from tinsley.inference.emulation.slow import Calls, SlowPart
from tinsley.model.functions import Arguments, Results, as_table
from tinsley.model.stand_ins import StandIn
from tinsley.stats.regression import Regression, fit_plane, fit_regression


@dataclass(frozen=True, eq=False)
class Frame:
    """Coordinates in which a cloud of a function's arguments has unit covariance."""

    centre: Floats
    whitening: Floats
    constant: Mask
    """The arguments that the cloud holds at one value."""
    complete: bool
    """Whether the coordinates and the constants settle all the arguments."""

    @staticmethod
    def of(part: SlowPart, arrays: Arguments) -> "Frame":
        table, names = as_table(arrays), part.function.coordinates
        widths = [array[0].size for array in arrays.values()]
        used = np.repeat([names is None or name in names for name in arrays], widths)
        centre, spread = table.mean(axis=0), table.std(axis=0)
        varying = used & (spread > 1e-13 * np.abs(centre))
        scaled = (table - centre)[:, varying] / spread[varying]
        _, values, directions = np.linalg.svd(scaled / len(table) ** 0.5, full_matrices=False)
        rank = min(len(part.reach), int(np.count_nonzero(values > 1e-7)))
        whitening = np.zeros((len(centre), rank))
        whitening[varying] = directions[:rank].T / values[:rank] / spread[varying, None]
        return Frame(centre, whitening, used & ~varying, bool(rank == varying.sum()))

    def __call__(self, table: Floats) -> Floats:
        return (table - self.centre) @ self.whitening

    @property
    def axes(self) -> Floats:
        """The direction in which each varying argument grows; if too many do, the frame's own."""
        varying = self.whitening[self.whitening.any(axis=1)]
        directions = np.linalg.inv(varying) if self.complete else np.eye(varying.shape[1])
        return directions / np.linalg.norm(directions, axis=0)

    def radii(self, table: Floats) -> Floats:
        return np.linalg.norm(self(table), axis=1)

    def usable(self, calls: Calls, radius: float, foreign: bool) -> Calls:
        """The calls within this radius; of another run's, only those that this model could make."""
        if (
            not len(calls)
            or calls.inputs.shape[1] != len(self.centre)
            or (foreign and not self.complete)
        ):
            return Calls.none()
        same = np.isclose(calls.inputs, self.centre, 1e-10, 0)[:, self.constant].all(axis=1)
        sound = ~calls.unphysical & (np.abs(calls.results) < 1e29).all(axis=1)
        return calls[sound & (same | (not foreign)) & (self.radii(calls.inputs) <= radius)]


@dataclass(frozen=True, eq=False)
class Emulator:
    """Beyond `reach` it never extrapolates: ln L falls as a Gaussian, to lead a sampler in."""

    frame: Frame
    regression: Regression
    reach: float
    tested: float = math.inf
    """The radius of the furthest test; infinite until there has been one."""

    @staticmethod
    def plane(part: SlowPart, frame: Frame, calls: Calls) -> "Emulator":
        return Emulator(
            frame, fit_plane(frame(calls.inputs), part.condensed(calls.results)), math.inf
        )

    @staticmethod
    def trained(part: SlowPart, frame: Frame, calls: Calls) -> "Emulator":
        u, radii = frame(calls.inputs), frame.radii(calls.inputs)
        importance = 1 / (1 + (radii**2 / (2 * u.shape[1] + 2)) ** 3)
        regression = fit_regression(u, part.condensed(calls.results), importance, frame.axes)
        return Emulator(frame, regression, float(radii.max()))

    def stand_in(self, part: SlowPart) -> StandIn:
        def delegate(arrays: Arguments, shape: tuple[int, ...]) -> Results:
            u = self.frame(as_table(arrays))
            y = self.regression(u / np.maximum(np.linalg.norm(u, axis=1) / self.reach, 1)[:, None])
            return y if shape else y[:, 0], np.zeros(len(y), dtype=bool)

        def region(arrays: Arguments) -> tuple[Floats, Mask]:
            radii = self.frame.radii(as_table(arrays))
            return np.maximum(radii**2 - self.reach**2, 0) / 2, radii > self.tested

        return part.standing_in(delegate, region)
