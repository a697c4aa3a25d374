"""The main job as a Cobaya user would run it: CAMB at every point, and no covariance given."""

import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.measuring import run
from tinsley.datasets.catalogue import dataset
from tinsley.datasets.desi import DESI_DR2

# Prior range, then the centre and width of the start, then the first proposal's width.
PARAMETERS = {
    "H0": (20, 100, 67, 0.5, 0.5),
    "ombh2": (0.005, 0.1, 0.0222, 1e-4, 1e-4),
    "omch2": (0.001, 0.99, 0.119, 1e-3, 5e-4),
    "w": (-3, 1, -0.9, 0.02, 0.02),
    "wa": (-3, 2, -0.3, 0.05, 0.05),
}
BURN_IN = 0.3


def lay_out_data(folder):
    """Our figures, in the files that Cobaya's own DESI likelihood reads."""
    bao, place = dataset("desi_dr2_bao"), folder / "data/bao_data/desi_bao_dr2"
    place.mkdir(parents=True)
    (place.parent / "version.dat").write_text("v2.6")
    kinds = {1: ["DV"], 2: ["DM", "DH"]}
    rows = [
        f"{tracer.z} {value} {kind}_over_rs\n"
        for tracer in DESI_DR2.values()
        for value, kind in zip(tracer.values, kinds[len(tracer.values)], strict=True)
    ]
    (place / "desi_gaussian_bao_ALL_GCcomb_mean.txt").write_text("".join(rows))
    np.savetxt(place / "desi_gaussian_bao_ALL_GCcomb_cov.txt", bao.noise.covariance)


def cobaya_input():
    cmb = dataset("cmb_compressed")
    whitening = cmb.noise.whiten(np.eye(3)).tolist()
    predicted = "np.array([_self.provider.get_param('thetastar') / 100, ombh2, ombh2 + omch2])"
    residuals = f"({predicted} - {cmb.observed.tolist()}) @ {whitening}"
    sampled = {
        name: {
            "prior": {"min": low, "max": high},
            "ref": {"dist": "norm", "loc": centre, "scale": width},
            "proposal": step,
        }
        for name, (low, high, centre, width, step) in PARAMETERS.items()
    }
    return {
        "theory": {
            "camb": {
                "extra_args": {"num_massive_neutrinos": 1, "nnu": 3.044, "dark_energy_model": "ppf"}
            }
        },
        "likelihood": {
            "bao.desi_dr2.desi_bao_all": None,
            "cmb": {
                "external": f"lambda _self, ombh2, omch2: -0.5 * np.sum(({residuals}) ** 2)",
                "requires": {"thetastar": None},
            },
        },
        "prior": {"cut": "lambda w, wa: 0 if w + wa < 0 else -np.inf"},
        "params": sampled | {"mnu": 0.06, "omegam": None, "rdrag": None},
        "sampler": {"mcmc": {"Rminus1_stop": 0.01, "seed": 1}},
        "packages_path": ".",
        "output": "chain",
    }


def run_cobaya(folder: Path):
    """Its smallest bulk ESS, its CPU seconds and its steps, each of which is a likelihood call."""
    import arviz

    lay_out_data(folder)
    (folder / "job.yaml").write_text(json.dumps(cobaya_input()))
    process = run(sys.executable, "-m", "cobaya", "run", "job.yaml", cwd=folder)
    chain = np.loadtxt(folder / "chain.1.txt")
    steps = np.repeat(chain[:, 2 : 2 + len(PARAMETERS)], chain[:, 0].astype(int), axis=0)
    ess = min(float(arviz.ess(column[int(BURN_IN * len(steps)) :])) for column in steps.T)
    print(f"Cobaya: ESS {ess:.0f}, {len(steps):,} calls, {process.cpu:.0f} CPU s")
    return ess, process.cpu, len(steps)
