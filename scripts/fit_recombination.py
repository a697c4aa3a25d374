"""Fit the helium fraction and the two epochs of recombination to CAMB.

Run `python scripts/fit_recombination.py` to rewrite src/tinsley/cosmology/recombination.json.
It needs CAMB and takes some seconds.
"""

import json

import camb
import numpy as np
from scipy.stats import qmc

from tinsley.cosmology import recombination as fit
from tinsley.cosmology.constants import STANDARD_NEFF

# Points near the measured cosmology count for this much more than the others.
EMPHASIS = 20.0


def spread(ranges, count, seed):
    """Quasi-random points that crowd towards the ends, where a polynomial errs most."""
    low, high = np.transpose(ranges)
    unit = qmc.Sobol(len(low), rng=seed).random(count)
    return low + (high - low) * (1 - np.cos(np.pi * unit)) / 2


def least_squares(terms, truth, near):
    weights = np.where(near, EMPHASIS, 1.0)
    coefficients = np.linalg.lstsq((terms * weights).T, (truth * weights).T, rcond=None)[0].T
    error = np.abs(coefficients @ terms - truth)
    print(f"  largest error {error.max(axis=-1)}, near the data {error[..., near].max(axis=-1)}")
    return coefficients


def fit_helium():
    wide = spread([np.log(fit.BBN_BARYON_RANGE), (0.05, fit.NEFF_RANGE[1])], 1024, seed=1)
    close = spread([np.log((0.020, 0.025)), (2.0, 4.2)], 128, seed=2)
    log_baryons, neff = np.concatenate([wide, close]).T
    ombh2 = np.exp(log_baryons)
    truth = camb.bbn.get_predictor().Y_He(ombh2, neff - STANDARD_NEFF)
    return least_squares(
        fit.helium_terms(ombh2, neff), truth, np.arange(len(neff)) >= len(wide)
    ).tolist()


def camb_epochs(ombh2, helium, matter, neff):
    """ln (a / pivot) of both epochs, in a universe of radiation, matter and Λ alone."""
    parameters = camb.set_params(
        H0=100 * np.sqrt(matter / 0.5),
        ombh2=ombh2,
        omch2=matter - ombh2,
        mnu=0,
        nnu=neff,
        YHe=helium,
    )
    derived = camb.get_background(parameters).get_derived_params()
    return [-np.log((1 + derived[name]) * fit.PIVOT) for name in ("zdrag", "zstar")]


def fit_epochs():
    ranges = [np.log(fit.BARYON_RANGE), fit.HELIUM_RANGE, np.log(fit.MATTER_RANGE), fit.NEFF_RANGE]
    wide = spread(ranges, 4096, seed=3)
    wide = wide[wide[:, 2] > wide[:, 0]]
    close = spread([np.log((0.020, 0.025)), (0.23, 0.26), np.log((0.11, 0.18)), (1.5, 4.2)], 256, 4)
    points = np.concatenate([wide, close])
    points[:, [0, 2]] = np.exp(points[:, [0, 2]])
    truth = np.transpose([camb_epochs(*point) for point in points])
    terms, y = fit.epoch_terms(*points.T)
    design = np.vstack([terms, terms * y, terms * y**2])
    coefficients = least_squares(design, truth, np.arange(len(points)) >= len(wide))
    return coefficients.reshape(2, 3, -1).transpose(1, 0, 2).tolist()


def main():
    print("YHe:")
    helium = fit_helium()
    print("ln a_drag and ln a_star:")
    content = {"camb": camb.__version__, "helium": helium, "epochs": fit_epochs()}
    fit.FIT_FILE.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
