"""The figures of an audit, and profiles."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from tinsley.inference.result import Fit, posterior_of
from tinsley.output.plots.canvas import (
    Destination,
    Figure,
    Scale,
    as_text,
    axis_label,
    colour,
    drawing,
    panels,
)
from tinsley.posterior.posterior import Posterior

if TYPE_CHECKING:
    from tinsley.checks.auditing import Audit
    from tinsley.checks.profiles import Profile
    from tinsley.checks.robustness import PriorWidths

_JOINT_RISES = (2.28, 5.99)  # of χ², for 68% and 95% in two parameters


def _scale(posterior: Posterior, name: str, values: Sequence[float]) -> Scale:
    column = posterior.columns[name]
    return Scale(float(min(values)), float(max(values)), axis_label(name, column), column.unit)


def profile(result: Fit, found: "Profile", path: Destination = None) -> Figure:
    """A profile, with −2 ln of the marginal or the marginal's contours dashed beside it."""
    posterior = posterior_of(result)
    scales = [
        _scale(posterior, n, a.tolist()) for n, a in zip(found.names, found.axes, strict=True)
    ]
    with drawing(path, 4.8, 4, layout="constrained") as figure:
        axes, grid = (
            figure.subplots(),
            [scale(axis) for scale, axis in zip(scales, found.axes, strict=True)],
        )
        if len(grid) == 1:
            axes.plot(grid[0], found.delta_chi2, color=colour(1))
            if density := posterior.marginal(found.names[0]).density:
                rise = -2 * np.log(np.maximum(density.values / density.values.max(), 1e-30))
                axes.plot(scales[0](density.x), rise, "--", color=colour(0))
            axes.set(ylim=(0, 9), ylabel=r"$\Delta\chi^2$")
        else:
            heights = np.sqrt(np.minimum(found.delta_chi2, 1e3)).T
            axes.contour(*grid, heights, np.sqrt(_JOINT_RISES), colors=[colour(1)])
            joint = posterior.joint(*found.names)
            mesh = [scale(part) for scale, part in zip(scales, joint.mesh, strict=True)]
            axes.contour(
                *mesh,
                joint.values,
                sorted({joint.height(0.95), joint.height(0.68)}),
                colors=[colour(0)],
                linestyles="--",
                linewidths=1,
            )
            scales[1].apply(axes.yaxis)
        scales[0].apply(axes.xaxis)
        lines = [axes.plot([], [], style, color=colour(k))[0] for k, style in ((1, "-"), (0, "--"))]
        figure.legend(
            lines, ["profile", "marginal"], frameon=False, loc="outside upper center", ncols=2
        )
    return figure


def priors_and_profiles(audit: "Audit") -> Figure:
    """For each parameter its marginal, its profile likelihood, and its prior on the same scale."""
    posterior, count = audit.posterior, len(audit.volumes)
    across = min(count, 3 if count in (5, 6, 9) else 4)
    with drawing(
        None, max(2.5 * across, 4.5), 2.1 * -(-count // across) + 0.4, layout="constrained"
    ) as figure:
        for axes, (name, volume) in zip(
            panels(figure, count, across), audit.volumes.items(), strict=True
        ):
            [x], density, draws = (
                volume.profile.axes,
                posterior.marginal(name).density,
                audit.prior_draws[name],
            )
            assert density
            scale, edges = _scale(posterior, name, x.tolist()), np.linspace(x[0], x[-1], 9)
            prior = np.diff(np.searchsorted(draws, edges)) / len(draws) / np.diff(edges)
            fine = np.linspace(x[0], x[-1], 300)
            rise = np.interp(fine, x, np.sqrt(np.minimum(volume.profile.delta_chi2, 1e3))) ** 2
            lines = [
                axes.plot(scale(density.x), density.values / density.values.max(), color=colour(0))[
                    0
                ],
                axes.plot(scale(fine), np.exp(-rise / 2), "--", color=colour(1))[0],
                axes.stairs(
                    prior / density.values.max(), scale(edges), color="0.8", fill=True, zorder=0
                ),
            ]
            axes.set(ylim=(0, 1.08), yticks=[])
            scale.apply(axes.xaxis, ticks=4)
        figure.legend(
            lines,
            ["marginal", "profile", "prior"],
            frameon=False,
            loc="outside upper center",
            ncols=3,
        )
    return figure


def sources(audit: "Audit") -> Figure:
    """Means and σ with some data left out, over the band of the full fit."""
    posterior = audit.posterior
    shown = [v for v in audit.variants if v.kind.startswith("without")][:40]
    names = [name for name in posterior.sampled[:6] if posterior.marginals[name]]
    with drawing(
        None, 3 + 1.5 * len(names), 1.2 + 0.25 * len(shown), layout="constrained"
    ) as figure:
        for axes, name in zip(
            panels(figure, len(names), len(names), sharey=True), names, strict=True
        ):
            whole = posterior.marginal(name)
            scale = _scale(
                posterior, name, [whole.mean - 4.5 * whole.std, whole.mean + 4.5 * whole.std]
            )
            axes.axvspan(
                *scale([whole.mean - whole.std, whole.mean + whole.std]), color="0.88", lw=0
            )
            for row, variant in enumerate(shown):
                if change := variant.parameters.get(name):
                    ink = colour(variant.kind == "without block")
                    axes.plot(
                        scale([change.mean - change.std, change.mean + change.std]),
                        [row, row],
                        color=ink,
                        lw=1.2,
                    )
                    axes.plot(scale(change.mean), row, "o", color=ink, ms=3.5)
            scale.apply(axes.xaxis, ticks=4)
            axes.tick_params("x", labelrotation=45)
            axes.tick_params("y", length=0, labelsize=8.5)
            axes.set(ylim=(len(shown) - 0.4, -0.6))
            axes.set_yticks(range(len(shown)), [as_text(f"without {v.data:.45}") for v in shown])
        figure.align_labels()
    return figure


def prior_widths(widths: "PriorWidths", path: Destination = None) -> Figure:
    """ln B against the widths of the extra parameters' priors."""
    with drawing(path, 5.2, 3.6, layout="constrained") as figure:
        axes = figure.subplots()
        axes.axhspan(-1, 1, color="0.92", lw=0, label="inconclusive")
        axes.axhline(widths.ceiling, color="k", ls=":", lw=1, label="any prior")
        axes.axvline(1, color="0.6", lw=0.8)
        for index, curve in enumerate(widths.curves):
            label = as_text(" and ".join(curve.names))
            axes.plot(
                curve.factors,
                curve.log_bayes_factors,
                "o-",
                ms=3,
                color=colour(index),
                label=f" {label:.40}",
            )
        axes.set(xscale="log", xlabel="width of the prior, over the one used", ylabel=r"$\ln B$")
        axes.xaxis.set_major_formatter("{x:g}")
        figure.legend(frameon=False, loc="outside upper center", ncols=3)
    return figure
