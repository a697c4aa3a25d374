"""One call of CLASS."""

from collections.abc import Mapping
from typing import Any

import classy
import numpy as np

from tinsley.cosmology.boltzmann import FAR_Z, Order, Solution
from tinsley.cosmology.constants import STANDARD_NEFF, T_CMB
from tinsley.cosmology.spectra import KINDS


def solve(point: Mapping[str, Any], settings: Mapping[str, Any], order: Order) -> Solution:
    """CLASS's interface keeps no transfer functions between calls."""
    given = _cosmology(point)
    if clash := given.keys() & settings.keys():
        raise ValueError(f"the model sets CLASS's {clash.pop()}; change it under parameters")
    solver = classy.Class()
    try:
        solver.set({**_outputs(order), **settings, **given})
        solver.compute()
        return _read(solver, order)
    finally:
        solver.struct_cleanup()


def _cosmology(point: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: point[name] for name in ("H0", "Omega_k", "YHe")}
    given |= {"omega_b": point["ombh2"], "omega_cdm": point["omch2"], "T_cmb": T_CMB}
    given |= {"ln_A_s_1e10": point["logA"], "n_s": point["ns"], "tau_reio": point.get("tau", 0.06)}
    share = min(point["Neff"], STANDARD_NEFF / 3) * (point["mnu"] > 0)
    given["N_ur"] = point["Neff"] - share
    if share:
        temperature = (4 / 11) ** (1 / 3) * share**0.25
        given |= {"N_ncdm": 1, "m_ncdm": point["mnu"], "T_ncdm": temperature}
    if (point["w0"], point["wa"]) != (-1, 0):
        given |= {"Omega_Lambda": 0, "w0_fld": point["w0"], "wa_fld": point["wa"], "use_ppf": "yes"}
    return given


def _outputs(order: Order) -> dict[str, Any]:
    wanted = {
        "output": "mPk",
        "P_k_max_1/Mpc": max([5.0, *(1.2 * max(power.points) for power in order.powers)]),
        "z_max_pk": max([0.0, *(power.z for power in order.powers)]),
    }
    if order.lmax or any(power.nonlinear for power in order.powers):
        wanted["non_linear"] = "hmcode"
    if order.lmax:
        wanted |= {"output": "tCl,pCl,lCl,mPk", "lensing": "yes", "l_max_scalars": order.lmax}
    return wanted


def _read(solver: Any, order: Order) -> Solution:
    spectra = np.zeros((len(KINDS), 1))
    if order.lmax:
        lensed, ell = solver.lensed_cl(order.lmax), np.arange(order.lmax + 1)
        spectra = np.array([lensed[kind.lower()] for kind in KINDS]) * ell * (ell + 1) / (2 * np.pi)
        spectra[:-1] *= (1e6 * T_CMB) ** 2
        spectra[-1] *= ell * (ell + 1)
    powers = [
        solver.get_pk_all(np.array(power.points), power.z, nonlinear=power.nonlinear)
        for power in order.powers
    ]
    # At the peak of the visibility, which is within 0.1% of our angle; its own θ* is not.
    derived = solver.get_current_derived_parameters(["z_reio", "theta_s_100"])
    return Solution(
        spectra,
        powers,
        solver.sigma8(),
        derived["z_reio"],
        derived["theta_s_100"] / 100,
        solver.comoving_distance(FAR_Z),
    )
