"""Our background beside CAMB's, at the same points."""

import camb
import numpy as np

from tinsley.config.standard import cosmological_model
from tinsley.cosmology.models import STANDARD
from tinsley.model.functions import Native
from tinsley.model.keys import At
from tinsley.model.likelihoods import LogLikelihood
from tinsley.stats.priors import Uniform

REDSHIFTS = np.array([0.001, 0.05, 0.295, 0.51, 0.934, 1.484, 2.33, 3.5, 10, 100, 1000])
TABLES = {name: At(name, REDSHIFTS) for name in ("H", "D_M")}
SCALARS = ("age", "r_drag", "theta_star")

EVERYTHING = (*TABLES.values(), *SCALARS, "omch2")

NEAR_DATA = {
    "Omega_m": (0.27, 0.42),
    "H0": (58, 73),
    "ombh2": (0.0205, 0.024),
    "w0": (-1.2, 0.2),
    "wa": (-3, 0.3),
    "Omega_k": (-0.03, 0.03),
    "mnu": (0, 0.6),
    "Neff": (2.3, 4),
}
WHOLE_PRIOR = {
    "Omega_m": (0.01, 0.99),
    "H0": (20, 100),
    "ombh2": (0.005, 0.1),
    **{name: prior.bounds for name, prior in STANDARD["w0wa"].defaults.items()},
    "Omega_k": (-0.3, 0.3),
    "mnu": (0, 5),
    "Neff": (1.5, 6),
}
DEFAULT_PRIOR = {k: v for k, v in WHOLE_PRIOR.items() if k not in ("Omega_k", "mnu", "Neff")}


def probe(box, needs=EVERYTHING):
    """A target that computes these quantities over a box of parameters."""
    flat = LogLikelihood("probe", Native("0", needs, lambda values: np.zeros(1)))
    priors = {name: Uniform(*limits) for name, limits in box.items()}
    return cosmological_model("w0wa", [flat], priors).target()


def from_camb(point):
    parameters = camb.set_params(
        H0=point["H0"],
        ombh2=point["ombh2"],
        omch2=point["omch2"],
        omk=point["Omega_k"],
        mnu=point["mnu"],
        nnu=point["Neff"],
        w=point["w0"],
        wa=point["wa"],
        dark_energy_model="ppf",
    )
    result = camb.get_background(parameters)
    derived = result.get_derived_params()
    return {
        "Omega_m": parameters.omegam,
        "H": result.hubble_parameter(REDSHIFTS),
        "D_M": result.angular_diameter_distance(REDSHIFTS) * (1 + REDSHIFTS),
        "age": derived["age"],
        "r_drag": derived["rdrag"],
        "theta_star": derived["thetastar"] / 100,
    }


def relative_errors(box, count, seed):
    """Errors at random allowed points; beside them, which points were flagged as past a limit."""
    target = probe(box)
    x = target.prior.sample(np.random.default_rng(seed), count)
    evaluation = target.evaluate(x)
    flagged = evaluation.limits[evaluation.log_posterior > -np.inf].any(axis=1)
    values = target.values(x)
    rows = []
    for row, past in enumerate(flagged):
        point = {key: value[row % len(value)] for key, value in values.items()}
        try:
            truth = from_camb(point)
        except camb.CAMBError:  # it refuses a closed universe that light has half crossed
            continue
        errors = {
            name: np.abs(point[TABLES.get(name, name)] / expected - 1).max()
            for name, expected in truth.items()
        }
        a = 1 / 1100
        dark = (1 - point["Omega_m"] - point["Omega_k"]) / point["Omega_m"]
        early = dark * a ** (-3 * (point["w0"] + point["wa"])) * np.exp(-3 * point["wa"] * (1 - a))
        rows.append(errors | {"flagged": past, "early_dark_energy": abs(early)})
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


if __name__ == "__main__":
    for title, box in [
        ("Near the data", NEAR_DATA),
        ("Default priors", DEFAULT_PRIOR),
        ("Extended", WHOLE_PRIOR),
    ]:
        errors = relative_errors(box, 5000, seed=0)
        inside, quiet = ~errors["flagged"], errors["early_dark_energy"] < 1e-3
        for kind, rows in (("negligible", inside & quiet), ("more", inside & ~quiet)):
            worst = {name: f"{errors[name][rows].max():.1e}" for name in ("H", "D_M", *SCALARS)}
            print(f"{title}, {kind} early dark energy: {rows.sum()} points, {worst}")
        print(f"  outside the range, of those with negligible: {np.mean(~inside[quiet]):.2%}")
